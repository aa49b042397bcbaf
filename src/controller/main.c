/* berthd: its command line, start-up and shutdown. */
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/flags.h"
#include "base/log.h"
#include "base/service.h"
#include "base/text.h"
#include "base/version.h"
#include "controller/standby/standby.h"
#include "wire/endpoints.h"

#define VALUE(member, argument) FLAG_TEXT, offsetof(struct controller_options, member), argument
#define ON(member) FLAG_ON, offsetof(struct controller_options, member), NULL

static const struct flag flags[] = {
    {"conf", 0, VALUE(conf, "FILE"), "The site's slurm.conf (/etc/berth/slurm.conf)", "SLURM_CONF"},
    {"key", 0, VALUE(key_file, "FILE"), "The master key (/etc/berth/master.key)", NULL},
    {"state-dir", 0, VALUE(state_dir, "DIR"), "Where the database is (StateSaveLocation)", NULL},
    {"run-dir", 0, VALUE(run_dir, "DIR"), "Where commands find it (" RUN_DIR_DEFAULT ")", NULL},
    {"listen", 0, VALUE(listen, "ADDRESS"), "Listen for agents only there, at SlurmctldPort", NULL},
    {"name", 0, VALUE(name, "NAME"), "Which SlurmctldHost this is (the host's short name)", NULL},
    {"detach", 0, ON(detach), "Take the state out of etcd into this database, and exit", NULL},
    {"force", 0, ON(force), "With --detach: even if the log in etcd is lost or wrong", NULL},
    {"personal", 0, ON(personal), "For `berth up`: any port on loopback, all hosts trusted", NULL},
    {"emulate", 0, ON(emulate), "The nodes' hardware is only declared", NULL},
    {"hooks", 0, ON(hooks), "Run the site's prologs, epilogs and mail even so", NULL},
};

static const struct command_line command_line = {
    .synopsis = "[OPTION...]",
    .purpose =
        "The controller of a Berth cluster. It runs in the foreground, and logs to standard\n"
        "error. SIGHUP makes it read its configuration again. Jobs run on while it is stopped.",
    .flags = flags,
    .flag_count = ARRAY_LEN(flags),
};

static const struct speaker speaker = {"berthd", NULL, &command_line};

/* The lock is held until the process ends. */
static int claim_directory(const char *directory, mode_t mode, const char *lock, struct error *err)
{
    char *path = xasprintf("%s/%s", directory, lock);
    int result = directory_create(directory, mode, err) < 0 ? -1 : pidfile_claim(path, err);
    free(path);
    return result;
}

static int read_master_key(struct controller *controller, struct error *err)
{
    const char *path = controller->options.key_file;
    char *identity = key_file_read(path, &controller->master, err);
    int result = identity ? 0 : -1;
    if (identity && !text_equal(identity, "master"))
        result = fail(err, ERR_INVALID, "%s is a host's key, and not the master key", path);
    free(identity);
    return result;
}

static const char *state_dir(const struct controller *controller, const struct cluster *cluster)
{
    const char *given = controller->options.state_dir;
    return given ? given : cluster->settings.state_dir;
}

/* A personal cluster takes a site's files as they are, and must leave the site's etcd alone. */
static bool uses_etcd(const struct controller *controller, const struct cluster *cluster)
{
    return cluster->settings.standby.store && !controller->options.personal;
}

static int open_store(struct controller *controller, const struct cluster *cluster,
                      struct error *err)
{
    const char *directory = state_dir(controller, cluster);
    if (claim_directory(directory, 0700, "berthd.lock", err) < 0)
        return -1;
    /* It holds users' environments. SQLite gives its other files the same mode. */
    mode_t mask = umask(077);
    controller->database = xasprintf("%s/berth.db", directory);
    controller->store = store_open(controller->database, err);
    umask(mask);
    if (!controller->store && uses_etcd(controller, cluster))
        log_info("if another controller leads, an empty %s has this one copy the leader's database",
                 directory);
    if (!controller->store)
        return -1;
    copies_sweep(controller->database);
    return 0;
}

static int resume_store(struct controller *controller, const struct cluster *cluster,
                        struct error *err)
{
    struct store_position position;
    if (store_position(controller->store, &position, err) < 0)
        return -1;
    controller->epoch = MAX(position.epoch, (uint64_t)FIRST_EPOCH);
    /* The run directory's mark is still there when the whole state directory has been put back. */
    const char *marked[] = {state_dir(controller, cluster), controller->options.run_dir};
    if (store_resume(controller->store, marked, ARRAY_LEN(marked), err) < 0 ||
        store_position(controller->store, &position, err) < 0)
        return -1;
    if (position.log && !uses_etcd(controller, cluster))
        return fail(err, ERR_STATE,
                    "%s follows a log in etcd, and another controller may lead: set StateStore "
                    "again, and to leave etcd run `berthd --detach`",
                    controller->database);
    return 0;
}

static int mark_standbys(const struct controller *controller, bool has_standbys, struct error *err)
{
    char *path = xasprintf("%s/" STANDBYS_MARK, controller->options.run_dir);
    int result = has_standbys ? file_replace(path, "", 0, 0644, err) : 0;
    if (!has_standbys)
        unlink(path);
    free(path);
    return result;
}

static int detach(struct controller *controller, struct error *err)
{
    struct cluster *cluster = state_read_config(controller);
    if (!cluster)
        return fail(err, ERR_INVALID, "%s has errors", controller->options.conf);
    int result = open_store(controller, cluster, err);
    if (result == 0)
        result = standby_detach(controller, &cluster->settings.standby, err);
    store_close(controller->store);
    cluster_destroy(cluster);
    return result;
}

static int start(struct controller *controller, struct error *err)
{
    struct cluster *cluster = state_read_config(controller);
    if (!cluster)
        return fail(err, ERR_INVALID, "%s has errors", controller->options.conf);
    bool has_standbys = uses_etcd(controller, cluster);
    if (read_master_key(controller, err) < 0 ||
        claim_directory(controller->options.run_dir, 0755, "controller.pid", err) < 0 ||
        open_store(controller, cluster, err) < 0 || resume_store(controller, cluster, err) < 0 ||
        mark_standbys(controller, has_standbys, err) < 0) {
        cluster_destroy(cluster);
        return -1;
    }
    controller->leads = !has_standbys;
    if ((has_standbys ? standby_open : state_load)(controller, cluster, err) < 0 ||
        links_listen(controller, err) < 0 || clients_listen(controller, err) < 0)
        return -1;
    pump_start(controller);
    if (has_standbys)
        standby_start(controller->standby);
    log_info("berthd " BERTH_VERSION " controls %s: %zu nodes", cluster->settings.cluster_name,
             cluster->nodes.count);
    return 0;
}

static const int handled_signals[] = {SIGHUP, SIGINT, SIGTERM};
static uv_signal_t signals[ARRAY_LEN(handled_signals)];

static void on_signal(uv_signal_t *handle, int number)
{
    struct controller *controller = handle->data;
    if (number == SIGHUP) {
        if (controller->leads)
            reads_config(controller, 0);
        else
            log_info("a standby reads its configuration again when it takes the lead");
        return;
    }
    log_info("stopping on %s", strsignal(number));
    for (size_t i = 0; i < ARRAY_LEN(signals); i++)
        uv_close((uv_handle_t *)&signals[i], NULL);
    listener_close(controller->local);
    listener_close(controller->remote);
    if (controller->standby)
        standby_stop(controller->standby);
    pump_stop(controller);
    peers_drop_all(controller);
}

static void prepare_process(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    umask(022);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* a file that cannot grow is a failed commit, like a full disk */
}

int main(int argc, char **argv)
{
    static struct controller controller = {.options = {.conf = "/etc/berth/slurm.conf",
                                                       .key_file = "/etc/berth/master.key",
                                                       .run_dir = RUN_DIR_DEFAULT}};
    flags_parse_or_exit(&speaker, argc, argv, &controller.options);
    prepare_process();
    controller.loop = uv_default_loop();

    struct error err;
    if (controller.options.force && !controller.options.detach) {
        log_error("--force goes with --detach");
        return EXIT_FAILURE;
    }
    if ((controller.options.detach ? detach : start)(&controller, &err) < 0) {
        log_error("%s", err.message);
        return EXIT_FAILURE;
    }
    if (controller.options.detach)
        return EXIT_SUCCESS;
    for (size_t i = 0; i < ARRAY_LEN(signals); i++) {
        uv_signal_init(controller.loop, &signals[i]);
        signals[i].data = &controller;
        uv_signal_start(&signals[i], on_signal, handled_signals[i]);
    }
    service_announce_ready();
    uv_run(controller.loop, UV_RUN_DEFAULT);

    standby_close(controller.standby);
    store_close(controller.reader);
    store_close(controller.store);
    return EXIT_SUCCESS;
}
