/* What /proc says that processes have used. */
#pragma once

#include "base/processes.h"

/* Times, faults and bytes take in the children that a process has waited for. */
struct process_use {
    pid_t pid, parent;
    uint64_t user_us, system_us;
    uint64_t reaped_user_us, reaped_system_us; /* those children's alone */
    uint64_t resident_bytes, virtual_bytes, major_faults;
    uint64_t read_bytes, written_bytes; /* only in the sum of a family */
};

typedef VEC(struct process_use) process_table;

/* Of those of the processes that are still there. For vec_free(). */
process_table procfs_read_all(const pid_vec *pids);
bool procfs_read(pid_t pid, struct process_use *process);

/* The first of the process's children, which lie together; and in `count` how many they are. */
const struct process_use *procfs_children(const process_table *table, pid_t parent, size_t *count);
/* The sum of a process and its descendants, whose ids are appended to `pids`. */
struct process_use procfs_family(const process_table *table, pid_t head, pid_vec *pids);

/* The number after `key` in the text of one of the kernel's files, or 0. */
uint64_t procfs_value(const char *text, const char *key);
