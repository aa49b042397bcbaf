/* Lists as values of sacctmgr's keys. Key+=a and Key=+a both add to one, and - takes away. */
#include "base/text.h"
#include "options/roster_values.h"

struct item {
    char sign; /* '+', '-', or 0 in a value that replaces the list */
    const char *name;
};

typedef VEC(struct item) item_vec;

static bool has_sign(const char *word)
{
    return *word == '+' || *word == '-';
}

/* Returns 1 if the items replace the list, and 0 if they amend it. */
static int read_items(struct roster_row *row, const Clause *clause, item_vec *items,
                      struct error *err)
{
    const char *signs = clause->op == CLAUSE__OPERATOR__SET   ? ""
                        : clause->op == CLAUSE__OPERATOR__ADD ? "+"
                                                              : "-";
    char *words = text_lower(row->arena, value_clears(clause->value) ? "" : clause->value);
    bool replaces = !*signs && !*words;
    for (char *word; (word = strsep(&words, ","));) {
        word = text_trim(word);
        if (!*word)
            continue;
        struct item item = {*(has_sign(word) ? word : signs), word + has_sign(word)};
        if (roster_check_name(item.name, err) < 0)
            return -1;
        if (items->count && replaces != !item.sign)
            return fail(err, ERR_INVALID, "either set the list, or amend it with + and -");
        replaces = !item.sign;
        vec_push(items, item);
    }
    return replaces;
}

static void amend_names(string_vec *names, struct item item, bool inherits, struct arena *arena)
{
    bool is_whole = false;
    for (size_t i = names->count; i--;) {
        const char *name = names->at[i];
        is_whole |= !has_sign(name);
        if (text_equal(name + has_sign(name), item.name))
            vec_remove(names, i);
    }
    /* With its last name gone, a list is its parent's again, which must not bring that one back. */
    if (inherits && item.sign && (!is_whole || (item.sign == '-' && !names->count)))
        vec_push(names, arena_printf(arena, "%c%s", item.sign, item.name));
    else if (item.sign != '-')
        vec_push(names, item.name);
}

/* A list that `inherits` keeps amendments as such, unless it is whole. */
static int set_names(struct roster_row *row, const Clause *clause, bool inherits,
                     const char ***list, size_t *count, struct error *err)
{
    item_vec items = {0};
    string_vec names = {0};
    int replaces = read_items(row, clause, &items, err);
    for (size_t i = 0; !replaces && i < *count; i++)
        vec_push(&names, (*list)[i]);
    vec_each (item, &items)
        amend_names(&names, *item, inherits, row->arena);
    vec_sort(&names, text_compare);
    *list = names.count ? arena_memdup(row->arena, names.at, names.count * sizeof *names.at) : NULL;
    *count = names.count;
    vec_free(&names);
    vec_free(&items);
    return MIN(replaces, 0);
}

static int set_qos_list(UNUSED const struct roster_key *key, struct roster_row *row,
                        const Clause *clause, struct error *err)
{
    return set_names(row, clause, true, &row->association.qos, &row->association.n_qos, err);
}

static void put_qos_list(UNUSED const struct roster_key *key, const struct roster_row *row,
                         struct buf *out)
{
    text_join(out, row->association.qos, row->association.n_qos, ",");
}

static int set_preempts(UNUSED const struct roster_key *key, struct roster_row *row,
                        const Clause *clause, struct error *err)
{
    return set_names(row, clause, false, &row->qos.preempts, &row->qos.n_preempts, err);
}

static void put_preempts(UNUSED const struct roster_key *key, const struct roster_row *row,
                         struct buf *out)
{
    text_join(out, row->qos.preempts, row->qos.n_preempts, ",");
}

/* ---- The flags of a QOS ---- */

static const struct qos_flag {
    const char *name;
    size_t offset;
} flags[] = {
    {"DenyOnLimit", offsetof(QosRecord, deny_on_limit)},
    {"EnforceUsageThreshold", offsetof(QosRecord, enforce_usage_threshold)},
    {"NoReserve", offsetof(QosRecord, no_reserve)},
    {"PartitionMaxNodes", offsetof(QosRecord, partition_max_nodes)},
    {"PartitionMinNodes", offsetof(QosRecord, partition_min_nodes)},
    {"OverPartQOS", offsetof(QosRecord, over_partition_qos)},
    {"PartitionTimeLimit", offsetof(QosRecord, partition_time_limit)},
    {"RequiresReservation", offsetof(QosRecord, requires_reservation)},
    {"NoDecay", offsetof(QosRecord, no_decay)},
    {"UsageFactorSafe", offsetof(QosRecord, usage_factor_safe)},
};

#define FLAG_IN(record, flag) ((protobuf_c_boolean *)((const char *)(record) + (flag)->offset))

static int set_flag(QosRecord *record, struct item item, struct error *err)
{
    struct suggestion suggestion = {.typed = item.name};
    for (size_t i = 0; i < ARRAY_LEN(flags); i++) {
        if (text_equal_nocase(flags[i].name, item.name)) {
            *FLAG_IN(record, &flags[i]) = item.sign != '-';
            return 0;
        }
        suggestion_offer(&suggestion, flags[i].name);
    }
    /* Slurm sets this one itself, to say that a partition names the QOS. */
    if (text_list_has("none,partitionqos", item.name))
        return 0;
    if (text_equal(item.name, "relative"))
        return fail(err, ERR_UNSUPPORTED, "Berth has no Relative limits: give amounts");
    if (suggestion.best)
        return fail(err, ERR_INVALID, "there is no such flag: did you mean %s?", suggestion.best);
    return fail(err, ERR_INVALID, "there is no flag '%s'", item.name);
}

static int set_flags(UNUSED const struct roster_key *key, struct roster_row *row,
                     const Clause *clause, struct error *err)
{
    item_vec items = {0};
    int result = read_items(row, clause, &items, err);
    for (size_t i = 0; result == 1 && i < ARRAY_LEN(flags); i++)
        *FLAG_IN(&row->qos, &flags[i]) = false;
    for (size_t i = 0; result >= 0 && i < items.count; i++)
        result = set_flag(&row->qos, items.at[i], err);
    vec_free(&items);
    return MIN(result, 0);
}

static void put_flags(UNUSED const struct roster_key *key, const struct roster_row *row,
                      struct buf *out)
{
    const char *separator = "";
    for (size_t i = 0; i < ARRAY_LEN(flags); i++) {
        if (*FLAG_IN(&row->qos, &flags[i])) {
            buf_printf(out, "%s%s", separator, flags[i].name);
            separator = ",";
        }
    }
}

#define LIST .amends = true, .is_list = true, .is_text = true

const struct value_type value_qos_list = {set_qos_list, put_qos_list, LIST};
const struct value_type value_preempts = {set_preempts, put_preempts, LIST};
const struct value_type value_qos_flags = {set_flags, put_flags, LIST};
