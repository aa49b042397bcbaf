/* Fetching the leader's database, history and all, when the log does not reach back far enough. The
 * keeper's thread writes each part, and then takes the whole in at one commit. */
#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "controller/standby/state.h"

enum {
    RETRY_MS = 30000 /* each attempt has the leader copy its whole database */
};

struct delivery {
    struct task task;
    struct standby *standby;
    uint64_t offset, size;
    struct buf data;
    struct error err;
};

static bool ask(struct standby *standby, uint64_t offset)
{
    Report report = REPORT__INIT;
    report.body_case = REPORT__BODY_READ_DATABASE;
    report.read_database = standby->fetch.offset = offset;
    return standby->fetch.is_asked = relay_send(standby, &report);
}

/* A new attempt ends a link's failure. Any other lasts until one has succeeded. */
void fetch_start(struct standby *standby)
{
    struct fetch *fetch = &standby->fetch;
    if (!fetch->is_asked && !fetch->is_writing && clock_steady_ms() >= fetch->not_before_ms &&
        ask(standby, 0) && fetch->failure.code == ERR_UNREACHABLE)
        fetch->failure.code = ERR_NONE;
}

void fetch_abandon(struct standby *standby, const char *why)
{
    struct fetch *fetch = &standby->fetch;
    fetch->is_asked = false;
    if (why && !fetch->failure.code)
        error_set(&fetch->failure, ERR_UNREACHABLE,
                  "it has no link to the leader, to copy its database: %s", why);
}

static void give_up(struct fetch *fetch, const char *why)
{
    error_set(&fetch->failure, ERR_STORAGE, "the leader's database could not be copied: %s", why);
    fetch->is_asked = false;
    fetch->not_before_ms = clock_steady_ms() + RETRY_MS;
}

static int append(const char *path, const struct delivery *delivery, struct error *err)
{
    int fd =
        open(path, O_WRONLY | O_CLOEXEC | (delivery->offset ? O_APPEND : O_CREAT | O_TRUNC), 0600);
    int result = 0;
    if (fd < 0 || write_all(fd, delivery->data.data, delivery->data.length) < 0)
        result = fail_errno(err, "cannot write %s", path);
    if (fd >= 0)
        close(fd);
    return result;
}

static bool is_last(const struct delivery *delivery)
{
    return delivery->offset + delivery->data.length >= delivery->size;
}

static void delivery_work(struct task *task)
{
    struct delivery *delivery = CONTAINER_OF(task, struct delivery, task);
    struct controller *controller = delivery->standby->controller;
    char *path = copy_path(controller->database, 0);
    if (append(path, delivery, &delivery->err) == 0 && is_last(delivery))
        store_replace(controller->store, path, &delivery->err);
    if (delivery->err.code || is_last(delivery))
        unlink(path);
    free(path);
}

static void delivery_done(struct task *task)
{
    struct delivery *delivery = CONTAINER_OF(task, struct delivery, task);
    struct fetch *fetch = &delivery->standby->fetch;
    fetch->is_writing = false;
    if (delivery->err.code) {
        give_up(fetch, delivery->err.message);
    } else if (is_last(delivery)) {
        log_info("copied the leader's database, of %ju KiB", (uintmax_t)(delivery->size >> 10));
        fetch->is_asked = false;
        fetch->failure.code = ERR_NONE;
    } else if (fetch->is_asked) {
        ask(delivery->standby, delivery->offset + delivery->data.length);
    }
    buf_free(&delivery->data);
    free(delivery);
}

void fetch_take(struct standby *standby, const DatabasePart *part)
{
    struct fetch *fetch = &standby->fetch;
    if (!fetch->is_asked || fetch->is_writing)
        return;
    if (*part->failure) {
        give_up(fetch, part->failure);
        return;
    }
    struct delivery *delivery = NEW(struct delivery);
    *delivery = (struct delivery){
        .task = {.work = delivery_work, .done = delivery_done},
        .standby = standby,
        .offset = fetch->offset,
        .size = part->size,
    };
    buf_add(&delivery->data, part->data.data, part->data.len);
    fetch->is_writing = true;
    worker_add(&standby->worker, &delivery->task);
}
