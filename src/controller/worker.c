#include "controller/worker.h"

static struct task *take(struct list *list)
{
    struct task *task = LIST_FIRST_ITEM(list, struct task, link);
    if (task)
        link_remove(&task->link);
    return task;
}

static void run(void *argument)
{
    struct worker *worker = argument;
    uv_mutex_lock(&worker->mutex);
    for (;;) {
        struct task *task = take(&worker->waiting);
        if (!task && worker->stopping)
            break;
        if (!task) {
            uv_cond_wait(&worker->wanted, &worker->mutex);
            continue;
        }
        uv_mutex_unlock(&worker->mutex);
        task->work(task);
        uv_mutex_lock(&worker->mutex);
        list_append(&worker->done, &task->link);
        uv_mutex_unlock(&worker->mutex);
        uv_async_send(&worker->finished);
        uv_mutex_lock(&worker->mutex);
    }
    uv_mutex_unlock(&worker->mutex);
}

static void on_finished(uv_async_t *handle)
{
    struct worker *worker = CONTAINER_OF(handle, struct worker, finished);
    for (;;) {
        uv_mutex_lock(&worker->mutex);
        struct task *task = take(&worker->done);
        uv_mutex_unlock(&worker->mutex);
        if (!task)
            return;
        task->done(task);
    }
}

void worker_start(struct worker *worker, uv_loop_t *loop)
{
    if (uv_mutex_init(&worker->mutex) || uv_cond_init(&worker->wanted) ||
        uv_async_init(loop, &worker->finished, on_finished) ||
        uv_thread_create(&worker->thread, run, worker))
        abort();
}

void worker_add(struct worker *worker, struct task *task)
{
    uv_mutex_lock(&worker->mutex);
    list_append(&worker->waiting, &task->link);
    uv_mutex_unlock(&worker->mutex);
    uv_cond_signal(&worker->wanted);
}

void worker_stop(struct worker *worker)
{
    uv_mutex_lock(&worker->mutex);
    worker->stopping = true;
    uv_mutex_unlock(&worker->mutex);
    uv_cond_signal(&worker->wanted);
    uv_thread_join(&worker->thread);
    on_finished(&worker->finished);
    uv_close((uv_handle_t *)&worker->finished, NULL);
}
