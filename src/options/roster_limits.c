/* Limits as values of sacctmgr's keys. A record keeps them in order of kind, and then of TRES. */
#include "base/sizes.h"
#include "base/text.h"
#include "base/times.h"
#include "model/inherit.h"
#include "model/message.h"
#include "options/roster_values.h"

/* Low enough that sums of a few do not overflow. */
#define MOST_AMOUNT (UINT64_C(1) << 60)

struct limit_list {
    Limit *const *at;
    size_t count;
};

static struct limit_list limits_of(const struct roster_row *row)
{
    return row->is_qos ? (struct limit_list){row->qos.limits, row->qos.n_limits}
                       : (struct limit_list){row->association.limits, row->association.n_limits};
}

static const Limit *find_limit(const struct roster_row *row, Limit__Kind kind, const char *tres)
{
    struct limit_list list = limits_of(row);
    return limit_find(list.at, list.count, kind, tres);
}

int limit_compare(const void *a, const void *b)
{
    const Limit *left = *(const Limit *const *)a, *right = *(const Limit *const *)b;
    return left->kind != right->kind ? COMPARE(left->kind, right->kind)
                                     : strcmp(left->tres, right->tres);
}

/* With no `value` this clears the limit, and with no `tres` either, all of its kind. */
static void replace_limit(struct roster_row *row, Limit__Kind kind, const char *tres,
                          const uint64_t *value)
{
    struct limit_list old = limits_of(row);
    Limit **limits = ARENA_ARRAY(row->arena, Limit *, old.count + 1);
    size_t count = 0;
    for (size_t i = 0; i < old.count; i++)
        if (old.at[i]->kind != kind || (tres && !text_equal(old.at[i]->tres, tres)))
            limits[count++] = old.at[i];
    if (value) {
        Limit *limit = limits[count++] = MESSAGE_NEW(row->arena, limit);
        limit->kind = kind;
        limit->tres = tres;
        limit->value = *value;
        qsort(limits, count, sizeof(Limit *), limit_compare);
    }
    *(row->is_qos ? &row->qos.limits : &row->association.limits) = limits;
    *(row->is_qos ? &row->qos.n_limits : &row->association.n_limits) = count;
}

static int set_jobs(const struct roster_key *key, struct roster_row *row, const Clause *clause,
                    struct error *err)
{
    uint64_t count;
    bool clears = value_clears(clause->value);
    if (!clears && !text_to_number(clause->value, UINT32_MAX, &count))
        return fail(err, ERR_INVALID, "give a whole number, or -1 for no limit");
    replace_limit(row, key->limit, "", clears ? NULL : &count);
    return 0;
}

static void put_jobs(const struct roster_key *key, const struct roster_row *row, struct buf *out)
{
    const Limit *limit = find_limit(row, key->limit, "");
    if (limit)
        buf_put_number(out, limit->value, 0);
}

static int set_wall(const struct roster_key *key, struct roster_row *row, const Clause *clause,
                    struct error *err)
{
    seconds wall = FOREVER;
    if (!value_clears(clause->value) && duration_parse(clause->value, &wall, err) < 0)
        return -1;
    uint64_t rounded = (uint64_t)DIV_CEIL(wall, MINUTE) * MINUTE;
    replace_limit(row, key->limit, "", wall < FOREVER ? &rounded : NULL);
    return 0;
}

static void put_wall(const struct roster_key *key, const struct roster_row *row, struct buf *out)
{
    const Limit *limit = find_limit(row, key->limit, "");
    if (limit)
        duration_format(out, (seconds)limit->value);
}

/* ---- TRES ---- */

static bool is_named_tres(const char *name, const char *prefix)
{
    return text_starts_with(name, prefix) && name[strlen(prefix)] && !strpbrk(name, " '\"");
}

static bool is_counted(const char *name)
{
    return text_list_has("cpu,mem,node,billing", name) || is_named_tres(name, "gres/") ||
           is_named_tres(name, "license/");
}

static bool is_counted_by_slurm(const char *name)
{
    return text_list_has("energy,vmem,pages", name) || is_named_tres(name, "fs/") ||
           is_named_tres(name, "bb/") || is_named_tres(name, "ic/");
}

static int parse_amount(const char *tres, const char *text, uint64_t *milli, struct error *err)
{
    bool is_memory = text_equal(tres, "mem");
    if ((is_memory ? size_parse_mib(text, milli, err) : count_parse_milli(text, milli, err)) < 0)
        return -1;
    if ((is_memory && __builtin_mul_overflow(*milli, MILLI, milli)) || *milli > MOST_AMOUNT)
        return fail(err, ERR_INVALID, "%s is too large: use -1 for no limit", text);
    return 0;
}

static int set_one_tres(const struct roster_key *key, struct roster_row *row, Clause__Operator op,
                        const char *tres, const char *text, struct error *err)
{
    if (value_clears(text)) {
        replace_limit(row, key->limit, tres, NULL);
        return 0;
    }
    if (is_counted_by_slurm(tres)) {
        warnings_add(row->warnings, "the %s of %s is not kept: Berth does not count %s", key->name,
                     tres, tres);
        return 0;
    }
    if (!is_counted(tres) || roster_check_name(tres, err) < 0)
        return fail(err, ERR_INVALID,
                    "there is no TRES '%s': use cpu, mem, node, billing, gres/gpu, "
                    "gres/gpu:TYPE or license/NAME",
                    tres);
    uint64_t milli;
    if (parse_amount(tres, text, &milli, err) < 0)
        return -1;

    const Limit *old = find_limit(row, key->limit, tres);
    if (op == CLAUSE__OPERATOR__REMOVE && !old)
        return 0;
    if (op == CLAUSE__OPERATOR__REMOVE)
        milli = old->value - MIN(old->value, milli);
    else if (op == CLAUSE__OPERATOR__ADD && old)
        milli = MIN(old->value + milli, MOST_AMOUNT);
    replace_limit(row, key->limit, tres, &milli);
    return 0;
}

/* A TRES that the value does not name keeps its limit. */
static int set_tres(const struct roster_key *key, struct roster_row *row, const Clause *clause,
                    struct error *err)
{
    if (key->tres)
        return set_one_tres(key, row, clause->op, key->tres, clause->value, err);
    if (value_clears(clause->value)) {
        replace_limit(row, key->limit, NULL, NULL);
        return 0;
    }
    char *items = text_lower(row->arena, clause->value);
    for (char *amount; (amount = strsep(&items, ","));) {
        const char *tres = text_trim(strsep(&amount, "="));
        if (!*tres && !amount)
            continue;
        if (!amount || !*amount)
            return fail(err, ERR_INVALID, "'%s' is not TRES=AMOUNT, such as gres/gpu=8", tres);
        if (set_one_tres(key, row, clause->op, tres, text_trim(amount), err) < 0)
            return -1;
    }
    return 0;
}

static void put_tres(const struct roster_key *key, const struct roster_row *row, struct buf *out)
{
    struct limit_list list = limits_of(row);
    const char *separator = "";
    for (size_t i = 0; i < list.count; i++) {
        const Limit *limit = list.at[i];
        if (limit->kind != key->limit || (key->tres && !text_equal(limit->tres, key->tres)))
            continue;
        if (!key->tres)
            buf_printf(out, "%s%s=", separator, limit->tres);
        if (!key->tres && text_equal(limit->tres, "mem"))
            size_format_mib(out, limit->value / MILLI);
        else
            count_format_milli(out, limit->value);
        separator = ",";
    }
}

const struct value_type value_job_limit = {.set = set_jobs, .put = put_jobs};
const struct value_type value_wall_limit = {.set = set_wall, .put = put_wall};
const struct value_type value_tres_limit = {set_tres, put_tres, .amends = true};
