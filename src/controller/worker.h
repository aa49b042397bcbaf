/* A thread that does one task at a time for a loop, in order. Unlike libuv's shared pool, it is
 * never held up by other kinds of work. */
#pragma once

#include <uv.h>

#include "base/list.h"

struct task {
    void (*work)(struct task *task); /* on the thread */
    void (*done)(struct task *task); /* then on the loop */
    struct link link;
};

struct worker {
    uv_thread_t thread;
    uv_mutex_t mutex;
    uv_cond_t wanted;
    uv_async_t finished;
    struct list waiting, done;
    bool stopping;
};

void worker_start(struct worker *worker, uv_loop_t *loop);
void worker_add(struct worker *worker, struct task *task);
/* Finishes every task first. */
void worker_stop(struct worker *worker);
