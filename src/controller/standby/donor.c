/* Giving a standby a copy of the database, a part at a time. The copy is a file with no name, which
 * goes with the link. Making it may take minutes, so all of this is done on the thread pool. */
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "controller/standby/state.h"

enum {
    PART_BYTES = 1 << 20
};

struct donation {
    uv_work_t work;
    struct controller *controller;
    peer_id link;
    int fd;
    bool is_busy;
    uint64_t offset, size;
    struct buf part;
    struct error err;
};

char *copy_path(const char *database, uint64_t number)
{
    return xasprintf("%s.copy-%" PRIu64, database, number);
}

void copies_sweep(const char *database)
{
    struct buf pattern = {0};
    for (const char *at = database; *at; at++)
        buf_printf(&pattern, strchr("*?[\\", *at) ? "\\%c" : "%c", *at);
    buf_puts(&pattern, ".copy-*");
    glob_t found = {0};
    if (glob(buf_text(&pattern), 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            unlink(found.gl_pathv[i]);
    globfree(&found);
    buf_free(&pattern);
}

static void drop_copy(struct donation *donation)
{
    if (donation->fd >= 0)
        close(donation->fd);
    donation->fd = -1;
}

static int make_copy(struct donation *donation, struct error *err)
{
    char *path = copy_path(donation->controller->database, donation->link);
    struct stat status = {0};
    drop_copy(donation);
    int result = store_copy(donation->controller->database, path, false, err);
    if (result == 0 &&
        ((donation->fd = open(path, O_RDONLY | O_CLOEXEC)) < 0 || fstat(donation->fd, &status) < 0))
        result = fail_errno(err, "cannot read %s", path);
    donation->size = (uint64_t)status.st_size;
    unlink(path);
    free(path);
    return result;
}

static void read_part(uv_work_t *work)
{
    struct donation *donation = CONTAINER_OF(work, struct donation, work);
    if (!donation->offset && make_copy(donation, &donation->err) < 0)
        return;
    ssize_t count = pread(donation->fd, buf_reserve(&donation->part, PART_BYTES), PART_BYTES,
                          (off_t)donation->offset);
    if (count <= 0)
        error_set_errno(&donation->err, "cannot read the copy of the database");
    else
        donation->part.length = (size_t)count;
    if (count <= 0 || donation->offset + (uint64_t)count == donation->size)
        drop_copy(donation);
}

static void send_part(uv_work_t *work, UNUSED int status)
{
    struct donation *donation = CONTAINER_OF(work, struct donation, work);
    DatabasePart part = DATABASE_PART__INIT;
    part.size = donation->size;
    part.data = (ProtobufCBinaryData){donation->part.length, (uint8_t *)donation->part.data};
    part.failure = donation->err.code ? donation->err.message : "";
    Order order = ORDER__INIT;
    order.body_case = ORDER__BODY_DATABASE_PART;
    order.database_part = &part;

    struct peer *link = peer_find(donation->controller, donation->link);
    if (link)
        channel_send(link->channel, &order);
    buf_free(&donation->part);
    donation->is_busy = false;
    if (!link) {
        drop_copy(donation);
        free(donation);
    }
}

void donor_serve(struct peer *link, uint64_t offset)
{
    struct donation *donation = link->donation;
    if (!donation) {
        donation = link->donation = NEW(struct donation);
        *donation = (struct donation){.controller = link->controller, .link = link->id, .fd = -1};
    }
    if (donation->is_busy) {
        peer_drop(link); /* it asks for one part at a time */
        return;
    }
    if (!offset)
        log_info("copying the database for %s", link->host);
    donation->is_busy = true;
    donation->offset = offset;
    donation->err.code = ERR_NONE;
    uv_queue_work(link->controller->loop, &donation->work, read_part, send_part);
}

void donor_forget(struct peer *link)
{
    if (!link->donation || link->donation->is_busy)
        return;
    drop_copy(link->donation);
    free(link->donation);
}
