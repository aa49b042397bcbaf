/* Purging history by age, a little at a time. The background thread finds the next rows, and they
 * go with whatever commit comes next. */
#include "base/clock.h"
#include "base/log.h"
#include "controller/controller.h"

enum {
    REST_MS = 60000,
    BREATH_MS = 100, /* while there is more */
};

struct search {
    struct task task;
    struct controller *controller;
    seconds jobs_until, steps_until;
    Purge found;
    struct arena arena;
    struct error err;
};

static void search_work(struct task *task)
{
    struct search *search = CONTAINER_OF(task, struct search, task);
    struct store *reader = reads_store(search->controller, &search->err);
    if (reader)
        store_find_expired(reader, search->jobs_until, search->steps_until, &search->arena,
                           &search->found, &search->err);
}

static void on_due(uv_timer_t *timer);

static void search_done(struct task *task)
{
    struct search *search = CONTAINER_OF(task, struct search, task);
    struct controller *controller = search->controller;
    size_t rows = search->found.n_steps + search->found.n_attempts;
    if (search->err.code)
        log_error("history cannot be purged: %s", search->err.message);
    else if (rows && !controller->stopping && !controller->storage_failed &&
             (!core_purge(controller_core(controller), &search->found) || rows == PURGE_MOST_ROWS))
        uv_timer_start(&controller->purge, on_due, BREATH_MS, REST_MS);
    arena_free(&search->arena);
    free(search);
}

static seconds expired_until(const struct core *core, seconds age)
{
    return age ? MIN(clock_now() - age, core_history_until(core)) : 0;
}

static void on_due(uv_timer_t *timer)
{
    struct controller *controller = CONTAINER_OF(timer, struct controller, purge);
    const struct settings *settings = &core_cluster(controller->core)->settings;
    if (!settings->purge_jobs_after && !settings->purge_steps_after)
        return;
    struct search *search = NEW(struct search);
    *search = (struct search){
        .task = {.work = search_work, .done = search_done},
        .controller = controller,
        .jobs_until = expired_until(controller->core, settings->purge_jobs_after),
        .steps_until = expired_until(controller->core, settings->purge_steps_after),
        .found = PURGE__INIT,
    };
    worker_add(&controller->background, &search->task);
}

void purge_soon(struct controller *controller)
{
    if (!controller->stopping)
        uv_timer_start(&controller->purge, on_due, BREATH_MS, REST_MS);
}
