/* berth-agent: its options, start and stop. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/agent.h"
#include "base/descriptors.h"
#include "base/file.h"
#include "base/flags.h"
#include "base/log.h"
#include "base/service.h"
#include "base/text.h"
#include "cgroup/tree.h"
#include "wire/endpoints.h"

struct settings {
    const char *controller, *controller_file, *key_file, *listen, *run_dir, *spool_dir, *pid_file;
    const char *jobs_cgroup;
    bool no_discovery, hold_cgroup, stop_jobs;
};

#define VALUE(member, argument) FLAG_TEXT, offsetof(struct settings, member), argument
#define ON(member) FLAG_ON, offsetof(struct settings, member), NULL

static const struct flag flags[] = {
    {"controller", 0, VALUE(controller, "HOST[:PORT],..."), "Every controller (port 6817)", NULL},
    {"controller-file", 0, VALUE(controller_file, "FILE"),
     "Holds ADDRESS:PORT, and is read at each attempt", NULL},
    {"key", 0, VALUE(key_file, "FILE"), "From `berth key host` (/etc/berth/host.key)", NULL},
    {"listen", 0, VALUE(listen, "ADDRESS[:PORT]"), "For other agents (all, 6818; 0 is any port)",
     NULL},
    {"run-dir", 0, VALUE(run_dir, "DIR"), "Where commands find it (" RUN_DIR_DEFAULT ")", NULL},
    {"spool-dir", 0, VALUE(spool_dir, "DIR"), "For running steps (/var/spool/berth)", NULL},
    {"pid-file", 0, VALUE(pid_file, "FILE"), "Write its process id there", NULL},
    {"no-discovery", 0, ON(no_discovery), "Neither inspect this host nor watch its GPUs", NULL},
    {"jobs-cgroup", 0, VALUE(jobs_cgroup, "CGROUP"),
     "Under cgroup v2: put jobs beneath this one, if it exists", NULL},
    {"hold-cgroup", 0, ON(hold_cgroup), "Only keep its cgroup in being for that, in the background",
     NULL},
    {"stop-jobs", 0, ON(stop_jobs), "End every step of the spool, wait, and exit", NULL},
};

static const struct command_line command_line = {
    .synopsis = "--controller=HOST[:PORT] [OPTION...]\n"
                "       berth-agent --stop-jobs [--spool-dir=DIR]",
    .purpose = "Runs this host's share of a Berth cluster, in the foreground. Jobs outlive it.",
    .flags = flags,
    .flag_count = ARRAY_LEN(flags),
};

static const struct speaker speaker = {"berth-agent", NULL, &command_line};

static int find_shepherd(struct agent *agent, struct error *err)
{
    if (!(agent->bin_dir = own_directory(err)))
        return -1;
    agent->nursery = (struct nursery){xasprintf("%s/berth-shepherd", agent->bin_dir), -1};
    if (access(agent->nursery.program, X_OK) < 0)
        return fail_errno(err, "cannot run %s", agent->nursery.program);
    return 0;
}

static int read_key(struct agent *agent, const char *path, struct error *err)
{
    uint32_t generation;
    if (!(agent->identity = key_file_read(path, &agent->key, err)))
        return -1;
    if (!(agent->name = host_identity_parse(agent->identity, &generation)))
        return fail(err, ERR_INVALID, "%s is not a host's key: make one with `berth key`", path);
    return 0;
}

static int open_run_dir(struct agent *agent, const char *path, struct error *err)
{
    if (directory_create(path, 0755, err) < 0)
        return -1;
    if (!(agent->run_dir = realpath(path, NULL)))
        return fail_errno(err, "cannot open %s", path);
    /* Whoever holds this may replace the sockets. */
    return pidfile_claim(arena_printf(&agent->scratch, "%s/agent.lock", path), err) < 0 ? -1 : 0;
}

static int check_controller(struct agent *agent, const struct settings *settings, struct error *err)
{
    const char *host;
    uint16_t port = CONTROLLER_PORT;
    if (!settings->controller == !settings->controller_file)
        return fail(err, ERR_INVALID, "give either --controller or --controller-file");
    agent->uplink.addresses = settings->controller;
    agent->uplink.address_file = settings->controller_file;
    if (!settings->controller)
        return 0;
    string_vec addresses = {0};
    text_split(&agent->scratch, settings->controller, ",", &addresses);
    int result = addresses.count ? 0 : fail(err, ERR_INVALID, "--controller names no host");
    for (size_t i = 0; result == 0 && i < addresses.count; i++)
        result = address_parse(addresses.at[i], &agent->scratch, &host, &port, err);
    vec_free(&addresses);
    return result;
}

static int agent_open(struct agent *agent, const struct settings *settings, struct error *err)
{
    const char *address;
    uint16_t port = AGENT_PORT;
    if (check_controller(agent, settings, err) < 0 ||
        address_parse(settings->listen, &agent->scratch, &address, &port, err) < 0 ||
        read_key(agent, settings->key_file, err) < 0 || find_shepherd(agent, err) < 0 ||
        host_inspect(&agent->host, err) < 0 ||
        (settings->pid_file && pidfile_claim(settings->pid_file, err) < 0) ||
        spool_own(&agent->spool, settings->spool_dir, err) < 0 ||
        open_run_dir(agent, settings->run_dir, err) < 0)
        return -1;

    agent->premises.delegated = settings->jobs_cgroup;
    sampler_init(agent);
    agent->ledger.incarnation = agent->spool.incarnation;
    agent->ledger.epoch = agent->spool.epoch;
    if (tunnel_listen(agent, address, port, err) < 0 || relay_listen(agent, err) < 0 ||
        premises_recover(agent, err) < 0 || shepherds_recover(agent, err) < 0)
        return -1;
    if (settings->no_discovery)
        uplink_start(agent);
    else
        discovery_start(agent);
    return 0;
}

/* Commands wait for an agent whose sockets remain, and give up at once on one whose do not. The
 * commands of running jobs should wait. */
static void stop(uv_signal_t *handle, UNUSED int signal)
{
    struct agent *agent = handle->data;
    log_info("stopping, with %zu steps left running", agent->ledger.running);
    if (!agent->ledger.running) {
        listener_close(agent->client_listener);
        listener_close(agent->step_listener);
        premises_leave(&agent->premises);
    }
    uv_stop(agent->loop);
}

static int serve(const struct settings *settings, struct error *err)
{
    static struct agent agent;
    static uv_signal_t stoppers[2];
    closefrom(STDERR_FILENO + 1); /* or jobs would inherit them */
    descriptors_prepare();
    cgroup_step_aside();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_IGN); /* each child's pipe or socket says all that its status would */
    umask(022);
    agent.loop = uv_default_loop();
    for (size_t i = 0; i < ARRAY_LEN(stoppers); i++) {
        uv_signal_init(agent.loop, &stoppers[i]);
        stoppers[i].data = &agent;
        uv_signal_start(&stoppers[i], stop, i ? SIGINT : SIGTERM);
    }
    if (agent_open(&agent, settings, err) < 0)
        return -1;
    service_announce_ready();
    uv_run(agent.loop, UV_RUN_DEFAULT);
    return 0;
}

/* systemd removes the cgroup of a unit that has no process. Returns only if it fails. */
static int hold_cgroup(struct error *err)
{
    cgroup_step_aside();
    if (daemon(false, false) < 0)
        return fail_errno(err, "cannot go into the background");
    for (;;)
        pause();
}

static int run(const struct settings *settings, struct error *err)
{
    if (settings->stop_jobs)
        return spool_stop_jobs(settings->spool_dir, err);
    if (settings->jobs_cgroup && *settings->jobs_cgroup != '/')
        return fail(err, ERR_INVALID, "--jobs-cgroup must start with /, as in /proc/self/cgroup");
    return settings->hold_cgroup ? hold_cgroup(err) : serve(settings, err);
}

int main(int argc, char **argv)
{
    struct settings settings = {
        .key_file = "/etc/berth/host.key",
        .listen = "",
        .run_dir = RUN_DIR_DEFAULT,
        .spool_dir = "/var/spool/berth",
    };
    flags_parse_or_exit(&speaker, argc, argv, &settings);

    struct error err;
    if (run(&settings, &err) < 0) {
        log_error("%s", err.message);
        return 1;
    }
    return 0;
}
