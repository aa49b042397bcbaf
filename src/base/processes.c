#include "base/processes.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

enum {
    FIELD_PARENT = 4, /* of /proc/PID/stat, as proc(5) numbers them */
    FIELD_START_TIME = 22,
    ENVIRONMENT_MOST_BYTES = 16 << 20,
};

struct process {
    pid_t pid, parent;
    uint64_t start_time;
    bool chosen;
};

typedef VEC(struct process) process_vec;

void processes_list(pid_vec *pids)
{
    DIR *proc = opendir("/proc");
    if (!proc)
        return;
    uint64_t pid;
    for (const struct dirent *entry; (entry = readdir(proc));)
        if (text_to_number(entry->d_name, INT32_MAX, &pid))
            vec_push(pids, (pid_t)pid);
    closedir(proc);
}

bool processes_read_stat(int directory, const char *path, uint64_t *fields, int count)
{
    char text[1024];
    int fd = openat(directory, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t length = read(fd, text, sizeof text - 1);
    close(fd);
    text[MAX(length, 0)] = '\0';

    /* The second field is the command's name, in brackets, and may hold anything. */
    const char *at = strrchr(text, ')');
    for (int field = 3; field < count && at && (at = strchr(at + 1, ' ')); field++)
        fields[field] = strtoull(at, NULL, 10);
    return at != NULL;
}

static bool read_status(int directory, const char *path, struct process *process)
{
    uint64_t fields[FIELD_START_TIME + 1] = {0};
    if (!processes_read_stat(directory, path, fields, ARRAY_LEN(fields)))
        return false;
    process->parent = (pid_t)fields[FIELD_PARENT];
    process->start_time = fields[FIELD_START_TIME];
    return true;
}

static process_vec list_all(void)
{
    process_vec all = {0};
    pid_vec pids = {0};
    processes_list(&pids);
    vec_each (pid, &pids) {
        char path[32];
        struct process process = {.pid = *pid};
        snprintf(path, sizeof path, "/proc/%d/stat", *pid);
        if (read_status(AT_FDCWD, path, &process))
            vec_push(&all, process);
    }
    vec_free(&pids);
    return all;
}

/* The open directory pins the process, so the one that is checked is the one that is signalled. */
static void send_signal(const struct process *process, int signal)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", process->pid);
    int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return;
    struct process now;
    if (read_status(directory, "stat", &now) && now.start_time == process->start_time &&
        syscall(SYS_pidfd_send_signal, directory, signal, NULL, 0) < 0 && errno != ESRCH)
        kill(process->pid, signal);
    close(directory);
}

/* Appends to `family` the descendants of its members, breadth first. */
static void add_descendants(process_vec *family, process_vec *all)
{
    for (size_t i = 0; i < family->count; i++)
        vec_each (process, all)
            if (!process->chosen && process->parent == family->at[i].pid) {
                process->chosen = true;
                vec_push(family, *process);
            }
}

void processes_signal_descendants(int signal)
{
    process_vec all = list_all(), family = {0};
    vec_push(&family, (struct process){.pid = getpid()});
    add_descendants(&family, &all);
    for (size_t i = 1; i < family.count; i++)
        send_signal(&family.at[i], signal);
    vec_free(&family);
    vec_free(&all);
}

static bool has_mark(pid_t pid, const char *mark, struct buf *environment)
{
    char path[32];
    struct error ignored;
    snprintf(path, sizeof path, "/proc/%d/environ", pid);
    buf_clear(environment);
    return file_read(path, ENVIRONMENT_MOST_BYTES, environment, &ignored) == 0 &&
           memmem(environment->data, environment->length, mark, strlen(mark) + 1);
}

size_t processes_kill_marked(const char *mark)
{
    process_vec all = list_all(), family = {0};
    struct buf environment = {0};
    vec_each (process, &all)
        if (process->pid != getpid() && has_mark(process->pid, mark, &environment)) {
            process->chosen = true;
            vec_push(&family, *process);
        }
    add_descendants(&family, &all);
    vec_each (process, &family)
        send_signal(process, SIGKILL);

    size_t count = family.count;
    buf_free(&environment);
    vec_free(&family);
    vec_free(&all);
    return count;
}

void processes_reset_signals(void)
{
    /* By the bare call: posix_spawn() ignores two signals that sigaction() refuses to touch. */
    static const struct sigaction by_default;
    for (int number = 1; number < NSIG; number++)
        syscall(SYS_rt_sigaction, number, &by_default, NULL, NSIG / 8);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}
