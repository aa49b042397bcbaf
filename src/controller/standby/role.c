/* Taking and giving up the lead, on the loop. */
#include <inttypes.h>
#include <poll.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "controller/standby/state.h"

enum {
    TICK_MS = 200,
    RETRY_MS = 50,
    LATENESS_S = 1, /* of a heartbeat */
    REST_MS = 1000, /* after stepping down, so that a healthier controller comes first */
};

static void on_tick(uv_timer_t *timer);

const char *standby_excuse(const struct standby *standby)
{
    return standby->excuse;
}

/* Logs it, if it is news. */
static PRINTF(3, 4) void set_excuse(struct standby *standby, const char *level, const char *format,
                                    ...)
{
    struct buf text = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    /* The members that fail are listed in any order. */
    size_t gist = strcspn(buf_text(&text), "(");
    if (level && (!standby->excuse || strncmp(standby->excuse, text.data, gist) != 0))
        log_line(level, "%s", text.data);
    free(standby->excuse);
    standby->excuse = buf_take(&text);
}

/* ---- Leading ---- */

int standby_commit(struct standby *standby, const Batch *batch, struct error *err)
{
    struct log_writer *writer = &standby->writer;
    int64_t progressed_ms = clock_steady_ms(), patience_ms = 2000 * standby->keeper.timeout;
    struct error cause;
    for (uint32_t parts = 0; log_append(writer, batch, &cause) < 0; parts = writer->parts_written) {
        if (writer->parts_written != parts)
            progressed_ms = clock_steady_ms();
        if (cause.code != ERR_UNREACHABLE || !standby->leads ||
            clock_steady_ms() - progressed_ms > patience_ms) {
            *err = cause;
            return -1;
        }
        poll(NULL, 0, RETRY_MS);
    }
    return 0;
}

/* Whatever was not said is asked again of the next leader, which has all that reached the log. */
void standby_step_down(struct standby *standby, const char *why)
{
    struct controller *controller = standby->controller;
    if (!standby->leads)
        return;
    standby->leads = false;
    standby->not_before_ms = clock_steady_ms() + REST_MS;
    set_excuse(standby, "warning", "%s no longer leads: %s", standby->name, why);
    state_stand_by(controller, state_unload(controller));
}

static void give_way(struct standby *standby, const char *heir, const char *why)
{
    free(standby->heir);
    standby->heir = xstrdup(heir);
    standby_step_down(standby, why);
}

void standby_hand_over(struct standby *standby, ProtobufCBinaryData heir)
{
    struct arena arena = {0};
    const char *name = MESSAGE_UNPACK(&arena, controller_info, heir.data, heir.len)->name;
    give_way(standby, name, arena_printf(&arena, "%s was told to take over", name));
    arena_free(&arena);
}

/* `scontrol reconfigure` reaches only the leader, so the files may have changed. */
static struct cluster *freshest_cluster(struct controller *controller)
{
    struct cluster *known = state_unload(controller), *read = state_read_config(controller);
    if (!read) {
        log_error("%s has errors, so what was read before stays in force",
                  controller->options.conf);
        return known;
    }
    cluster_destroy(known);
    return read;
}

static void take_lead(struct standby *standby, struct round *round)
{
    struct controller *controller = standby->controller;
    const LogHead *head = round->election.head;
    relay_follow(standby, NULL, 0);
    standby->term = standby->writer.term = round->won;
    standby->term_lease = round->lease;
    standby->deaf_rounds = 0;
    standby->writer.parts_written = 0;
    standby->writer.head = *head;
    standby->writer.head.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&log_head__descriptor);

    /* Nobody hears of the epoch before a batch of it is in the log, so no two leaders share one. */
    controller->epoch = MAX(head->epoch, (uint64_t)FIRST_EPOCH) + 1;
    struct error err;
    if (state_load(controller, freshest_cluster(controller), &err) < 0) {
        log_error("%s", err.message);
        lease_stop(standby->lease);
        exit(EXIT_FAILURE);
    }
    standby->leads = controller->leads = true;
    set_excuse(standby, "info", "%s leads, in epoch %" PRIu64 ", from batch %" PRIu64,
               standby->name, controller->epoch, head->sequence);

    Controllers *controllers = &round->election.controllers;
    for (size_t i = 0; i < controllers->n_controllers; i++)
        if (text_equal(controllers->controllers[i]->name, standby->name))
            controllers->controllers[i]->state = CONTROLLER_INFO__STATE__LEADING;
    core_note_controllers(controller_core(controller), controllers);
}

static const char *first_ready(const Controllers *controllers)
{
    for (size_t i = 0; i < controllers->n_controllers; i++)
        if (controllers->controllers[i]->state == CONTROLLER_INFO__STATE__READY)
            return controllers->controllers[i]->name;
    return NULL;
}

/* Its heir has no links to fall silent if the nodes are what failed, and so keeps the lead. Rounds
 * are counted, and not time, since a loop that was held up has yet to read what came meanwhile. */
static void heed_nodes(struct standby *standby, const Controllers *controllers)
{
    standby->deaf_rounds = links_are_silent(standby->controller) ? standby->deaf_rounds + 1 : 0;
    const char *heir = first_ready(controllers);
    if (heir && standby->deaf_rounds * TICK_MS >= 1000 * (standby->keeper.timeout + LATENESS_S))
        give_way(standby, heir, "every node has fallen silent at once");
}

static void keep_leading(struct standby *standby, const struct round *round)
{
    if (!round->election.revision)
        return; /* the lease says when etcd has been away for too long */
    if (round->election.term != standby->term) {
        standby_step_down(standby, "its term has ended");
        return;
    }
    struct error err;
    if (election_check_log(&round->election, &err) < 0) {
        standby_step_down(standby, err.message);
        return;
    }
    core_note_controllers(controller_core(standby->controller), &round->election.controllers);
    heed_nodes(standby, &round->election.controllers);
}

/* ---- Standing by ---- */

static void stand_by(struct standby *standby, const struct round *round)
{
    const char *name = standby->name, *leader = round->election.leader;
    if (round->err.code) {
        /* The link is kept: the leader may well reach etcd. */
        set_excuse(standby, "error", "%s cannot lead, and knows of no leader: %s", name,
                   round->err.message);
        return;
    }
    if (leader && text_equal(leader, name))
        leader = NULL; /* in an earlier term, whose lease has yet to lapse */
    relay_follow(standby, leader, round->election.term);
    if (round->heir) {
        free(standby->heir);
        standby->heir = NULL;
    }

    bool needs_copy = round->state == CONTROLLER_INFO__STATE__COPYING;
    if (needs_copy)
        fetch_start(standby);
    if (round->trouble.code)
        set_excuse(standby, "error", "%s cannot lead: %s", name, round->trouble.message);
    else if (!round->election.head)
        set_excuse(standby, "info", "%s waits for the first SlurmctldHost to begin a log under %s",
                   name, etcd_prefix(standby->keeper.etcd));
    else if (needs_copy)
        set_excuse(standby, "info", "%s cannot lead until it has copied a leader's database", name);
    else if (leader)
        set_excuse(standby, "info", "%s stands by, and %s leads", name, leader);
    else
        set_excuse(standby, "info", "%s stands by, and no controller leads", name);
}

/* ---- Rounds ---- */

static void round_done(struct task *task)
{
    struct round *round = CONTAINER_OF(task, struct round, task);
    struct standby *standby = round->standby;
    standby->in_round = false;
    if (!standby->controller->stopping) {
        if (round->won)
            take_lead(standby, round);
        else if (!round->term)
            stand_by(standby, round);
        else if (standby->leads)
            keep_leading(standby, round);
        if (round->has_more)
            uv_timer_start(&standby->tick, on_tick, 0, TICK_MS);
    }
    arena_free(&round->arena);
    free(round);
}

static void on_tick(uv_timer_t *timer)
{
    struct standby *standby = CONTAINER_OF(timer, struct standby, tick);
    struct controller *controller = standby->controller;
    if (!controller->committing || controller->commits != standby->commits_seen)
        lease_reassure(standby->lease);
    standby->commits_seen = controller->commits;

    int64_t lease = lease_id(standby->lease);
    if (standby->leads && lease != standby->term_lease)
        standby_step_down(standby, "its lease in etcd was not renewed in time");
    /* The last commit of a term may still have the store. */
    if (standby->in_round || (!standby->leads && controller->committing))
        return;

    struct round *round = NEW(struct round);
    *round = (struct round){
        .task = {.work = round_work, .done = round_done},
        .standby = standby,
        .lease = lease,
        .term = standby->leads ? standby->term : 0,
        .may_stand = clock_steady_ms() >= standby->not_before_ms,
        .trouble = standby->fetch.failure,
    };
    round->heir = standby->heir ? arena_strdup(&round->arena, standby->heir) : NULL;
    standby->in_round = true;
    worker_add(&standby->worker, &round->task);
}

/* ---- Starting and stopping ---- */

static int find_rank(const struct standby_settings *settings, const char *name, size_t *rank,
                     struct error *err)
{
    for (*rank = 0; *rank < settings->hosts.count; ++*rank)
        if (text_equal(settings->hosts.at[*rank].name, name))
            return 0;
    return fail(err, ERR_INVALID,
                "no SlurmctldHost is named %s: add it, or say which this is with --name", name);
}

int standby_open(struct controller *controller, struct cluster *cluster, struct error *err)
{
    const struct standby_settings *settings = &cluster->settings.standby;
    struct standby *standby = controller->standby = NEW(struct standby);
    struct keeper *keeper = &standby->keeper;
    standby->controller = controller;
    keeper->name = standby->name = xstrdup(state_own_host(controller));
    keeper->hosts = settings->hosts.count;
    keeper->timeout = settings->timeout;
    state_stand_by(controller, cluster);
    set_excuse(standby, NULL, "%s is starting", standby->name);
    if (find_rank(settings, standby->name, &keeper->rank, err) < 0 ||
        !(keeper->etcd = etcd_open(&settings->etcd, err)) ||
        !(standby->writer.etcd = etcd_open(&settings->etcd, err)) ||
        !(standby->lease = lease_start(&settings->etcd, settings->timeout, err)))
        return -1;
    return 0;
}

void standby_start(struct standby *standby)
{
    worker_start(&standby->worker, standby->controller->loop);
    uv_timer_init(standby->controller->loop, &standby->tick);
    uv_timer_start(&standby->tick, on_tick, 0, TICK_MS);
}

void standby_stop(struct standby *standby)
{
    standby->controller->stopping = true;
    standby->leads = false;
    relay_follow(standby, NULL, 0);
    worker_stop(&standby->worker);
    lease_stop(standby->lease);
    uv_close((uv_handle_t *)&standby->tick, NULL);
}

void standby_close(struct standby *standby)
{
    if (!standby)
        return;
    trim_forget(&standby->keeper);
    etcd_close(standby->keeper.etcd);
    etcd_close(standby->writer.etcd);
    free(standby->excuse);
    free(standby->heir);
    free(standby->name);
    free(standby);
}
