/* sacctmgr show: which rows each entity has, and its default columns. */
#include "base/text.h"
#include "base/words.h"
#include "cli/sacctmgr/sacctmgr.h"
#include "options/roster_values.h"

enum show_option {
    WITH_ASSOCIATIONS = 1 << 0,
    WITH_COORDINATORS = 1 << 1,
    WITH_SUBACCOUNTS = 1 << 2,
    WITH_RAW_QOS = 1 << 3,
    WITHOUT_LIMITS = 1 << 4,
    WITHOUT_PARENT_LIMITS = 1 << 5,
    WITHOUT_PARENTS = 1 << 6,
    ONLY_DEFAULTS = 1 << 7,
    AS_TREE = 1 << 8,
};

static const struct option_word {
    const char *name;
    size_t least;
    unsigned options;
} option_words[] = {
    {"WithAssociations", 5, WITH_ASSOCIATIONS},
    {"WithCoordinators", 5, WITH_COORDINATORS},
    {"WithSubAccounts", 5, WITH_SUBACCOUNTS},
    {"WithRawQOSLevel", 5, WITH_RAW_QOS},
    {"WOLimits", 3, WITHOUT_LIMITS},
    {"WOPLimits", 4, WITHOUT_PARENT_LIMITS},
    {"WOPInfo", 4, WITHOUT_PARENTS | WITHOUT_PARENT_LIMITS},
    {"OnlyDefaults", 5, ONLY_DEFAULTS},
    {"Tree", 4, AS_TREE},
    {"WithDeleted", 5, 0}, /* what is deleted is not kept */
    {"WithFed", 5, 0},
    {"Where", 5, 0},
};

/* A row, with what only listings have. */
struct shown {
    struct roster_row row; /* first, so that a key's offset may reach the rest */
    const char *parent_id, *host, *port, *version, *type, *name;
};

struct show {
    struct session *session;
    unsigned options;
    struct copy copy;
    struct roster_filter filter;
    struct listing listing;
    association_vec chosen;
};

/* ---- Associations ---- */

static struct shown describe(struct show *show, const struct association *association)
{
    struct shown shown = {copy_row(&show->copy, association,
                                   show->options & WITHOUT_PARENT_LIMITS ? AS_SET : AS_IN_FORCE),
                          "0",
                          "",
                          "",
                          "",
                          "",
                          ""};
    AssociationRecord *record = &shown.row.association;
    if (association->parent)
        shown.parent_id = arena_printf(show->copy.arena, "%u", association->parent->record->id);
    if (show->options & WITHOUT_PARENTS)
        record->parent = shown.parent_id = "";
    if (show->options & WITH_RAW_QOS) {
        record->qos = association->record->qos;
        record->n_qos = association->record->n_qos;
    }
    return shown;
}

static bool matches(struct show *show, const struct association *association)
{
    struct roster_row row = describe(show, association).row;
    if (show->options & ONLY_DEFAULTS &&
        !text_equal(row.user.default_account, row.association.account))
        return false;
    for (const struct association *above = association; above; above = above->parent) {
        row.association.account = above->record->account;
        if (roster_filter_matches(&show->filter, &row))
            return true;
        if (!(show->options & WITH_SUBACCOUNTS))
            break;
    }
    return false;
}

/* In the order of the tree. */
static void choose(struct show *show, const struct association *association)
{
    if (matches(show, association))
        vec_push(&show->chosen, association);
    association_vec children = copy_children(association);
    vec_each (child, &children)
        choose(show, *child);
    vec_free(&children);
}

static void show_associations(struct show *show)
{
    choose(show, show->copy.roster->root);
    vec_each (association, &show->chosen) {
        struct shown shown = describe(show, *association);
        int depth = 0;
        for (const struct association *above = (*association)->parent; above; above = above->parent)
            depth += (show->options & AS_TREE) != 0;
        shown.row.association.account =
            arena_printf(show->copy.arena, "%*s%s", depth, "", shown.row.association.account);
        listing_put_row(&show->listing, &shown.row);
    }
}

static const AssociationRecord *record_at(const void *item)
{
    return (*(const struct association *const *)item)->record;
}

static int by_account(const void *a, const void *b)
{
    int order = strcmp(record_at(a)->account, record_at(b)->account);
    order = order ? order : strcmp(record_at(a)->user, record_at(b)->user);
    return order ? order : strcmp(record_at(a)->partition, record_at(b)->partition);
}

static int by_user(const void *a, const void *b)
{
    int order = strcmp(record_at(a)->user, record_at(b)->user);
    return order ? order : COMPARE(record_at(a)->id, record_at(b)->id);
}

/* Without its associations, an account or a user has no values for their columns. */
static struct shown bare(struct shown shown, bool keeps_account)
{
    const AssociationRecord full = shown.row.association;
    AssociationRecord *record = &shown.row.association;
    association_record__init(record);
    record->account = keeps_account ? full.account : "";
    record->user = keeps_account ? "" : full.user;
    record->description = full.description;
    record->organization = full.organization;
    shown.row.cluster = shown.parent_id = "";
    return shown;
}

static void show_accounts(struct show *show)
{
    choose(show, show->copy.roster->root);
    vec_sort(&show->chosen, by_account);
    const char *last = "";
    vec_each (association, &show->chosen) {
        struct shown shown = describe(show, *association);
        shown.row.coordinates = copy_coordinators(&show->copy, *association);
        if (!(show->options & WITH_ASSOCIATIONS))
            shown = bare(shown, true);
        if (show->options & WITH_ASSOCIATIONS || !text_equal(last, shown.row.association.account))
            listing_put_row(&show->listing, &shown.row);
        last = (*association)->record->account;
    }
}

static void show_users(struct show *show)
{
    choose(show, show->copy.roster->root);
    vec_sort(&show->chosen, by_user);
    const char *last = "";
    vec_each (association, &show->chosen) {
        const char *name = (*association)->record->user;
        if (!*name || (text_equal(name, last) && !(show->options & WITH_ASSOCIATIONS)))
            continue;
        struct shown shown = describe(show, *association);
        if (!(show->options & WITH_ASSOCIATIONS))
            shown = bare(shown, false);
        listing_put_row(&show->listing, &shown.row);
        last = name;
    }
}

static void show_coordinators(struct show *show)
{
    vec_each (account, &show->copy.roster->associations) {
        struct shown shown = describe(show, *account);
        for (size_t i = 0; i < (*account)->record->n_coordinators; i++) {
            shown.row.association.user = (*account)->record->coordinators[i];
            if (roster_filter_matches(&show->filter, &shown.row))
                listing_put_row(&show->listing, &shown.row);
        }
    }
}

/* ---- The rest ---- */

static int by_id(const void *a, const void *b)
{
    return COMPARE((*(const struct qos *const *)a)->record->id,
                   (*(const struct qos *const *)b)->record->id);
}

static void show_qos(struct show *show)
{
    vec_sort(&show->copy.roster->qos, by_id);
    vec_each (qos, &show->copy.roster->qos) {
        struct roster_row row = copy_qos_row(&show->copy, *qos);
        if (roster_filter_matches(&show->filter, &row))
            listing_put_row(&show->listing, &row);
    }
}

static void show_cluster(struct show *show)
{
    struct shown shown = describe(show, show->copy.roster->root);
    const RosterRecords *records = show->copy.records;
    shown.host = records->controller_host;
    shown.port = arena_printf(show->copy.arena, "%u", records->controller_port);
    shown.version = "0";
    if (roster_filter_matches(&show->filter, &shown.row))
        listing_put_row(&show->listing, &shown.row);
}

/* Berth goes by names. The numbers are those that Slurm would give. */
static void show_tres(struct show *show)
{
    static const uint32_t fixed_ids[] = {1, 2, 4, 5}, first_other_id = 1001;
    const RosterRecords *records = show->copy.records;
    struct shown shown = describe(show, show->copy.roster->root);
    for (uint32_t i = 0; i < records->n_tres; i++) {
        char *name = arena_strdup(show->copy.arena, records->tres[i]);
        shown.type = strsep(&name, "/");
        shown.name = name ? name : "";
        shown.row.association.id = i < ARRAY_LEN(fixed_ids)
                                       ? fixed_ids[i]
                                       : first_other_id + i - (uint32_t)ARRAY_LEN(fixed_ids);
        listing_put_row(&show->listing, &shown.row);
    }
}

/* ---- Entities ---- */

#define COLUMN(name, heading, width, type, member)                                                 \
    {                                                                                              \
        name, heading, "", 0, width, &(type), .offset = offsetof(struct shown, member)             \
    }
#define PARENT_ID COLUMN("ParentID", "ParentID", 8, value_text, parent_id)
#define COLUMN_LIST(...) ((const struct roster_key[]){__VA_ARGS__, {0}})

#define MAX_LIMITS "MaxJobs,MaxNodes,MaxCPUs,MaxSubmit,MaxWall,MaxCPUMins,QOS,DefaultQOS"

static const struct roster_key *const tree_columns =
    COLUMN_LIST(COLUMN("Account", "Account", -20, value_text, row.association.account), PARENT_ID);

static const struct entity {
    const char *name;
    size_t least;
    RosterEdit__Entity selects;
    void (*show)(struct show *show);
    const char *format, *limits, *associations; /* the default columns, in three parts */
    const struct roster_key *own;
} entities[] = {
    {"accounts", 3, ROSTER_EDIT__ENTITY__ACCOUNT, show_accounts, "Account,Descr,Org", "",
     "Cluster,Parent,User,Share,Priority,GrpJobs,GrpNodes,GrpCPUs,GrpMem,GrpSubmit,GrpWall,"
     "GrpCPUMins," MAX_LIMITS,
     COLUMN_LIST(PARENT_ID, COLUMN("Name", "Name", 10, value_text, row.association.account))},
    {"associations", 2, ROSTER_EDIT__ENTITY__NO_ENTITY, show_associations,
     "Cluster,Account,User,Partition",
     "Share,Priority,GrpJobs,GrpTRES,GrpSubmit,GrpWall,GrpTRESMins,MaxJobs,MaxTRES,MaxTRESPerNode,"
     "MaxSubmit,MaxWall,MaxTRESMins,QOS,DefaultQOS,GrpTRESRunMins",
     "", COLUMN_LIST(PARENT_ID)},
    {"users", 1, ROSTER_EDIT__ENTITY__USER, show_users, "User,DefaultAccount,Admin", "",
     "Cluster,Account,Partition,Share,Priority," MAX_LIMITS,
     COLUMN_LIST(PARENT_ID, COLUMN("Name", "Name", 10, value_text, row.association.user))},
    {"qos", 1, ROSTER_EDIT__ENTITY__QOS, show_qos,
     "Name,Priority,GraceTime,Preempt,PreemptExemptTime,PreemptMode,Flags%40,UsageThres,"
     "UsageFactor,GrpTRES,GrpTRESMins,GrpTRESRunMins,GrpJobs,GrpSubmit,GrpWall,MaxTRES,"
     "MaxTRESPerNode,MaxTRESMins,MaxWall,MaxTRESPU,MaxJobsPU,MaxSubmitPU,MaxTRESPA,MaxJobsPA,"
     "MaxSubmitPA,MinTRES",
     "", "", COLUMN_LIST(COLUMN("QOS", "QOS", 20, value_text, row.qos.name))},
    {"clusters", 2, ROSTER_EDIT__ENTITY__CLUSTER, show_cluster,
     "Cluster,ControlHost,ControlPort,RPC",
     "Share,GrpJobs,GrpTRES,GrpSubmit,MaxJobs,MaxTRES,MaxSubmit,MaxWall,QOS,DefaultQOS", "",
     COLUMN_LIST(COLUMN("ControlHost", "ControlHost", 15, value_text, host),
                 COLUMN("ControlPort", "ControlPort", 12, value_text, port),
                 COLUMN("RPC", "RPC", 5, value_text, version))},
    {"coordinators", 3, ROSTER_EDIT__ENTITY__COORDINATOR, show_coordinators, "Account,User", "", "",
     COLUMN_LIST(PARENT_ID)},
    {"tres", 2, ROSTER_EDIT__ENTITY__NO_ENTITY, show_tres, "Type,Name,ID", "", "",
     COLUMN_LIST(COLUMN("Type", "Type", 8, value_text, type),
                 COLUMN("Name", "Name", 15, value_text, name),
                 COLUMN("ID", "ID", 6, value_count, row.association.id))},
};

static const struct entity *find_entity(const char *word)
{
    for (size_t i = 0; i < ARRAY_LEN(entities); i++)
        if (word_abbreviates(word, entities[i].name, entities[i].least))
            return &entities[i];
    return text_equal_nocase(word, "acct") ? &entities[0] : NULL;
}

static const char *default_format(const struct entity *entity, unsigned options,
                                  struct arena *arena)
{
    const char *coordinators = options & WITH_COORDINATORS ? "Coordinator" : "";
    bool is_user = entity->show == show_users, is_account = entity->show == show_accounts;
    return arena_printf(arena, "%s,%s,%s,%s,%s", entity->format, is_user ? coordinators : "",
                        options & WITHOUT_LIMITS ? "" : entity->limits,
                        options & WITH_ASSOCIATIONS ? entity->associations : "",
                        is_account ? coordinators : "");
}

static bool read_option(struct show *show, const char *word)
{
    for (size_t i = 0; i < ARRAY_LEN(option_words); i++) {
        if (word_abbreviates(word, option_words[i].name, option_words[i].least)) {
            show->options |= option_words[i].options;
            return true;
        }
    }
    return false;
}

static int read_words(struct show *show, const struct entity *entity, const char *const *words,
                      size_t count, struct error *err)
{
    struct arena *arena = &show->session->arena;
    RosterEdit query = ROSTER_EDIT__INIT;
    query.entity = entity->selects;
    const char *format = "";
    for (size_t i = 0; i < count; i++) {
        const char *equals = strchr(words[i], '=');
        if (equals && word_abbreviates(arena_strndup(arena, words[i], (size_t)(equals - words[i])),
                                       "format", 1))
            format = arena_printf(arena, "%s,%s", format, equals + 1);
        else if (!read_option(show, words[i]) &&
                 roster_read_word(&query, words[i], false, arena, err) < 0)
            return -1;
    }
    if (entity->show == show_tres && query.n_where)
        return fail(err, ERR_INVALID, "Unknown condition: 'show tres' takes only format=");
    unsigned scope = entity->show == show_qos    ? OF_QOS
                     : entity->show == show_tres ? 0
                                                 : OF_ASSOCIATION | OF_ACCOUNT | OF_USER;
    if (roster_filter_init(&show->filter, &query, scope, arena, err) < 0)
        return -1;
    bool is_tree = show->options & AS_TREE && entity->show == show_associations;
    return listing_read_format(
        &show->listing,
        format[strspn(format, ",")] ? format : default_format(entity, show->options, arena),
        is_tree ? tree_columns : entity->own, scope, arena, err);
}

int command_show(struct session *session, const char *const *words, size_t count, struct error *err)
{
    const struct entity *entity = count > 1 ? find_entity(words[1]) : NULL;
    if (!entity)
        return fail(err, ERR_INVALID,
                    "No valid entity in list command: Berth has account, association, user, qos, "
                    "cluster, coordinator and tres");
    struct show show = {
        .session = session,
        .options = session->with_associations ? WITH_ASSOCIATIONS : 0,
        .listing.grid = grid_for(session->parsable, session->parsable2),
    };
    int result = read_words(&show, entity, words + 2, count - 2, err);
    if (result == 0)
        result = copy_fetch(&show.copy, session, err);
    if (result == 0) {
        if (!session->no_header)
            listing_put_heading(&show.listing);
        entity->show(&show);
    }
    listing_close(&show.listing);
    roster_filter_free(&show.filter);
    vec_free(&show.chosen);
    copy_free(&show.copy);
    return result;
}
