/* The plan: what runs, what is to start, and what is set aside. */
#include "model/states.h"
#include "web/ranking.h"
#include "web/routes.h"
#include "web/selection.h"

static int by_size(const struct summary *a, const struct summary *b)
{
    return a->gpu_milli != b->gpu_milli ? COMPARE(a->gpu_milli, b->gpu_milli)
                                        : COMPARE(a->cpu_milli, b->cpu_milli);
}

static int by_expected_start(const struct summary *a, const struct summary *b)
{
    return COMPARE(a->expected_start, b->expected_start);
}

static json_t *reservations_to_json(const Reply *site)
{
    json_t *list = json_array();
    for (size_t i = 0; i < site->n_reservations; i++) {
        const ReservationRecord *record = site->reservations[i];
        json_array_append_new(
            list,
            JSON_MEMBERS(
                {"name", json_text(record->name)}, {"start_time", json_integer(record->start_time)},
                {"end_time", json_moment(record->end_time)}, {"nodes", json_text(record->nodes)},
                {"users", json_text(record->users)}, {"accounts", json_text(record->accounts)},
                {"maintenance", json_boolean(record->maintenance)}));
    }
    return list;
}

int show_plan(struct exchange *exchange, struct error *err)
{
    struct selection selection;
    if (selection_read(&selection, exchange, err) < 0)
        return -1;
    const Reply *site = exchange_ask(exchange, REQUEST__BODY_LIST_NODES, NULL, err);
    const summary_vec *jobs = site ? mirror_open(&exchange->client, err) : NULL;
    if (!jobs)
        return -1;

    struct ranking running = {by_size, .descends = true, .wanted = selection.limit};
    struct ranking planned = {by_expected_start, .wanted = selection.limit};
    vec_each (job, jobs) {
        bool runs = job_state_is_live((*job)->state);
        if ((runs || (*job)->expected_start) && selection_has(&selection, *job))
            ranking_offer(runs ? &running : &planned, *job);
    }
    json_t *plan = JSON_MEMBERS({"now", json_integer(site->now)},
                                {"running_count", json_integer((json_int_t)running.offered)},
                                {"planned_count", json_integer((json_int_t)planned.offered)},
                                {"running", ranking_finish(&running, 0)},
                                {"planned", ranking_finish(&planned, 0)},
                                {"reservations", reservations_to_json(site)});
    mirror_close();
    return exchange_answer(exchange, plan);
}
