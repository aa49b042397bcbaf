#include "shepherd/user.h"

#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/file.h"

enum {
    LOGIN_PATIENCE_MS = 30000,
    LOGIN_MOST_BYTES = 2 << 20,
    REPORT_FD = 9, /* in the login shell */
};

static void find_groups(struct identity *user, struct arena *arena)
{
    const struct passwd *entry = getpwuid(user->uid);
    user->groups = &user->gid;
    user->group_count = 1;
    if (!entry)
        return;
    const char *name = arena_strdup(arena, entry->pw_name);
    int count = 64;
    do
        user->groups = ARENA_ARRAY(arena, gid_t, (size_t)count);
    while (getgrouplist(name, user->gid, user->groups, &count) < 0);
    user->group_count = (size_t)count;
}

int user_find(struct identity *user, const JobRecord *job, struct arena *arena, struct error *err)
{
    uid_t own = geteuid();
    *user = (struct identity){.uid = job->uid, .gid = job->gid};
    /* To setresuid() and setresgid(), -1 means "stay as you are". */
    if (user->uid == (uid_t)-1 || user->gid == (gid_t)-1)
        return fail(err, ERR_DENIED, "no user or group has the id %u", (uid_t)-1);
    if (own != 0 && own != job->uid)
        return fail(err, ERR_DENIED,
                    "this node's agent runs as user %u and not as root, so it cannot run the jobs "
                    "of %s",
                    own, job->user);
    user->is_other = own == 0 && (job->uid != 0 || job->gid != getegid());
    if (user->is_other)
        find_groups(user, arena);
    return 0;
}

int user_become(const struct identity *user, struct error *err)
{
    if (user->is_other && (setgroups(user->group_count, user->groups) < 0 ||
                           setresgid(user->gid, user->gid, user->gid) < 0 ||
                           setresuid(user->uid, user->uid, user->uid) < 0))
        return fail_errno(err, "cannot become user %u", user->uid);
    return 0;
}

/* Profiles print what they like, so the variables come back on a descriptor of their own. */
static _Noreturn void run_login_shell(const char *shell, const char *home, char **variables, int fd)
{
    standard_streams_silence();
    dup2(fd, REPORT_FD);
    fcntl(REPORT_FD, F_SETFD, 0);
    setpgid(0, 0);

    const char *base = strrchr(shell, '/');
    char *argv[] = {xasprintf("-%s", base ? base + 1 : shell), "-c",
                    xasprintf("exec /usr/bin/env -0 > /dev/fd/%d", REPORT_FD), NULL};
    if (chdir(home) == 0 || chdir("/") == 0)
        execve(shell, argv, variables);
    _exit(1);
}

static bool ends_well(pid_t pid)
{
    int status = -1;
    int64_t deadline = clock_steady_ms() + LOGIN_PATIENCE_MS;
    for (int pause = 1; waitpid(pid, &status, WNOHANG) == 0; pause = MIN(2 * pause, 50)) {
        if (clock_steady_ms() > deadline)
            kill(-pid, SIGKILL);
        poll(NULL, 0, pause);
    }
    return status == 0;
}

void user_login_environment(const struct identity *user, struct buf *out)
{
    const struct passwd *entry = getpwuid(user->uid);
    const char *home = entry ? entry->pw_dir : "/";
    const char *shell = entry && *entry->pw_shell ? entry->pw_shell : "/bin/sh";
    struct arena arena = {0};
    char *basics[] = {
        "PATH=/usr/local/bin:/usr/bin:/bin",
        arena_printf(&arena, "HOME=%s", home),
        arena_printf(&arena, "SHELL=%s", shell),
        entry ? arena_printf(&arena, "USER=%s", entry->pw_name) : NULL,
        entry ? arena_printf(&arena, "LOGNAME=%s", entry->pw_name) : NULL,
        NULL,
    };

    struct error ignored;
    int fd = memfd_create("login", MFD_CLOEXEC);
    pid_t pid = fd >= 0 ? fork() : -1;
    if (pid == 0)
        run_login_shell(shell, home, basics, fd);
    if (pid > 0 && ends_well(pid))
        file_read_fd(fd, "the login environment", LOGIN_MOST_BYTES, out, &ignored);
    if (fd >= 0)
        close(fd);

    /* These stand in if the shell gave nothing, as nologin does. */
    buf_putc(out, '\0');
    for (char **variable = basics; *variable; variable++)
        buf_add(out, *variable, strlen(*variable) + 1);
    arena_free(&arena);
}
