/* Finding a family of processes through /proc. A signal goes to parents before their children, and
 * never to a stranger that has taken over a process id. */
#pragma once

#include <sys/types.h>

#include "base/vec.h"

typedef VEC(pid_t) pid_vec;

/* Appends every process of the host. */
void processes_list(pid_vec *pids);
/* Reads a /proc/PID/stat, as openat() finds it. Field N, as proc(5) numbers them, goes to
 * `fields[N]`, from the fourth up to `count`. */
bool processes_read_stat(int directory, const char *path, uint64_t *fields, int count);

/* Signals every descendant of this process. */
void processes_signal_descendants(int signal);

/* Kills each process that was started with `mark` (NAME=value) in its environment, and their
 * descendants. Returns how many were alive. */
size_t processes_kill_marked(const char *mark);

/* In a child: nothing that its parent ignores or blocks is passed on. */
void processes_reset_signals(void);
