#include "core/reservation_keys.h"

#include "base/text.h"

typedef int key_reader(struct reservation_draft *draft, const char *value, struct error *err);

static int read_start(struct reservation_draft *draft, const char *value, struct error *err)
{
    return moment_parse(value, draft->core->now, MOMENT_FUTURE, &draft->record.start_time, err);
}

static int read_end(struct reservation_draft *draft, const char *value, struct error *err)
{
    return moment_parse(value, draft->core->now, MOMENT_FUTURE, &draft->end_time, err);
}

static int read_duration(struct reservation_draft *draft, const char *value, struct error *err)
{
    const ReservationRecord *record = &draft->record;
    int sign = record->end_time ? scan_char(&value, '+') - scan_char(&value, '-') : 0;
    if (duration_parse(value, &draft->duration, err) < 0)
        return -1;
    if (sign)
        draft->duration = record->end_time - record->start_time + sign * draft->duration;
    return draft->duration > 0 ? 0
                               : fail(err, ERR_INVALID, "a reservation needs a Duration above 0");
}

static int read_nodes(struct reservation_draft *draft, const char *value, UNUSED struct error *err)
{
    draft->nodes = value;
    return 0;
}

static int read_partition(struct reservation_draft *draft, const char *value,
                          UNUSED struct error *err)
{
    draft->partition = draft->record.partition = value;
    return 0;
}

static int read_features(struct reservation_draft *draft, const char *value,
                         UNUSED struct error *err)
{
    draft->features = draft->record.features = value;
    return 0;
}

static int read_node_count(struct reservation_draft *draft, const char *value, struct error *err)
{
    uint64_t count;
    if (!text_to_number(value, UINT32_MAX, &count) || !count)
        return fail(err, ERR_INVALID, "NodeCnt needs a number of nodes, not '%s'", value);
    draft->node_count = (uint32_t)count;
    return 0;
}

/* "+a,b" adds to the list. "-a,b" takes from one that allows, and otherwise denies. */
static int edit_list(struct arena *arena, const char **list, const char *value, struct error *err)
{
    bool adds = scan_char(&value, '+'), removes = *value == '-' && **list && **list != '-';
    string_vec old = {0}, given = {0};
    struct buf edited = {0};
    text_split(arena, adds || removes ? *list : "", ",", &old);
    text_split(arena, value, ",", &given);
    bool mixed = false;
    vec_each (name, &given) {
        mixed |= !removes && (**name == '-') != (*(old.count ? old.at[0] : given.at[0]) == '-');
        *name += removes && **name == '-';
        if (!removes && !text_is_among(*name, old.at, old.count))
            vec_push(&old, *name);
    }
    vec_each (name, &old) {
        if (removes && text_is_among(*name, given.at, given.count))
            continue;
        buf_separate(&edited, ",");
        buf_puts(&edited, *name);
    }
    *list = arena_take(arena, &edited);
    vec_free(&old);
    vec_free(&given);
    return mixed ? fail(err, ERR_INVALID, "a list either allows names, or denies them all with '-'")
                 : 0;
}

static int read_users(struct reservation_draft *draft, const char *value, struct error *err)
{
    return edit_list(&draft->core->scratch, &draft->record.users, value, err);
}

static int read_accounts(struct reservation_draft *draft, const char *value, struct error *err)
{
    return edit_list(&draft->core->scratch, &draft->record.accounts, value, err);
}

static int set_flag(ReservationRecord *record, const char *flag, bool on, struct error *err)
{
    static const struct {
        const char *name;
        seconds period;
    } repeats[] = {{"HOURLY", HOUR}, {"DAILY", DAY}, {"WEEKLY", 7 * DAY}};
    for (size_t i = 0; i < ARRAY_LEN(repeats); i++) {
        if (text_equal_nocase(flag, repeats[i].name)) {
            record->period = on ? repeats[i].period : 0;
            return 0;
        }
    }
    if (text_equal_nocase(flag, "MAINT") || text_equal_nocase(flag, "MAINTENANCE"))
        record->maintenance = on;
    else if (text_equal_nocase(flag, "IGNORE_JOBS"))
        record->ignore_jobs = on;
    /* Its nodes never change by themselves, so the other two always hold. */
    else if (!text_equal_nocase(flag, "STATIC_ALLOC") && !text_equal_nocase(flag, "SPEC_NODES"))
        return fail(err, ERR_UNSUPPORTED,
                    "the flag %s is not supported: there are MAINT, IGNORE_JOBS, HOURLY, DAILY, "
                    "WEEKLY and STATIC_ALLOC",
                    flag);
    return 0;
}

static int read_flags(struct reservation_draft *draft, const char *value, struct error *err)
{
    bool on = !scan_char(&value, '-');
    scan_char(&value, '+');
    string_vec flags = {0};
    text_split(&draft->core->scratch, value, ",", &flags);
    int result = 0;
    for (size_t i = 0; result == 0 && i < flags.count; i++)
        result = set_flag(&draft->record, flags.at[i], on, err);
    vec_free(&flags);
    return result;
}

/* A key may be cut down to `shortest` letters. */
static const struct {
    const char *name;
    size_t shortest;
    key_reader *read;
} keys[] = {
    {"StartTime", 1, read_start},
    {"EndTime", 1, read_end},
    {"Duration", 1, read_duration},
    {"Nodes", 5, read_nodes},
    {"NodeCnt", 5, read_node_count},
    {"NodeCount", 5, read_node_count},
    {"PartitionName", 1, read_partition},
    {"Features", 2, read_features},
    {"Users", 1, read_users},
    {"Accounts", 1, read_accounts},
    {"Flags", 2, read_flags},
};

static int read_key(struct reservation_draft *draft, const Assignment *assignment,
                    struct error *err)
{
    size_t length = strlen(assignment->key);
    for (size_t i = 0; i < ARRAY_LEN(keys); i++)
        if (length >= keys[i].shortest && strncasecmp(assignment->key, keys[i].name, length) == 0)
            return keys[i].read(draft, assignment->value, err);
    return fail(err, ERR_UNSUPPORTED,
                "a reservation has no %s. It holds whole nodes, by StartTime, EndTime or Duration; "
                "Nodes, NodeCnt, PartitionName and Features; Users, Accounts and Flags",
                assignment->key);
}

static int settle_times(struct reservation_draft *draft, const ReservationRecord *old,
                        struct error *err)
{
    ReservationRecord *record = &draft->record;
    if (!record->start_time)
        return fail(err, ERR_INVALID, "A start time must be given");
    if (draft->duration && draft->end_time)
        return fail(err, ERR_INVALID, "give EndTime or Duration, not both");
    if (!old && !draft->duration && !draft->end_time)
        return fail(err, ERR_INVALID, "An end time or duration must be given");

    /* A reservation that is moved keeps its length. */
    seconds length = draft->duration ? draft->duration : old ? old->end_time - old->start_time : 0;
    record->end_time = draft->end_time ? draft->end_time : record->start_time + length;
    if (record->end_time > FOREVER / 2)
        record->end_time = FOREVER;
    if (record->period && record->end_time - record->start_time >= record->period)
        return fail(err, ERR_INVALID, "a reservation that repeats must end before it comes again");
    return 0;
}

static bool has_features(const struct node *node, const string_vec *wanted, bool any)
{
    size_t found = 0;
    vec_each (feature, wanted)
        found += text_is_among(*feature, node->features.at, node->features.count);
    return any ? found > 0 : found == wanted->count;
}

static void keep_featured(struct reservation_draft *draft)
{
    const char *features = draft->record.features;
    string_vec wanted = {0};
    text_split(&draft->core->scratch, features, "&,|", &wanted);
    bitset_each (node, &draft->candidates)
        if (!has_features(draft->core->cluster->nodes.at[node], &wanted, strchr(features, '|')))
            bitset_remove(&draft->candidates, node);
    vec_free(&wanted);
}

static int settle_nodes(struct reservation_draft *draft, struct error *err)
{
    const struct cluster *cluster = draft->core->cluster;
    ReservationRecord *record = &draft->record;
    const char *features = record->features;
    const struct partition *partition = *record->partition
                                            ? cluster_find_partition(cluster, record->partition)
                                        : draft->nodes ? NULL
                                                       : cluster->default_partition;
    if (*record->partition && !partition)
        return fail(err, ERR_INVALID, "Invalid partition name specified: there is no %s",
                    record->partition);
    if (!draft->nodes && !draft->node_count && !draft->partition)
        return fail(err, ERR_INVALID, "Nodes, NodeCnt or PartitionName must be given");
    if (strpbrk(features, "()[]*!") || (strchr(features, '|') && strpbrk(features, "&,")))
        return fail(err, ERR_UNSUPPORTED, "Features takes names joined by '&', or by '|'");

    if (cluster_select_nodes(cluster, draft->nodes ? draft->nodes : "ALL", &draft->candidates,
                             err) < 0)
        return fail_within(err, "Invalid node name specified");
    if (partition)
        bitset_intersect(&draft->candidates, &partition->nodes);
    keep_featured(draft);
    record->named_nodes = draft->nodes && !draft->node_count;
    if (!bitset_count(&draft->candidates))
        return fail(err, ERR_IMPOSSIBLE,
                    "Requested node configuration is not available: no node is in all of Nodes, "
                    "PartitionName and Features");
    return 0;
}

int reservation_draft_read(struct reservation_draft *draft, struct core *core,
                           const ReservationRecord *old, const ChangeReservation *change,
                           struct error *err)
{
    *draft = (struct reservation_draft){.core = core, .record = RESERVATION_RECORD__INIT};
    if (old)
        draft->record = *old;
    if (strpbrk(change->name, ", \t\n"))
        return fail(err, ERR_INVALID, "a reservation's name has no commas or blanks");
    for (size_t i = 0; i < change->n_assignments; i++)
        if (read_key(draft, change->assignments[i], err) < 0)
            return -1;
    if (settle_times(draft, old, err) < 0)
        return -1;
    if (!*draft->record.users && !*draft->record.accounts)
        return fail(err, ERR_INVALID, "Either Users or Accounts must be specified");
    draft->chooses_nodes =
        !old || draft->nodes || draft->node_count || draft->partition || draft->features;
    return draft->chooses_nodes ? settle_nodes(draft, err) : 0;
}
