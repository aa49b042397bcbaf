#include "agent/janitor.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "agent/demolish.h"
#include "base/clock.h"
#include "base/descriptors.h"
#include "base/log.h"
#include "cgroup/step.h"

enum {
    SLICE_MS = 200,
    GATHER_MS = 10, /* so that many short jobs wake the thread once */
    RETRY_MS = 200,
};

/* The processes go first, or they could fill the directory for ever. */
enum chore_state chore_advance(const struct chore *chore)
{
    const Premises *premises = chore->premises;
    if (!cgroup_job_remove(premises->cgroups, chore->job, chore->attempt))
        return CHORE_WAITS;

    char name[24];
    snprintf(name, sizeof name, "%u.%u", chore->job, chore->attempt);
    enum chore_state state = CHORE_DONE;
    for (size_t i = 0; i < premises->n_scratch; i++) {
        struct error err;
        int root = private_directory_open(premises->scratch[i], &err);
        if (root < 0 && err.code != ERR_NOT_FOUND)
            log_warning("cannot clear up after job %u: %s", chore->job, err.message);
        if (root < 0)
            continue;
        enum demolition outcome = demolish(root, name, clock_steady_ms() + SLICE_MS);
        if (outcome == DEMOLITION_GOES_ON)
            state = CHORE_GOES_ON;
        else if (outcome == DEMOLITION_STUCK)
            log_warning("cannot remove all of %s/%s: %s", premises->scratch[i], name,
                        strerror(errno));
        close(root);
        if (i > 0)
            rmdir(premises->scratch[i]); /* a former root goes with its last job */
    }
    for (size_t i = 0; premises->cgroups && i < premises->cgroups->n_roots; i++)
        if (premises->cgroups->roots[i]->is_former)
            rmdir(premises->cgroups->roots[i]->path);
    return state;
}

static void take_chores(struct janitor *janitor, chore_vec *in_hand, bool may_sleep)
{
    uv_mutex_lock(&janitor->lock);
    while (may_sleep && !janitor->waiting.count)
        uv_cond_wait(&janitor->called, &janitor->lock);
    vec_each (chore, &janitor->waiting)
        vec_push(in_hand, *chore);
    janitor->waiting.count = 0;
    uv_mutex_unlock(&janitor->lock);
}

/* Drops the chores that are done, and returns how long to pause before the next round. */
static int do_round(chore_vec *in_hand)
{
    size_t left = 0;
    bool can_go_on = false;
    vec_each (chore, in_hand) {
        enum chore_state state = chore_advance(chore);
        can_go_on |= state == CHORE_GOES_ON;
        if (state != CHORE_DONE)
            in_hand->at[left++] = *chore;
    }
    in_hand->count = left;
    return can_go_on ? 0 : left ? RETRY_MS : GATHER_MS;
}

static void work(void *janitor)
{
    chore_vec in_hand = {0};
    for (;;) {
        take_chores(janitor, &in_hand, !in_hand.count);
        poll(NULL, 0, do_round(&in_hand));
    }
}

int janitor_start(struct janitor *janitor, struct error *err)
{
    if (uv_mutex_init(&janitor->lock) < 0 || uv_cond_init(&janitor->called) < 0 ||
        uv_thread_create(&janitor->thread, work, janitor) < 0)
        return fail(err, ERR_SYSTEM, "cannot start a thread to clear up after jobs");
    return 0;
}

void janitor_assign(struct janitor *janitor, struct chore chore)
{
    uv_mutex_lock(&janitor->lock);
    vec_push(&janitor->waiting, chore);
    uv_mutex_unlock(&janitor->lock);
    uv_cond_signal(&janitor->called);
}

void janitor_hurry(struct janitor *janitor)
{
    chore_vec in_hand = {0};
    take_chores(janitor, &in_hand, false);
    do_round(&in_hand);
    vec_free(&in_hand);
}
