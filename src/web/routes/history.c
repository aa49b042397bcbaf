/* Listing past jobs, from the controller's store. */
#include <inttypes.h>

#include "web/routes.h"
#include "web/selection.h"

enum {
    MOST_STORE_PAGES = 10 /* for one answer, which may so be short and still have a `next` */
};

/* ListHistory's pages go by id, and then by attempt. */
static uint64_t history_page_of(const JobRecord *job)
{
    return (uint64_t)job->id << 31 | job->attempt;
}

/* Returns the cursor of the first record that there was no room for, or else the store's. */
static uint64_t add_past_jobs(json_t *jobs, const Reply *reply, const struct selection *selection)
{
    for (size_t i = 0; i < reply->n_jobs; i++) {
        struct summary *job = summary_of(reply->jobs[i], NULL);
        bool is_wanted = selection_has_state(selection, job) && selection_has(selection, job);
        bool has_room = json_array_size(jobs) < selection->limit;
        if (is_wanted && has_room)
            json_array_append_new(jobs, summary_to_json(job));
        free(job);
        if (is_wanted && !has_room)
            return history_page_of(reply->jobs[i]);
    }
    return reply->next_page;
}

int list_history(struct exchange *exchange, struct error *err)
{
    struct selection selection;
    ListHistory query = LIST_HISTORY__INIT;
    uint64_t since = (uint64_t)(exchange->identity->now - DAY), until = FOREVER;
    if (selection_read(&selection, exchange, err) < 0 ||
        exchange_number(exchange, "since", 0, FOREVER, &since, err) < 0 ||
        exchange_number(exchange, "until", 1, FOREVER, &until, err) < 0 ||
        exchange_number(exchange, "cursor", 0, INT64_MAX, &query.page, err) < 0)
        return -1;
    query.since = (seconds)since;
    query.until = (seconds)until;

    json_t *jobs = json_array();
    for (int pages = 0; pages < MOST_STORE_PAGES; pages++) {
        const Reply *reply = exchange_ask(exchange, REQUEST__BODY_LIST_HISTORY, &query, err);
        if (!reply) {
            json_decref(jobs);
            return -1;
        }
        query.page = add_past_jobs(jobs, reply, &selection);
        if (!query.page || json_array_size(jobs) >= selection.limit)
            break;
    }
    json_t *next = query.page ? json_sprintf("%" PRIu64, query.page) : json_null();
    return exchange_answer(exchange, JSON_MEMBERS({"now", json_integer(exchange->identity->now)},
                                                  {"next", next}, {"jobs", jobs}));
}
