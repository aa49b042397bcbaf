/* berth-kube: its command line and its loop. It decides nothing and stores nothing. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/file.h"
#include "base/flags.h"
#include "base/log.h"
#include "kube/rights.h"
#include "kube/session.h"
#include "wire/endpoints.h"

enum {
    TURN_MS = 50
};

struct settings {
    struct access_choice access;
    const char *scheduler_name, *run_dir, *pid_file;
    bool only_checks;
};

#define VALUE(member, argument) FLAG_TEXT, offsetof(struct settings, member), argument

static const struct flag flags[] = {
    {"kubeconfig", 0, VALUE(access.kubeconfig, "FILE"),
     "Else $KUBECONFIG, the pod's own account, ~/.kube/config", NULL},
    {"context", 0, VALUE(access.context, "NAME"), "Instead of the kubeconfig's current one", NULL},
    {"service-account", 0, VALUE(access.service_account_dir, "DIR"),
     "Use the token and ca.crt there, as a pod does", NULL},
    {"scheduler-name", 0, VALUE(scheduler_name, "NAME"), "The schedulerName of its pods (berth)",
     NULL},
    {"run-dir", 0, VALUE(run_dir, "DIR"), "Where berthd or an agent is (" RUN_DIR_DEFAULT ")",
     NULL},
    {"pid-file", 0, VALUE(pid_file, "FILE"), "Write its process id there", NULL},
    {"check", 0, FLAG_ON, offsetof(struct settings, only_checks), NULL,
     "Try the credentials and their rights, and exit", NULL},
};

static const struct command_line command_line = {
    .synopsis = "[OPTION...]",
    .purpose = "Schedules Kubernetes' pods through a Berth cluster.",
    .flags = flags,
    .flag_count = ARRAY_LEN(flags),
};

static const struct speaker speaker = {"berth-kube", NULL, &command_line};

static volatile sig_atomic_t must_stop;

static void on_signal(UNUSED int number)
{
    must_stop = true;
}

static void on_obstacle(void *herald, const char *uid, const char *obstacle)
{
    herald_explain(herald, uid, obstacle);
}

static void serve(struct api *api, const char *scheduler_name)
{
    struct herald *herald = herald_open(api, scheduler_name);
    struct mirror *mirror =
        mirror_open(api, &(struct mirror_spec){scheduler_name, on_obstacle, herald});
    struct orders *orders = orders_open(api, mirror, herald);
    struct session session;
    session_init(&session, mirror, orders);
    signal(SIGTERM, on_signal);
    signal(SIGINT, on_signal);
    while (!must_stop) {
        int64_t now_ms = clock_steady_ms();
        mirror_tend(mirror, now_ms);
        session_tend(&session, now_ms);
        orders_tend(orders, now_ms);
        if (mirror_is_current(mirror))
            herald_tend(herald, mirror, now_ms);
        int fds[SESSION_FDS];
        api_turn(api, fds, session_fds(&session, fds), TURN_MS);
    }
    log_info("stopping");
    session_free(&session);
    orders_close(orders);
    mirror_close(mirror);
    herald_close(herald);
}

static int run(const struct settings *settings, struct access *access, struct error *err)
{
    if (settings->access.service_account_dir &&
        (settings->access.kubeconfig || settings->access.context))
        return fail(err, ERR_INVALID, "give --service-account or a kubeconfig, not both");
    if (settings->pid_file && pidfile_claim(settings->pid_file, err) < 0)
        return -1;
    struct api *api =
        access_find(access, &settings->access, err) < 0 ? NULL : api_open(access, err);
    if (!api)
        return -1;
    if (access->trusts_anyone)
        log_warning("the server's certificate is not checked (insecure-skip-tls-verify)");
    int result = 0;
    if (!settings->only_checks) {
        log_info("following %s, for pods with schedulerName: %s", access->server,
                 settings->scheduler_name);
        serve(api, settings->scheduler_name);
    } else if ((result = rights_check(api, err)) < 0) {
        error_prefix(err, "%s", access->server);
    } else {
        printf("%s grants every right that berth-kube needs\n", access->server);
    }
    api_close(api);
    return result;
}

int main(int argc, char **argv)
{
    struct settings settings = {.scheduler_name = "berth"};
    flags_parse_or_exit(&speaker, argc, argv, &settings);
    descriptors_prepare();
    signal(SIGPIPE, SIG_IGN);
    srandom((unsigned)(clock_steady_ms() ^ getpid()));
    if (settings.run_dir)
        setenv(RUN_DIR_VARIABLE, settings.run_dir, true);

    struct access access = {0};
    struct error err;
    int result = run(&settings, &access, &err);
    if (result < 0)
        log_error("%s", err.message);
    access_free(&access);
    return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
