/* Blocking calls to a berth-filter, which is started at the first, and again after it has failed.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/times.h"
#include "model/message.h"
#include "wire/filter.pb-c.h"

/* Zeroed has not been started. The process ends with the thread that started it. */
struct filter_process {
    pid_t pid;
    int fd;
};

/* If the process dies, or takes longer than `limit`, that is the answer's `failure`. */
NEVER_NULL FilterAnswer *filter_process_ask(struct filter_process *process,
                                            const FilterQuestion *question, seconds limit,
                                            struct arena *arena);
/* Kills it, and whatever it started. */
void filter_process_stop(struct filter_process *process);
