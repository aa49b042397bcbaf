/* A stand-in for a busy machine, loaded into every process by `make test-jittered`. It pauses at
 * random where losing the CPU is most likely to matter, so that a rare race becomes a common one.
 *
 * JITTER_MS is the longest pause, and one call in JITTER_ODDS has one. */
#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

enum {
    MILLISECOND = 1000 * 1000,
    SECOND = 1000 * MILLISECOND,
    FREE_PAUSES = 5, /* after which a thread must work between them, or long tests never end */
    WORK_PER_PAUSE = 5,
};

static uint64_t longest_ms = 40, odds = 12;
static _Thread_local uint64_t pauses, working_until;

static void read_setting(const char *name, uint64_t *value)
{
    const char *text = getenv(name);
    uint64_t number = text ? strtoull(text, NULL, 10) : 0;
    if (number)
        *value = number;
}

__attribute__((constructor)) static void read_settings(void)
{
    read_setting("JITTER_MS", &longest_ms);
    read_setting("JITTER_ODDS", &odds);
}

/* Safe in a signal handler and after vfork(), as its callers are. */
static void maybe_pause(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    uint64_t now = (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
    uint64_t dice = now * UINT64_C(0x9e3779b97f4a7c15) >> 16;
    if (dice % odds || now < working_until)
        return;

    uint64_t length = dice / odds % (longest_ms * MILLISECOND);
    if (++pauses > FREE_PAUSES)
        working_until = now + WORK_PER_PAUSE * length;
    int saved = errno;
    time = (struct timespec){(time_t)(length / SECOND), (long)(length % SECOND)};
    syscall(SYS_nanosleep, &time, NULL);
    errno = saved;
}

/* Another library's constructor may call the function before ours has run. */
#define FIND_REAL(name)                                                                            \
    static __typeof__(name) *real_##name;                                                          \
    __attribute__((constructor)) static void find_##name(void)                                     \
    {                                                                                              \
        real_##name = dlsym(RTLD_NEXT, #name);                                                     \
    }

#define PAUSE_AFTER(type, name, parameters, ...)                                                   \
    FIND_REAL(name)                                                                                \
    type name parameters                                                                           \
    {                                                                                              \
        if (!real_##name)                                                                          \
            find_##name();                                                                         \
        type result = real_##name(__VA_ARGS__);                                                    \
        maybe_pause();                                                                             \
        return result;                                                                             \
    }

/* clang-format off */
PAUSE_AFTER(ssize_t, write, (int fd, const void *data, size_t length), fd, data, length)
PAUSE_AFTER(ssize_t, writev, (int fd, const struct iovec *parts, int count), fd, parts, count)
PAUSE_AFTER(ssize_t, send, (int fd, const void *data, size_t n, int flags), fd, data, n, flags)
PAUSE_AFTER(ssize_t, sendmsg, (int fd, const struct msghdr *message, int flags), fd, message, flags)
PAUSE_AFTER(int, poll, (struct pollfd *fds, nfds_t count, int ms), fds, count, ms)
PAUSE_AFTER(int, epoll_wait, (int fd, struct epoll_event *events, int n, int ms), fd, events, n, ms)
PAUSE_AFTER(int, kill, (pid_t pid, int number), pid, number)
PAUSE_AFTER(int, fdatasync, (int fd), fd)
PAUSE_AFTER(int, rename, (const char *from, const char *to), from, to)
PAUSE_AFTER(int, listen, (int fd, int backlog), fd, backlog)
PAUSE_AFTER(pid_t, fork, (void))
PAUSE_AFTER(pid_t, setsid, (void))
FIND_REAL(execve)
/* clang-format on */

int execve(const char *path, char *const arguments[], char *const environment[])
{
    maybe_pause();
    return real_execve(path, arguments, environment);
}
