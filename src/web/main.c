/* berth-web: its command line, and what it does before it gives up any privilege. */
#include <grp.h>
#include <malloc.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/file.h"
#include "base/flags.h"
#include "base/log.h"
#include "base/service.h"
#include "web/deadlines.h"
#include "web/hub.h"
#include "web/listener.h"
#include "web/routes.h"
#include "web/server.h"
#include "wire/endpoints.h"

enum {
    MOST_PEM_BYTES = 1 << 20,
    ROUND_NS = 250 * 1000 * 1000,
};

struct settings {
    const char *http, *certificate, *key, *run_dir, *pid_file, *url_file, *user;
    bool is_proxied, lists_routes;
};

#define VALUE(member, argument) FLAG_TEXT, offsetof(struct settings, member), argument
#define ON(member) FLAG_ON, offsetof(struct settings, member), NULL

static const struct flag flags[] = {
    {"http", 0, VALUE(http, "[ADDRESS:]PORT"), "Listen there. A bare port is on loopback", NULL},
    {"http-cert", 0, VALUE(certificate, "FILE"), "For TLS: the certificate with its chain, in PEM",
     NULL},
    {"http-key", 0, VALUE(key, "FILE"), "For TLS: the certificate's key", NULL},
    {"http-proxied", 0, ON(is_proxied), "A proxy is in front: allow plain HTTP off loopback", NULL},
    {"run-dir", 0, VALUE(run_dir, "DIR"), "Where berthd or an agent is (" RUN_DIR_DEFAULT ")",
     NULL},
    {"pid-file", 0, VALUE(pid_file, "FILE"), "Write its process id there", NULL},
    {"url-file", 0, VALUE(url_file, "FILE"), "Write its URL there, once it serves", NULL},
    {"user", 0, VALUE(user, "NAME"), "Whom to become, if started as root (nobody)", NULL},
    {"routes", 0, ON(lists_routes), "List the routes, and exit", NULL},
};

static const struct command_line command_line = {
    .synopsis = "--http=[ADDRESS:]PORT [OPTION...]",
    .purpose = "Serves the page, the REST API and the metrics of a Berth cluster.",
    .flags = flags,
    .flag_count = ARRAY_LEN(flags),
};

static const struct speaker speaker = {"berth-web", NULL, &command_line};

/* The sockets are reached from within their directory, whose parents may be closed to that user. */
static int give_up_root(const struct settings *settings, struct error *err)
{
    const char *run_dir = settings->run_dir ? settings->run_dir : client_run_dir();
    if (geteuid() != 0)
        return setenv(RUN_DIR_VARIABLE, run_dir, true);
    const struct passwd *user = getpwnam(settings->user);
    if (!user)
        return fail(err, ERR_INVALID, "there is no user %s: give --user", settings->user);
    if (chdir(run_dir) < 0)
        return fail_errno(err, "cannot enter %s", run_dir);
    if (setgroups(0, NULL) < 0 || setgid(user->pw_gid) < 0 || setuid(user->pw_uid) < 0)
        return fail_errno(err, "cannot become %s", settings->user);
    return setenv(RUN_DIR_VARIABLE, ".", true);
}

static int start(const struct settings *settings, struct error *err)
{
    static struct buf certificate, key, url;
    bool has_tls = settings->certificate;
    if (has_tls != (settings->key != NULL))
        return fail(err, ERR_INVALID, "TLS needs both --http-cert and --http-key");
    if (has_tls && (file_read(settings->certificate, MOST_PEM_BYTES, &certificate, err) < 0 ||
                    file_read(settings->key, MOST_PEM_BYTES, &key, err) < 0))
        return -1;
    if (settings->pid_file && pidfile_claim(settings->pid_file, err) < 0)
        return -1;

    buf_puts(&url, has_tls ? "https://" : "http://");
    int listener = listener_open(settings->http, has_tls || settings->is_proxied, &url, err);
    if (listener < 0)
        return -1;
    const char *url_path = settings->url_file ? settings->url_file : "/dev/null";
    FILE *url_file = fopen(url_path, "we");
    if (!url_file)
        return fail_errno(err, "cannot write %s", url_path);
    /* Plain HTTP comes from this host or from a proxy, where an address tells nobody apart. */
    bool shares_address = !has_tls || settings->is_proxied;
    bool serves = give_up_root(settings, err) == 0 && hub_start(err) == 0 &&
                  server_start(listener, has_tls ? buf_text(&certificate) : NULL, buf_text(&key),
                               shares_address, err) == 0;
    if (serves)
        fprintf(url_file, "%s\n", buf_text(&url));
    if (fclose(url_file) != 0 && serves)
        return fail_errno(err, "cannot write %s", url_path);
    if (serves)
        log_info("serving %s", buf_text(&url));
    return serves ? 0 : -1;
}

int main(int argc, char **argv)
{
    struct settings settings = {.user = "nobody"};
    flags_parse_or_exit(&speaker, argc, argv, &settings);
    if (settings.lists_routes) {
        routes_print();
        return EXIT_SUCCESS;
    }
    if (!settings.http) {
        fputs("berth-web: error: give --http: see 'berth-web --help'\n", stderr);
        return 2;
    }
    descriptors_prepare();
    mallopt(M_ARENA_MAX, 2); /* or each thread that reads the whole queue keeps room for it */
    umask(022);
    signal(SIGPIPE, SIG_IGN);
    sigset_t stoppers;
    sigemptyset(&stoppers);
    sigaddset(&stoppers, SIGTERM);
    sigaddset(&stoppers, SIGINT);
    sigprocmask(SIG_BLOCK, &stoppers, NULL);

    struct error err;
    if (start(&settings, &err) < 0) {
        log_error("%s", err.message);
        return EXIT_FAILURE;
    }
    service_announce_ready();
    while (sigtimedwait(&stoppers, NULL, &(struct timespec){.tv_nsec = ROUND_NS}) < 0)
        deadlines_enforce();
    /* It holds nothing that must be saved, and its threads may be waiting for the controller. */
    log_info("stopping");
    _exit(EXIT_SUCCESS);
}
