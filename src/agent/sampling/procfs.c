#include "agent/sampling/procfs.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"

enum {
    MOST_IO_BYTES = 4096
};

/* Of /proc/PID/stat, as proc(5) numbers them. */
enum {
    FIELD_PARENT = 4,
    FIELD_MAJOR_FAULTS = 12,
    FIELD_REAPED_MAJOR_FAULTS,
    FIELD_USER,
    FIELD_SYSTEM,
    FIELD_REAPED_USER,
    FIELD_REAPED_SYSTEM,
    FIELD_VIRTUAL_BYTES = 23,
    FIELD_RESIDENT_PAGES,
    FIELDS,
};

bool procfs_read(pid_t pid, struct process_use *process)
{
    char path[32];
    uint64_t field[FIELDS] = {0};
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    if (!processes_read_stat(AT_FDCWD, path, field, FIELDS))
        return false;

    uint64_t tick_us = 1000000 / (uint64_t)sysconf(_SC_CLK_TCK);
    *process = (struct process_use){
        .pid = pid,
        .parent = (pid_t)field[FIELD_PARENT],
        .user_us = (field[FIELD_USER] + field[FIELD_REAPED_USER]) * tick_us,
        .system_us = (field[FIELD_SYSTEM] + field[FIELD_REAPED_SYSTEM]) * tick_us,
        .reaped_user_us = field[FIELD_REAPED_USER] * tick_us,
        .reaped_system_us = field[FIELD_REAPED_SYSTEM] * tick_us,
        .resident_bytes = field[FIELD_RESIDENT_PAGES] * (uint64_t)getpagesize(),
        .virtual_bytes = field[FIELD_VIRTUAL_BYTES],
        .major_faults = field[FIELD_MAJOR_FAULTS] + field[FIELD_REAPED_MAJOR_FAULTS],
    };
    return true;
}

static int compare_parents(const void *left, const void *right)
{
    const struct process_use *a = left, *b = right;
    return a->parent != b->parent ? COMPARE(a->parent, b->parent) : COMPARE(a->pid, b->pid);
}

process_table procfs_read_all(const pid_vec *pids)
{
    process_table table = {0};
    struct process_use process;
    vec_reserve(&table, pids->count);
    vec_each (pid, pids)
        if (procfs_read(*pid, &process))
            vec_push(&table, process);
    vec_sort(&table, compare_parents);
    return table;
}

const struct process_use *procfs_children(const process_table *table, pid_t parent, size_t *count)
{
    size_t first = 0;
    for (size_t end = table->count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (table->at[middle].parent < parent)
            first = middle + 1;
        else
            end = middle;
    }
    *count = 0;
    while (first + *count < table->count && table->at[first + *count].parent == parent)
        ++*count;
    return table->at + first;
}

uint64_t procfs_value(const char *text, const char *key)
{
    const char *at = strstr(text, key);
    return at ? strtoull(at + strlen(key), NULL, 10) : 0;
}

static void add_traffic(struct process_use *sum, pid_t pid)
{
    char path[32];
    struct buf text = {0};
    struct error ignored;
    snprintf(path, sizeof path, "/proc/%d/io", pid);
    file_read(path, MOST_IO_BYTES, &text, &ignored);
    sum->read_bytes += procfs_value(buf_text(&text), "\nread_bytes:");
    sum->written_bytes += procfs_value(buf_text(&text), "\nwrite_bytes:");
    buf_free(&text);
}

/* Each is read again, after its parent. One that is reaped meanwhile is then missed for once, and
 * never counted twice. */
static void add_process(struct process_use *sum, pid_t pid)
{
    struct process_use process;
    if (!procfs_read(pid, &process))
        return;
    sum->user_us += process.user_us;
    sum->system_us += process.system_us;
    sum->resident_bytes += process.resident_bytes;
    sum->virtual_bytes += process.virtual_bytes;
    sum->major_faults += process.major_faults;
    add_traffic(sum, pid);
}

struct process_use procfs_family(const process_table *table, pid_t head, pid_vec *pids)
{
    struct process_use sum = {.pid = head};
    size_t next = pids->count;
    add_process(&sum, head);
    vec_push(pids, head);
    /* Ids that were reused during the scan could make a circle, which the bound ends. */
    for (; next < pids->count && pids->count <= table->count; next++) {
        size_t count;
        const struct process_use *children = procfs_children(table, pids->at[next], &count);
        for (size_t i = 0; i < count; i++) {
            add_process(&sum, children[i].pid);
            vec_push(pids, children[i].pid);
        }
    }
    return sum;
}
