/* Removing the cgroups and the scratch space of jobs that have left. Either may take long, so it is
 * done on a thread of its own, a slice of each job at a time. The loop never hears back from it. */
#pragma once

#include <uv.h>

#include "base/error.h"
#include "model/containment.pb-c.h"

struct chore {
    const Premises *premises;
    uint32_t job, attempt;
};

typedef VEC(struct chore) chore_vec;

struct janitor {
    uv_thread_t thread;
    uv_mutex_t lock; /* for `waiting` */
    uv_cond_t called;
    chore_vec waiting;
};

int janitor_start(struct janitor *janitor, struct error *err);
/* The premises must never change or be freed. */
void janitor_assign(struct janitor *janitor, struct chore chore);
/* Gives the chores that the thread has not yet taken one slice, on this one. */
void janitor_hurry(struct janitor *janitor);

enum chore_state {
    CHORE_DONE,
    CHORE_GOES_ON,
    CHORE_WAITS, /* for processes to die */
};

/* One slice, on this thread. */
enum chore_state chore_advance(const struct chore *chore);
