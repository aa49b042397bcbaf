/* Building the core from the store: at start-up, and again whenever a commit has failed. */
#include <limits.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "controller/controller.h"
#include "wire/endpoints.h"

enum {
    PROBE_INTERVAL_MS = 1000,
};

static void restore_batch(void *core, const Batch *batch)
{
    core_restore(core, batch);
}

static void restore_failure(void *core, job_id id)
{
    core_restore_failure(core, id);
}

static void restore_run(void *core, const JobRecord *record)
{
    core_restore_run(core, record);
}

const char *state_own_host(const struct controller *controller)
{
    static char name[HOST_NAME_MAX + 1];
    if (controller->options.personal)
        return LOGIN_HOST;
    if (controller->options.name)
        return controller->options.name;
    gethostname(name, sizeof name - 1);
    name[strcspn(name, ".")] = '\0';
    return name;
}

int state_load(struct controller *controller, struct cluster *cluster, struct error *err)
{
    struct core_options options = {
        .controller_uid = geteuid(),
        .trust_every_host = controller->options.personal,
        .emulated = controller->options.emulate,
        .runs_hooks = !controller->options.emulate || controller->options.hooks,
        .own_host = state_own_host(controller),
        .conf = controller->options.conf,
        .incarnation = store_incarnation(controller->store),
        .epoch = controller->epoch,
        .step_key = links_step_key,
        .context = controller,
    };
    seconds began = clock_now();
    struct core *core = controller->core = core_create(cluster, &options, began);
    struct store_visitor visitor = {restore_batch, restore_failure, restore_run, CORE_LESSONS,
                                    core};
    if (store_load(controller->store, &visitor, err) < 0)
        return -1;
    if (core_damage(core)) {
        store_name_damage(controller->database, core_damage(core), err);
        return -1;
    }
    core_restore_done(core);
    controller->last_awake = controller->alarm = clock_now();
    core_skip_time(core, controller->last_awake - began); /* loading is no node's silence */
    directory_consult(controller);
    return 0;
}

struct cluster *state_read_config(const struct controller *controller)
{
    struct findings findings = {0};
    struct cluster *cluster = config_load(controller->options.conf, &findings);
    struct buf line = {0};
    for (size_t i = 0; i < findings.warnings.count + findings.errors.count; i++) {
        bool warns = i < findings.warnings.count;
        buf_clear(&line);
        finding_format(warns ? &findings.warnings.at[i]
                             : &findings.errors.at[i - findings.warnings.count],
                       &line);
        log_line(warns ? "warning" : "error", "%s", buf_text(&line));
    }
    buf_free(&line);
    findings_free(&findings);
    return cluster;
}

/* Clients ask again and agents say Hello again, so nothing that was dropped is lost. */
struct cluster *state_unload(struct controller *controller)
{
    peers_drop_all(controller);
    feed_end(&controller->feed);
    return core_dismantle(controller->core);
}

/* Work that was begun for the old core may still end, and then has this one to tell. */
void state_stand_by(struct controller *controller, struct cluster *cluster)
{
    controller->leads = false;
    controller->core = core_create(cluster, &(struct core_options){0}, clock_now());
    core_freeze(controller->core, "it is a standby");
}

/* The cluster is the one in force, since the files may be in the middle of an edit. */
static void reload(struct controller *controller)
{
    struct cluster *cluster = state_unload(controller);
    struct error err;
    if (state_load(controller, cluster, &err) < 0) {
        log_error("the stored state cannot be read either: %s", err.message);
        exit(EXIT_FAILURE);
    }
}

struct probe {
    struct task task;
    struct controller *controller;
    struct error err;
};

static void probe_work(struct task *task)
{
    struct probe *probe = CONTAINER_OF(task, struct probe, task);
    store_probe(probe->controller->store, &probe->err);
}

static void probe_done(struct task *task)
{
    struct probe *probe = CONTAINER_OF(task, struct probe, task);
    struct controller *controller = probe->controller;
    controller->committing = false;
    if (!probe->err.code && !controller->stopping) {
        log_info("the state can be written again");
        uv_timer_stop(&controller->probe);
        controller->storage_failed = false;
        reload(controller);
    }
    free(probe);
}

static void on_probe_timer(uv_timer_t *timer)
{
    struct controller *controller = CONTAINER_OF(timer, struct controller, probe);
    if (controller->committing)
        return;
    struct probe *probe = NEW(struct probe);
    probe->task = (struct task){.work = probe_work, .done = probe_done};
    probe->controller = controller;
    controller->committing = true;
    worker_add(&controller->committer, &probe->task);
}

void state_recover(struct controller *controller, const struct error *cause)
{
    log_error("%s; jobs run on, and changes are refused until this is mended", cause->message);
    if (controller->stopping)
        return;
    reload(controller);
    core_freeze(controller->core, cause->message);
    controller->storage_failed = true;
    uv_timer_start(&controller->probe, on_probe_timer, PROBE_INTERVAL_MS, PROBE_INTERVAL_MS);
}
