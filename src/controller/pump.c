/* Between turns of the loop: lets the core work, stores what it changed, and only then carries out
 * what it said. One commit is under way at a time, and the next covers all that came meanwhile. */
#include <inttypes.h>
#include <time.h>

#include "base/clock.h"
#include "base/log.h"
#include "controller/standby/standby.h"

enum {
    DIRECTORY_MS = 30000,
    SLICE_US = 2000,
    LONGEST_SLEEP_S = 10, /* in case the clock is set */
    LATENESS_S = 2,
};

struct commit {
    struct task task;
    struct controller *controller;
    struct outbox *outbox;
    VEC(Payload *) payloads; /* for the effects that have one, in their order */
    struct error err;
};

/* A loop that oversleeps was stopped, or its clock was set. Neither is the fault of the nodes. */
struct core *controller_core(struct controller *controller)
{
    seconds now = clock_now(), gap = now - controller->last_awake;
    if (controller->last_awake && (gap < -LATENESS_S || now > controller->alarm + LATENESS_S)) {
        log_warning("the controller was held up, or its clock was set, by %" PRId64 " s", gap);
        core_skip_time(controller->core, gap);
    }
    controller->last_awake = now;
    controller->alarm = MAX(controller->alarm, now);
    core_set_time(controller->core, now);
    return controller->core;
}

/* Packed messages that follow each other read as one, so a payload is simply appended. */
static void send_with_payload(struct controller *controller, const struct effect *effect,
                              Payload *payload)
{
    Order order = ORDER__INIT;
    Reply reply = REPLY__INIT;
    order.payload = reply.payload = payload;
    struct buf whole = {0};
    buf_add(&whole, effect->message.data, effect->message.len);
    message_pack_onto(&whole, effect->kind == EFFECT_ORDER ? &order.base : &reply.base);
    peer_send(controller, effect->peer, whole.data, whole.length);
    buf_free(&whole);
}

static void carry_out(struct controller *controller, const struct effect *effect)
{
    switch (effect->kind) {
    case EFFECT_REPLY:
    case EFFECT_ORDER:
        peer_send(controller, effect->peer, effect->message.data, effect->message.len);
        break;
    case EFFECT_READ_HISTORY:
        reads_history(controller, effect->peer, effect->message);
        break;
    case EFFECT_READ_CONFIG:
        reads_config(controller, effect->peer);
        break;
    case EFFECT_FILTER:
        filter_add(controller, effect->peer, effect->message);
        break;
    case EFFECT_FOLLOW:
        feed_follow(controller, effect->peer, effect->message);
        break;
    case EFFECT_READ_LOG:
        logs_read(controller, effect->message);
        break;
    case EFFECT_READ_BACKUP:
        copy_serve_backup(controller, effect->peer, effect->message);
        break;
    case EFFECT_HAND_OVER:
        break; /* comes last */
    case EFFECT_DROP_LINK:
        peer_drop(peer_find(controller, effect->peer));
        break;
    }
}

static void release(struct commit *commit)
{
    size_t next = 0;
    vec_each (line, &commit->outbox->log)
        log_info("%s", *line);
    if (commit->outbox->batch)
        feed_publish(commit->controller, commit->outbox->batch);
    vec_each (effect, &commit->outbox->effects) {
        if (effect->payload && next < commit->payloads.count)
            send_with_payload(commit->controller, effect, commit->payloads.at[next++]);
        else
            carry_out(commit->controller, effect);
    }
    vec_each (effect, &commit->outbox->effects)
        if (effect->kind == EFFECT_HAND_OVER)
            standby_hand_over(commit->controller->standby, effect->message);
}

static void commit_work(struct task *task)
{
    struct commit *commit = CONTAINER_OF(task, struct commit, task);
    struct standby *standby = commit->controller->standby;
    if (standby && standby_commit(standby, commit->outbox->batch, &commit->err) < 0)
        return;
    store_commit(commit->controller->store, commit->outbox->batch, commit->payloads.at,
                 commit->payloads.count, &commit->outbox->arena, &commit->err);
}

static void commit_done(struct task *task)
{
    struct commit *commit = CONTAINER_OF(task, struct commit, task);
    struct controller *controller = commit->controller;
    controller->committing = false;
    controller->commits++;
    if (commit->err.code && controller->standby)
        standby_step_down(controller->standby, commit->err.message);
    else if (commit->err.code)
        state_recover(controller, &commit->err);
    else if (controller->leads)
        release(commit);
    outbox_destroy(commit->outbox);
    vec_free(&commit->payloads);
    free(commit);
}

static void flush(struct controller *controller)
{
    struct outbox *outbox = controller->committing ? NULL : core_collect(controller->core);
    if (!outbox || !controller->leads) {
        outbox_destroy(outbox);
        return;
    }
    struct commit *commit = NEW(struct commit);
    commit->task = (struct task){.work = commit_work, .done = commit_done};
    commit->controller = controller;
    commit->outbox = outbox;
    vec_each (effect, &outbox->effects) {
        if (effect->payload) {
            vec_push(&commit->payloads, MESSAGE_NEW(&outbox->arena, payload));
            vec_last(&commit->payloads)->id = effect->payload;
        }
    }
    /* A frozen core's only changes are those of loading, which the next load makes again. */
    if (controller->storage_failed)
        outbox->batch = NULL;

    controller->committing = true;
    if (outbox->batch || commit->payloads.count || controller->standby)
        worker_add(&controller->committer, &commit->task);
    else
        commit_done(&commit->task);
}

/* These two only keep the loop from sleeping: the pump runs in each of its turns. */
static void on_idle(UNUSED uv_idle_t *handle)
{
}

static void on_wakeup(UNUSED uv_timer_t *handle)
{
}

static uint64_t ms_until(seconds time)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    seconds wait = MIN(time - now.tv_sec, (seconds)LONGEST_SLEEP_S);
    return wait > 0 ? (uint64_t)(1000 * wait - now.tv_nsec / 1000000 + 1) : 1;
}

static void pump(uv_prepare_t *handle)
{
    struct controller *controller = CONTAINER_OF(handle, struct controller, pump);
    struct core *core = controller_core(controller);
    uint64_t began = uv_hrtime();
    bool has_more = core_work(core, SLICE_US);
    core_note_work(core, (uv_hrtime() - began) / 1000);
    if (has_more)
        uv_idle_start(&controller->busy, on_idle);
    else
        uv_idle_stop(&controller->busy);
    uint64_t sleep_ms = ms_until(core_wakeup(core));
    controller->alarm = controller->last_awake + (seconds)(sleep_ms / 1000) + 1;
    uv_timer_start(&controller->wakeup, on_wakeup, sleep_ms, 0);
    flush(controller);
}

static void on_directory_due(uv_timer_t *timer)
{
    directory_consult(CONTAINER_OF(timer, struct controller, directory));
}

void pump_start(struct controller *controller)
{
    worker_start(&controller->committer, controller->loop);
    worker_start(&controller->background, controller->loop);
    uv_idle_init(controller->loop, &controller->busy);
    uv_timer_init(controller->loop, &controller->wakeup);
    uv_timer_init(controller->loop, &controller->probe);
    uv_timer_init(controller->loop, &controller->directory);
    uv_timer_start(&controller->directory, on_directory_due, DIRECTORY_MS, DIRECTORY_MS);
    uv_timer_init(controller->loop, &controller->purge);
    purge_soon(controller);
    uv_prepare_init(controller->loop, &controller->pump);
    uv_prepare_start(&controller->pump, pump);
}

/* What has not been committed has not been acknowledged either, so stopping is as a crash is. */
void pump_stop(struct controller *controller)
{
    controller->stopping = true;
    worker_stop(&controller->committer);
    worker_stop(&controller->background);
    filter_stop(&controller->filter);
    feed_end(&controller->feed);
    uv_close((uv_handle_t *)&controller->pump, NULL);
    uv_close((uv_handle_t *)&controller->busy, NULL);
    uv_close((uv_handle_t *)&controller->wakeup, NULL);
    uv_close((uv_handle_t *)&controller->probe, NULL);
    uv_close((uv_handle_t *)&controller->directory, NULL);
    uv_close((uv_handle_t *)&controller->purge, NULL);
}
