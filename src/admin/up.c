/* `berth up`: starts whichever daemons of a cluster on this host are not running. If it cannot
 * finish, it stops the ones that it started. */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "admin/daemon.h"
#include "admin/key.h"
#include "admin/web.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/hostlist.h"
#include "base/text.h"
#include "cgroup/tree.h"
#include "hardware/nvml.h"
#include "model/message.h"

enum {
    MOST_AGENTS = 4096,
    PATIENCE_MS = 120000, /* for each daemon: a controller may have a long queue to load */
    ANSWER_MS = 1000,
    LISTING_MS = 30000,
    LONGEST_PAUSE_MS = 50,
};

struct start {
    struct home home;
    struct key master;
    daemon_vec daemons; /* the controller, the login agent, then those of the nodes in order */
    size_t node_count, cpu_count, gpu_count;
    const char *url;
};

static volatile sig_atomic_t interrupted;

static void note_signal(UNUSED int number)
{
    interrupted = true;
}

/* ---- What to start ---- */

struct choices {
    const char *dir, *conf, *emulate, *no_emulate, *hooks, *no_hooks;
    struct web_choices web;
};

static int choices_parse(struct choices *choices, int argc, char **argv, struct error *err)
{
    const struct command_option options[] = {
        {"dir", "D", &choices->dir, "for the cluster's state and logs (~/.local/state/berth)"},
        {"conf", "F", &choices->conf, "a slurm.conf (one is written, with this host as its node)"},
        {"emulate", NULL, &choices->emulate, "run every node of F here, with what F says it has"},
        {"no-emulate", NULL, &choices->no_emulate, "run only the node that is this host"},
        {"hooks", NULL, &choices->hooks, "with --emulate: run F's prologs, epilogs and mail too"},
        {"no-hooks", NULL, &choices->no_hooks, "do not (the default)"},
        {"http", "PORT", &choices->web.http, "serve the page and the API: 0, 8080 or ADDRESS:8080"},
        {"http-cert", "F", &choices->web.certificate, "with TLS, by this certificate"},
        {"http-key", "F", &choices->web.key, "and this key"},
        {"http-proxied", NULL, &choices->web.proxied, "or without, behind a proxy that has TLS"},
        {"no-http", NULL, &choices->web.none, "serve them no more"},
        {0},
    };
    options_parse(argc, argv,
                  "berth up [--dir D] [--conf F] [--emulate [--hooks]] [--http PORT]\n\n"
                  "Starts a cluster on this host, and returns when jobs can run. Run again, it\n"
                  "remembers its options, and starts only the daemons that are not running.",
                  options, NULL);
    if (web_check_choices(&choices->web, err) < 0)
        return -1;
    if (choices->hooks && choices->no_hooks)
        return fail(err, ERR_INVALID, "give --hooks or --no-hooks, not both");
    if (choices->emulate && choices->no_emulate)
        return fail(err, ERR_INVALID, "give --emulate or --no-emulate, not both");
    return 0;
}

static int choices_apply(const struct choices *choices, struct home *home, bool is_running,
                         struct error *err)
{
    struct home before = *home;
    if (choices->conf)
        home->conf = path_absolute(choices->conf);
    if (!home->conf)
        home->conf = path_join(home->path, "slurm.conf");
    if (choices->emulate || choices->no_emulate)
        home->emulate = choices->emulate;
    /* The wish to run one file's programs says nothing of another's. */
    if (choices->hooks || choices->no_hooks || !before.conf || !text_equal(home->conf, before.conf))
        home->hooks = choices->hooks;

    if (is_running && before.conf &&
        (!text_equal(home->conf, before.conf) || home->emulate != before.emulate ||
         (home->emulate && home->hooks != before.hooks)))
        return fail(err, ERR_STATE,
                    "the cluster in %s is running with --conf %s%s%s: run `%s` "
                    "first, or choose another --dir",
                    home->path, before.conf, before.emulate ? " --emulate" : "",
                    before.hooks ? " --hooks" : "", home_command(home, "down"));
    return 0;
}

/* The controller would refuse a bad file too, but only its log would say why. */
static int conf_prepare(const struct home *home, bool was_named, struct error *err)
{
    bool is_own = !was_named && text_equal(home->conf, path_join(home->path, "slurm.conf"));
    if (is_own && access(home->conf, F_OK) < 0 && home_write_conf(home, err) < 0)
        return -1;

    struct findings findings = {0};
    cluster_destroy(config_load(home->conf, &findings));
    say_findings(&findings);
    size_t errors = findings.errors.count;
    findings_free(&findings);
    if (errors)
        return fail(err, ERR_INVALID, "nothing was started: the configuration has %s",
                    counted(errors, "error"));
    return 0;
}

static bool is_this_host(const NodeInfo *node)
{
    const char *name = arena_strndup(&memory, node->hostname, strcspn(node->hostname, "."));
    return text_equal_nocase(name, host_short_name()) || text_equal(name, "localhost");
}

static int report_absent(const struct start *start, const string_vec *absent, struct error *err)
{
    struct buf list = {0};
    hostlist_compress(&list, absent->at, absent->count);
    const char *names = arena_strdup(&memory, buf_text(&list));
    buf_free(&list);
    if (!start->node_count)
        return fail(err, ERR_INVALID,
                    "this host, %s, is not among the nodes (%.200s): add "
                    "--emulate to run them all here",
                    host_short_name(), names);
    say("warning",
        "other hosts cannot join this cluster, so %s will stay down: --emulate would "
        "run them here",
        names);
    return 0;
}

/* The nodes are the controller's, which may be running on an older or newer file. */
static int agents_choose(struct start *start, const Reply *listing, struct error *err)
{
    string_vec absent = {0};
    vec_push(&start->daemons, daemon_of_agent(&start->home, LOGIN_HOST));
    for (size_t i = 0; i < listing->n_nodes; i++) {
        const NodeInfo *node = listing->nodes[i];
        if (node->is_mirrored)
            continue;
        if (!start->home.emulate && !is_this_host(node)) {
            vec_push(&absent, node->record->name);
            continue;
        }
        vec_push(&start->daemons, daemon_of_agent(&start->home, node->record->name));
        start->node_count++;
        start->cpu_count += node->cpus;
        for (size_t j = 0; j < node->n_devices; j++)
            start->gpu_count += text_equal(node->devices[j]->kind, "gpu");
    }
    int result = absent.count ? report_absent(start, &absent, err) : 0;
    vec_free(&absent);
    if (result == 0 && start->node_count > MOST_AGENTS)
        return fail(err, ERR_LIMIT, "%zu nodes are more than the %d that one host may emulate",
                    start->node_count, MOST_AGENTS);
    return result;
}

/* ---- Starting ---- */

static int controller_spawn(struct start *start, struct daemon *controller, struct error *err)
{
    const struct home *home = &start->home;
    /* clang-format off */
    const char *argv[] = {
        "berthd",
        "--conf", home->conf,
        "--key", controller->key_file,
        "--state-dir", path_join(home->path, "state"),
        "--run-dir", controller->run_dir,
        "--personal", home->emulate ? "--emulate" : NULL,
        home->hooks ? "--hooks" : NULL,
        NULL,
    };
    /* clang-format on */
    return daemon_spawn(controller, argv, err);
}

static int agent_spawn(struct start *start, struct daemon *agent, struct error *err)
{
    bool discovers = !text_equal(agent->host, LOGIN_HOST) &&
                     (!start->home.emulate || getenv(NVML_LIBRARY_VARIABLE));
    /* clang-format off */
    const char *argv[] = {
        "berth-agent",
        "--key", agent->key_file,
        "--controller-file", path_join(start->home.path, "run/controller.address"),
        "--run-dir", agent->run_dir,
        "--spool-dir", agent->spool_dir,
        "--pid-file", agent->pid_file,
        "--listen", "127.0.0.1:0",
        discovers ? NULL : "--no-discovery",
        NULL,
    };
    /* clang-format on */
    if (!host_key_write(start->daemons.at[0].key_file, &start->master, agent->host, agent->key_file,
                        err))
        return -1;
    return daemon_spawn(agent, argv, err);
}

/* ---- Waiting ---- */

typedef bool readiness(const struct start *start, const struct daemon *daemon, struct error *why);

static bool answers(UNUSED const struct start *start, const struct daemon *daemon,
                    struct error *why)
{
    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_PING;
    request.ping = MESSAGE_NEW(&memory, empty);
    return daemon_ask(daemon, &request, ANSWER_MS, &memory, why);
}

static const Reply *list_nodes(const struct daemon *controller, struct arena *arena,
                               struct error *err)
{
    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_LIST_NODES;
    request.list_nodes = MESSAGE_NEW(arena, empty);
    return daemon_ask(controller, &request, LISTING_MS, arena, err);
}

static bool hears_all_nodes(const struct start *start, const struct daemon *controller,
                            struct error *why)
{
    struct arena arena = {0};
    const Reply *listing = list_nodes(controller, &arena, why);
    bool all = listing;
    for (size_t i = 0; all && i < listing->n_nodes; i++) {
        const NodeInfo *node = listing->nodes[i];
        all =
            node->responding || node->is_mirrored || (!start->home.emulate && !is_this_host(node));
        if (!all)
            error_set(why, ERR_UNREACHABLE, "node %s is not responding", node->record->name);
    }
    arena_free(&arena);
    return all;
}

/* One that has just been killed holds its lock a while longer, so this is asked again and again. */
static int spawn_if_absent(struct start *start, struct daemon *daemon, struct error *err)
{
    if (daemon->child || pidfile_holder(daemon->pid_file))
        return 0;
    return daemon->host ? agent_spawn(start, daemon, err) : controller_spawn(start, daemon, err);
}

static int await(struct start *start, struct daemon *daemon, readiness *is_ready, struct error *err)
{
    int64_t deadline = clock_steady_ms() + PATIENCE_MS;
    for (int pause = 1; !is_ready(start, daemon, err);
         pause = MIN(2 * pause, (int)LONGEST_PAUSE_MS)) {
        if (interrupted)
            return fail(err, ERR_STATE, "interrupted");
        vec_each (each, &start->daemons)
            if (daemon_check_alive(each, err) < 0)
                return -1;
        if (spawn_if_absent(start, daemon, err) < 0)
            return -1;
        if (clock_steady_ms() >= deadline) {
            daemon_show_log(daemon);
            return fail_within(err, "%s is not ready after %d seconds (see %s)", daemon->title,
                               PATIENCE_MS / 1000, daemon->log_file);
        }
        poll(NULL, 0, pause);
    }
    return 0;
}

static int daemons_start(struct start *start, struct error *err)
{
    struct daemon *controller = &start->daemons.at[0];
    if (spawn_if_absent(start, controller, err) < 0 || await(start, controller, answers, err) < 0)
        return -1;
    const Reply *listing = list_nodes(controller, &memory, err);
    if (!listing || agents_choose(start, listing, err) < 0)
        return -1;

    vec_each (agent, &start->daemons) {
        if (interrupted)
            return fail(err, ERR_STATE, "interrupted");
        if (agent->host && spawn_if_absent(start, agent, err) < 0)
            return -1;
    }
    vec_each (agent, &start->daemons)
        if (agent->host && await(start, agent, answers, err) < 0)
            return -1;
    return await(start, &start->daemons.at[0], hears_all_nodes, err);
}

static void daemons_undo(struct start *start)
{
    daemon_vec started = {0};
    struct error err;
    vec_each (daemon, &start->daemons)
        if (daemon->child || !pidfile_holder(daemon->pid_file))
            vec_push(&started, *daemon);
    if (daemons_stop(&started, &err) < 0)
        say("error", "%s", err.message);
    vec_free(&started);
}

static void announce(const struct start *start)
{
    printf("The cluster in %s is up: %s, %s, %s.\n", start->home.path,
           counted(start->node_count, start->home.emulate ? "emulated node" : "node"),
           counted(start->cpu_count, "CPU"), counted(start->gpu_count, "GPU"));
    printf("To use it:  eval \"$(%s/%s)\"\n", shell_quote(program_directory()),
           home_command(&start->home, "env"));
    if (start->url)
        printf("To see it:  %s, with a token from `berth token`\n", start->url);
    printf("To stop it: %s\n", home_command(&start->home, "down"));
}

static int cluster_start(struct start *start, const struct choices *choices, struct error *err)
{
    struct home *home = &start->home;
    if (home_create(home, err) < 0 || home_lock(home, err) < 0 || home_recall(home, err) < 0)
        return -1;
    struct daemon controller = daemon_of_controller(home);
    bool is_running = pidfile_holder(controller.pid_file);
    if (choices_apply(choices, home, is_running, err) < 0 ||
        (!is_running && conf_prepare(home, choices->conf, err) < 0) ||
        (access(controller.key_file, F_OK) < 0 &&
         master_key_create(controller.key_file, err) < 0) ||
        master_key_read(controller.key_file, &start->master, err) < 0)
        return -1;

    static const int stoppers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < ARRAY_LEN(stoppers); i++)
        if (signal(stoppers[i], note_signal) == SIG_IGN)
            signal(stoppers[i], SIG_IGN);
    signal(SIGPIPE, SIG_IGN);

    vec_push(&start->daemons, controller);
    if (daemons_start(start, err) < 0 || (!is_running && home_remember(home, err) < 0) ||
        web_arrange(home, &choices->web, &start->url, err) < 0) {
        daemons_undo(start);
        return -1;
    }
    announce(start);
    return 0;
}

int up_main(int argc, char **argv, struct error *err)
{
    struct choices choices = {0};
    if (choices_parse(&choices, argc, argv, err) < 0)
        return -1;
    cgroup_step_aside();
    struct start start = {.home = home_find(choices.dir)};
    int result = cluster_start(&start, &choices, err);
    vec_free(&start.daemons);
    return result;
}
