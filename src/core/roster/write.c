/* Applying an edit's settings to one record, and checking what that names. */
#include "base/text.h"
#include "core/roster/edit.h"
#include "core/roster/rights.h"
#include "model/idle_rule.h"
#include "model/node_weights.h"

enum {
    MOST_DEPTH = 64 /* the tree is walked by recursion, and climbed for each job */
};

const char *roster_edit_value(struct roster_draft *draft, const RosterEdit *edit, const char *key)
{
    for (size_t i = edit->n_set; i--;)
        if (text_equal(edit->set[i]->key, key))
            return text_lower(draft->arena, edit->set[i]->value);
    return NULL;
}

/* Applies the clauses whose keys are in `scope`, and returns how many those were. */
static int apply(struct roster_draft *draft, const RosterEdit *edit, unsigned scope,
                 struct roster_row *row, struct error *err)
{
    int count = 0;
    row->warnings = &draft->call->warnings;
    for (size_t i = 0; i < edit->n_set; i++) {
        const Clause *clause = edit->set[i];
        const struct roster_key *key =
            roster_key_find(clause->key, roster_scope_of(edit->entity), err);
        if (!key)
            return fail_within(err, "Unknown option: %.200s", clause->key);
        if (!(key->scope & scope))
            continue;
        if (roster_key_set(key, row, clause, err) < 0)
            return -1;
        if (key->limit && key->limit != LIMIT__KIND__GUARANTEED_TRES &&
            settings_of(draft->core)->ignore_limits)
            warnings_add(row->warnings,
                         "%s is kept, but will not hold until AccountingStorageEnforce has limits",
                         key->name);
        count++;
    }
    if (row->resets_usage && rights_need_operator(draft->call, "reset usage", err) < 0)
        return -1;
    return count;
}

static int note_outcome(struct touch *touch, const RosterEdit *edit, const struct roster_row *row)
{
    if (!touch)
        return -1;
    touch->is_named |= edit->verb == ROSTER_EDIT__VERB__MODIFY;
    touch->resets_usage |= row->resets_usage;
    return 0;
}

/* ---- What a record names ---- */

static bool has_tres(const struct cluster *cluster, const char *tres, struct arena *arena)
{
    if (scan_word_nocase(&tres, "license/")) {
        vec_each (license, &cluster->licenses)
            if (text_equal_nocase(license->name, tres))
                return true;
        return false;
    }
    if (!scan_word_nocase(&tres, "gres/"))
        return true;
    /* The cluster's names are its kinds and types of device, and there are few. */
    char *parts = arena_strdup(arena, tres);
    for (const char *part; (part = strsep(&parts, ":"));) {
        bool is_known = false;
        map_each (name, &cluster->names)
            is_known |= name->key_length == strlen(part) &&
                        strncasecmp(name->key, part, name->key_length) == 0;
        if (!is_known)
            return false;
    }
    return true;
}

static void check_limits(struct roster_draft *draft, Limit *const *limits, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!has_tres(draft->core->cluster, limits[i]->tres, draft->arena))
            warnings_add(&draft->call->warnings,
                         "the cluster has no %s now, so that limit binds no job: 'sacctmgr show "
                         "tres' lists what it has",
                         limits[i]->tres);
}

/* The dumps of older versions of Slurm name QOS, and do not describe them. */
static int need_qos(struct roster_draft *draft, const RosterEdit *edit, const char *name,
                    struct error *err)
{
    name += *name == '+' || *name == '-';
    if (!*name || roster_find_qos(draft->roster, name))
        return 0;
    if (edit->verb != ROSTER_EDIT__VERB__ENSURE)
        return fail(err, ERR_NOT_FOUND,
                    "You gave a bad qos '%s': make it with 'sacctmgr add qos %s'", name, name);
    warnings_add(&draft->call->warnings,
                 "the file does not describe the QOS %s, which is made with no limits: set them "
                 "with 'sacctmgr modify qos %s set ...'",
                 name, name);
    QosRecord record = roster_row_blank(draft->arena).qos;
    record.name = record.description = name;
    return draft_put_qos(draft, &record, err) ? 0 : -1;
}

static unsigned height_of(const struct association *association)
{
    unsigned height = 0;
    vec_each (child, &association->children)
        if ((*child)->is_listed && !*(*child)->record->user) {
            unsigned below = height_of(*child);
            height = MAX(height, below + 1);
        }
    return height;
}

static int check_parent(struct roster_draft *draft, AssociationRecord *record, struct error *err)
{
    if (text_equal(record->account, ACCOUNT_ROOT))
        return *record->parent ? fail(err, ERR_INVALID, "the root account has no parent") : 0;
    if (!*record->parent)
        record->parent = ACCOUNT_ROOT;
    const struct association *self =
                                 roster_find_association(draft->roster, record->account, "", ""),
                             *parent =
                                 roster_find_association(draft->roster, record->parent, "", "");
    if (!parent)
        return fail(err, ERR_NOT_FOUND, "Parent account '%s' doesn't exist: add it first",
                    record->parent);
    if (self && association_is_within(parent, self))
        return fail(err, ERR_INVALID, "%s cannot be the parent of %s, which it is or lies beneath",
                    record->parent, record->account);
    unsigned depth = self && self->parent != parent ? height_of(self) : 0;
    for (const struct association *above = parent; above; above = above->parent)
        depth++;
    if (depth > MOST_DEPTH)
        return fail(err, ERR_LIMIT, "accounts lie %d deep at most", MOST_DEPTH);
    if (!*record->description)
        record->description = record->account;
    if (!*record->organization)
        record->organization = parent == draft->roster->root ? record->account : record->parent;
    return 0;
}

/* ---- Each kind of record ---- */

int roster_write_association(struct roster_draft *draft, const RosterEdit *edit,
                             const AssociationRecord *record, struct error *err)
{
    struct roster_row row = roster_row_blank(draft->arena);
    AssociationRecord *changed = &row.association;
    *changed = *record;
    int count = apply(draft, edit, OF_ASSOCIATION | OF_ACCOUNT, &row, err);
    if (count < 0 || (!*changed->user && check_parent(draft, changed, err) < 0))
        return -1;
    if (!count && edit->verb == ROSTER_EDIT__VERB__MODIFY)
        return 0;
    for (size_t i = 0; i < changed->n_qos; i++)
        if (need_qos(draft, edit, changed->qos[i], err) < 0)
            return -1;
    if (need_qos(draft, edit, changed->default_qos, err) < 0)
        return -1;
    if (*changed->partition && !record->id) {
        bool is_known = false;
        vec_each (partition, &draft->core->cluster->partitions)
            is_known |= text_equal_nocase((*partition)->name, changed->partition);
        if (!is_known)
            warnings_add(row.warnings, "the cluster has no partition %s now", changed->partition);
    }
    check_limits(draft, changed->limits, changed->n_limits);
    return note_outcome(draft_put_association(draft, changed, err), edit, &row);
}

int roster_write_user(struct roster_draft *draft, const RosterEdit *edit, const UserRecord *record,
                      struct error *err)
{
    struct roster_row row = roster_row_blank(draft->arena);
    row.user = *record;
    int count = apply(draft, edit, OF_USER, &row, err);
    if (count < 0)
        return -1;
    if (*row.coordinates && edit->verb == ROSTER_EDIT__VERB__MODIFY)
        return fail(err, ERR_INVALID, "use 'sacctmgr add coordinator' to make one");
    if (!count && edit->verb == ROSTER_EDIT__VERB__MODIFY)
        return 0;
    if (!*row.user.default_account)
        row.user.default_account = record->default_account;
    return note_outcome(draft_put_user(draft, &row.user, err), edit, &row);
}

int roster_write_qos(struct roster_draft *draft, const RosterEdit *edit, const QosRecord *record,
                     struct error *err)
{
    struct roster_row row = roster_row_blank(draft->arena);
    row.is_qos = true;
    row.qos = *record;
    if (apply(draft, edit, OF_QOS, &row, err) < 0)
        return -1;
    if (roster_edit_value(draft, edit, "NodeWeights") &&
        node_weights_check(draft->core->cluster, row.qos.node_weights, err) < 0)
        return fail_within(err, "Invalid value for NodeWeights");
    struct idle_rules rules;
    if (idle_rules_parse(row.qos.idle_reclaim, &rules, err) < 0)
        return fail_within(err, "Invalid value for IdleReclaim");
    if (row.qos.enforce_usage_threshold && roster_edit_value(draft, edit, "Flags"))
        warnings_add(row.warnings, "EnforceUsageThreshold has no effect: a low fair share lowers a "
                                   "job's priority, and never holds it");
    check_limits(draft, row.qos.limits, row.qos.n_limits);
    struct touch *touch = draft_put_qos(draft, &row.qos, err);
    if (note_outcome(touch, edit, &row) < 0)
        return -1;
    const QosRecord *changed = ((const struct qos *)touch->subject)->record;
    for (size_t i = 0; i < changed->n_preempts; i++)
        if (need_qos(draft, edit, changed->preempts[i], err) < 0)
            return -1;
    return 0;
}
