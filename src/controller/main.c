/* berthd: its command line, start-up and shutdown. */
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/flags.h"
#include "base/log.h"
#include "base/text.h"
#include "base/version.h"
#include "controller/controller.h"
#include "wire/endpoints.h"

#define VALUE(member, argument) FLAG_TEXT, offsetof(struct controller_options, member), argument
#define ON(member) FLAG_ON, offsetof(struct controller_options, member), NULL

static const struct flag flags[] = {
    {"conf", 0, VALUE(conf, "FILE"), "The site's slurm.conf (/etc/berth/slurm.conf)", "SLURM_CONF"},
    {"key", 0, VALUE(key_file, "FILE"), "The master key (/etc/berth/master.key)", NULL},
    {"state-dir", 0, VALUE(state_dir, "DIR"), "Where the database is (StateSaveLocation)", NULL},
    {"run-dir", 0, VALUE(run_dir, "DIR"), "Where commands find it (" RUN_DIR_DEFAULT ")", NULL},
    {"listen", 0, VALUE(listen, "ADDRESS"), "Listen for agents only there, at SlurmctldPort", NULL},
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

static int open_store(struct controller *controller, const struct cluster *cluster,
                      struct error *err)
{
    const char *directory = controller->options.state_dir;
    if (!directory)
        directory = cluster->settings.state_dir;
    if (claim_directory(directory, 0700, "berthd.lock", err) < 0)
        return -1;
    /* It holds users' environments. SQLite gives its other files the same mode. */
    mode_t mask = umask(077);
    controller->database = xasprintf("%s/berth.db", directory);
    controller->store = store_open(controller->database, err);
    umask(mask);
    /* The run directory's mark is still there when the whole state directory has been put back. */
    const char *marked[] = {directory, controller->options.run_dir};
    return controller->store ? store_resume(controller->store, marked, ARRAY_LEN(marked), err) : -1;
}

static int start(struct controller *controller, struct error *err)
{
    struct cluster *cluster = state_read_config(controller);
    if (!cluster)
        return fail(err, ERR_INVALID, "%s has errors", controller->options.conf);
    if (read_master_key(controller, err) < 0 ||
        claim_directory(controller->options.run_dir, 0755, "controller.pid", err) < 0 ||
        open_store(controller, cluster, err) < 0) {
        cluster_destroy(cluster);
        return -1;
    }
    if (state_load(controller, cluster, err) < 0 || links_listen(controller, err) < 0 ||
        clients_listen(controller, err) < 0)
        return -1;
    pump_start(controller);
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
        reads_config(controller, 0);
        return;
    }
    log_info("stopping on %s", strsignal(number));
    for (size_t i = 0; i < ARRAY_LEN(signals); i++)
        uv_close((uv_handle_t *)&signals[i], NULL);
    listener_close(controller->local);
    listener_close(controller->remote);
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
    if (start(&controller, &err) < 0) {
        log_error("%s", err.message);
        return EXIT_FAILURE;
    }
    for (size_t i = 0; i < ARRAY_LEN(signals); i++) {
        uv_signal_init(controller.loop, &signals[i]);
        signals[i].data = &controller;
        uv_signal_start(&signals[i], on_signal, handled_signals[i]);
    }
    uv_run(controller.loop, UV_RUN_DEFAULT);

    store_close(controller.reader);
    store_close(controller.store);
    return EXIT_SUCCESS;
}
