#include "admin/daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/unix_socket.h"
#include "client/client.h"
#include "wire/endpoints.h"

enum {
    LOG_LINES_SHOWN = 3,
    STOP_PATIENCE_MS = 30000,
    KILL_PATIENCE_MS = 10000,
    PAUSE_MS = 5,
};

static const char *file_in(const struct home *home, const char *format, const char *name)
{
    return path_join(home->path, arena_printf(&memory, format, name));
}

struct daemon daemon_of_controller(const struct home *home)
{
    return (struct daemon){
        .title = "the controller",
        .pid_file = path_join(home->path, "run/controller.pid"),
        .log_file = path_join(home->path, "log/controller.log"),
        .key_file = path_join(home->path, "keys/master.key"),
        .run_dir = path_join(home->path, "run"),
        .socket = CONTROLLER_SOCKET,
    };
}

struct daemon daemon_of_agent(const struct home *home, const char *host)
{
    const char *stem = text_equal(host, "controller") ? "controller@node" : host;
    struct daemon agent = {
        .title = arena_printf(&memory, "the agent of %s", host),
        .host = arena_strdup(&memory, host),
        .pid_file = file_in(home, "run/%s.pid", stem),
        .log_file = file_in(home, "log/%s.log", stem),
        .key_file = file_in(home, "keys/host-%s.key", host),
        .run_dir = file_in(home, "nodes/%s/run", host),
        .spool_dir = file_in(home, "nodes/%s/spool", host),
        .socket = AGENT_SOCKET,
    };
    if (text_equal(host, LOGIN_HOST)) {
        agent.title = "the login agent";
        agent.pid_file = path_join(home->path, "login/agent.pid");
        agent.run_dir = path_join(home->path, "run");
        agent.spool_dir = path_join(home->path, "login/spool");
    }
    return agent;
}

/* ---- Starting ---- */

/* Returns an errno. */
static int spawn_detached(pid_t *child, const char *path, const char *const *argv, int log)
{
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, log, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    posix_spawn_file_actions_addchdir_np(&actions, "/");

    int cause = posix_spawn(child, path, &actions, &attributes, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return cause;
}

int daemon_spawn(struct daemon *daemon, const char *const *argv, struct error *err)
{
    const char *path = path_join(program_directory(), argv[0]);
    int log = open(daemon->log_file, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (log < 0)
        return fail_errno(err, "cannot open %s", daemon->log_file);
    daemon->log_start = lseek(log, 0, SEEK_END);
    signal(SIGCHLD, SIG_DFL); /* if it was inherited as ignored, no exit status would be kept */
    int cause = spawn_detached(&daemon->child, path, argv, log);
    close(log);
    if (!cause)
        return 0;
    daemon->child = 0;
    return fail(err, ERR_SYSTEM, "cannot run %s: %s", path, strerror(cause));
}

void daemon_show_log(const struct daemon *daemon)
{
    struct buf text = {0};
    struct error ignored;
    int fd = open(daemon->log_file, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    off_t last_page = lseek(fd, 0, SEEK_END) - 4096;
    lseek(fd, MAX(daemon->log_start, last_page), SEEK_SET);
    file_read_fd(fd, daemon->log_file, 1 << 20, &text, &ignored);
    close(fd);

    string_vec lines = {0};
    text_split(&memory, buf_text(&text), "\n", &lines);
    for (size_t i = lines.count - MIN(lines.count, (size_t)LOG_LINES_SHOWN); i < lines.count; i++)
        say(daemon->title, "%s", lines.at[i]);
    vec_free(&lines);
    buf_free(&text);
}

static int report_exit(struct daemon *daemon, int status, struct error *err)
{
    daemon_show_log(daemon);
    if (WIFSIGNALED(status))
        return fail(err, ERR_SYSTEM, "%s died of signal %d: see %s", daemon->title,
                    WTERMSIG(status), daemon->log_file);
    return fail(err, ERR_SYSTEM, "%s exited with status %d: see %s", daemon->title,
                WEXITSTATUS(status), daemon->log_file);
}

int daemon_check_alive(struct daemon *daemon, struct error *err)
{
    int status;
    if (!daemon->child || waitpid(daemon->child, &status, WNOHANG) <= 0)
        return 0;
    daemon->child = 0;
    return report_exit(daemon, status, err);
}

int daemon_wait_success(struct daemon *daemon, struct error *err)
{
    int status;
    if (waitpid(daemon->child, &status, 0) < 0)
        return fail_errno(err, "cannot wait for %s", daemon->title);
    daemon->child = 0;
    return status ? report_exit(daemon, status, err) : 0;
}

Reply *daemon_ask(const struct daemon *daemon, Request *request, int timeout_ms,
                  struct arena *arena, struct error *err)
{
    struct client client;
    client_init(&client);
    client.fd = unix_connect(daemon->run_dir, daemon->socket);
    if (client.fd < 0) {
        error_set_errno(err, "cannot connect to %s/%s", daemon->run_dir, daemon->socket);
        return NULL;
    }
    Reply *reply = client_send(&client, request, arena, err) == 0
                       ? client_receive(&client, timeout_ms, arena, err)
                       : NULL;
    client_close(&client);
    return reply;
}

/* ---- Stopping ---- */

/* A lock goes a moment before its process does. */
static void await_last_moment(pid_t pid)
{
    int fd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (fd >= 0) {
        poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 1000);
        close(fd);
    }
}

static bool await_exit(const struct daemon *daemon, pid_t pid, int64_t deadline)
{
    while (daemon->child ? waitpid(pid, NULL, WNOHANG) == 0
                         : pidfile_holder(daemon->pid_file) == pid) {
        if (clock_steady_ms() >= deadline)
            return false;
        poll(NULL, 0, PAUSE_MS);
    }
    if (!daemon->child)
        await_last_moment(pid);
    return true;
}

/* Commands wait for a daemon whose socket remains, as they should after a crash but not now. */
static void remove_traces(const struct daemon *daemon)
{
    if (pidfile_holder(daemon->pid_file))
        return;
    unlink(daemon->pid_file);
    unlink(path_join(daemon->run_dir, daemon->socket));
    if (daemon->host)
        unlink(path_join(daemon->run_dir, STEP_SOCKET));
}

int daemons_stop(const daemon_vec *daemons, struct error *err)
{
    int result = 0;
    pid_t *pids = ARENA_ARRAY(&memory, pid_t, daemons->count);
    for (size_t i = 0; i < daemons->count; i++) {
        const struct daemon *daemon = &daemons->at[i];
        pids[i] = daemon->child ? daemon->child : pidfile_holder(daemon->pid_file);
        if (pids[i] > 0 && (kill(pids[i], SIGTERM) < 0 || kill(pids[i], SIGCONT) < 0) &&
            errno != ESRCH) {
            result = fail_errno(err, "cannot stop %s, process %d", daemon->title, (int)pids[i]);
            pids[i] = 0;
        }
    }

    int64_t deadline = clock_steady_ms() + STOP_PATIENCE_MS;
    for (size_t i = 0; i < daemons->count; i++) {
        const struct daemon *daemon = &daemons->at[i];
        if (pids[i] > 0 && !await_exit(daemon, pids[i], deadline)) {
            say("warning", "%s did not stop when asked, and is being killed", daemon->title);
            kill(pids[i], SIGKILL);
            if (!await_exit(daemon, pids[i], clock_steady_ms() + KILL_PATIENCE_MS))
                result = fail(err, ERR_SYSTEM, "%s, process %d, will not die", daemon->title,
                              (int)pids[i]);
        }
        remove_traces(daemon);
    }
    return result;
}
