/* Listing the queue, from the mirror. */
#include "base/text.h"
#include "model/states.h"
#include "web/ranking.h"
#include "web/routes.h"
#include "web/selection.h"

/* ---- Orders ---- */

#define BY_NUMBER(member)                                                                          \
    static int by_##member(const struct summary *a, const struct summary *b)                       \
    {                                                                                              \
        return COMPARE(a->member, b->member);                                                      \
    }
#define BY_TEXT(member)                                                                            \
    static int by_##member(const struct summary *a, const struct summary *b)                       \
    {                                                                                              \
        return strcasecmp(a->member, b->member);                                                   \
    }

BY_NUMBER(id)
BY_NUMBER(priority)
BY_NUMBER(submit_time)
BY_NUMBER(gpu_milli)
BY_NUMBER(cpu_milli)
BY_TEXT(name)
BY_TEXT(user)
BY_TEXT(account)
BY_TEXT(partition)

static seconds start_of(const struct summary *job)
{
    return job->start_time ? job->start_time : job->expected_start ? job->expected_start : FOREVER;
}

static int by_start(const struct summary *a, const struct summary *b)
{
    return COMPARE(start_of(a), start_of(b));
}

static int stage_of(const struct summary *job)
{
    return job->completing || job_state_is_live(job->state) ? 0
           : job_state_is_final(job->state)                 ? 2
                                                            : 1;
}

/* Running jobs, then waiting ones by priority, then those that ended last. */
static int by_state(const struct summary *a, const struct summary *b)
{
    if (stage_of(a) != stage_of(b))
        return COMPARE(stage_of(a), stage_of(b));
    return a->state == JOB_STATE__PENDING && b->state == JOB_STATE__PENDING && stage_of(a)
               ? by_priority(b, a)
               : COMPARE(b->end_time, a->end_time);
}

static int read_order(struct ranking *ranking, const char *text, struct error *err)
{
    static const struct {
        const char *name;
        job_order *order;
    } orders[] = {
        {"id", by_id},
        {"name", by_name},
        {"user", by_user},
        {"account", by_account},
        {"partition", by_partition},
        {"state", by_state},
        {"priority", by_priority},
        {"submit_time", by_submit_time},
        {"start_time", by_start},
        {"gpus", by_gpu_milli},
        {"cpus", by_cpu_milli},
    };
    ranking->descends = scan_char(&text, '-');
    for (size_t i = 0; i < ARRAY_LEN(orders); i++)
        if (text_equal(orders[i].name, text))
            ranking->order = orders[i].order;
    return ranking->order ? 0 : fail(err, ERR_INVALID, "jobs cannot be sorted by '%.40s'", text);
}

/* ---- The queue ---- */

static json_t *counts_to_json(const size_t counts[STATE_COUNT])
{
    json_t *object = json_object();
    for (unsigned state = 0; state < STATE_COUNT; state++)
        if (counts[state])
            json_object_set_new(object, state_name(state), json_integer((json_int_t)counts[state]));
    return object;
}

int list_jobs(struct exchange *exchange, struct error *err)
{
    struct selection selection;
    struct ranking ranking = {0};
    uint64_t offset = 0;
    const char *sort = exchange_parameter(exchange, "sort");
    if (selection_read(&selection, exchange, err) < 0 ||
        exchange_number(exchange, "offset", 0, INT32_MAX, &offset, err) < 0 ||
        read_order(&ranking, sort ? sort : "id", err) < 0)
        return -1;
    const summary_vec *jobs = mirror_open(&exchange->client, err);
    if (!jobs)
        return -1;

    size_t counts[STATE_COUNT] = {0};
    ranking.wanted = offset + selection.limit;
    for (size_t i = 0; i < jobs->count; i++) {
        /* The likeliest first, so that most are turned away by one comparison. */
        struct summary *job = jobs->at[ranking.descends ? jobs->count - 1 - i : i];
        if (!selection_has(&selection, job))
            continue;
        counts[state_number(job)]++;
        if (selection_has_state(&selection, job))
            ranking_offer(&ranking, job);
    }
    json_t *page = ranking_finish(&ranking, offset);
    mirror_close();
    return exchange_answer(exchange,
                           JSON_MEMBERS({"now", json_integer(exchange->identity->now)},
                                        {"total", json_integer((json_int_t)ranking.offered)},
                                        {"offset", json_integer((json_int_t)offset)},
                                        {"counts", counts_to_json(counts)}, {"jobs", page}));
}
