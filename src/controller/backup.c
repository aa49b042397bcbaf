/* Serving `berth backup`. The copy is made beside the database, loses its name at once, and is read
 * from its descriptor for as long as the client stays. That may take minutes, so it is done on
 * libuv's pool, where it holds up neither commits nor sacct. */
#include <fcntl.h>
#include <unistd.h>

#include "base/log.h"
#include "controller/controller.h"

enum {
    PART_BYTES = 1 << 20
};

/* There is one at a time, so that copies cannot add up and fill the disk. */
struct backup {
    uv_work_t work;
    struct controller *controller;
    peer_id client; /* 0 once it has gone */
    bool is_busy;   /* the pool has what follows */
    int fd;
    uint64_t offset;
    BackupPart part;
    struct error err;
    uint8_t data[PART_BYTES];
};

static int make_copy(struct backup *backup, struct error *err)
{
    const char *database = backup->controller->database;
    char *path = xasprintf("%s.copy", database);
    int result = store_copy(database, path, true, err);
    if (result == 0 && (backup->fd = open(path, O_RDONLY | O_CLOEXEC)) < 0)
        result = fail_errno(err, "cannot open %s", path);
    unlink(path);
    free(path);
    return result;
}

static void read_part(uv_work_t *work)
{
    struct backup *backup = CONTAINER_OF(work, struct backup, work);
    if (backup->fd < 0 && make_copy(backup, &backup->err) < 0)
        return;
    off_t size = lseek(backup->fd, 0, SEEK_END);
    ssize_t count = pread(backup->fd, backup->data, PART_BYTES, (off_t)backup->offset);
    if (size < 0 || count < 0)
        error_set_errno(&backup->err, "cannot read the copy of the state");
    backup->part.size = (uint64_t)size;
    backup->part.data = (ProtobufCBinaryData){(size_t)count, backup->data};
}

static void discard(struct backup *backup)
{
    backup->controller->backup = NULL;
    if (backup->fd >= 0)
        close(backup->fd);
    free(backup);
}

static void send_part(uv_work_t *work, UNUSED int status)
{
    struct backup *backup = CONTAINER_OF(work, struct backup, work);
    backup->is_busy = false;
    if (backup->err.code) {
        log_error("no backup could be made: %s", backup->err.message);
        backup->err.code = ERR_SYSTEM;
        peer_refuse(backup->controller, backup->client, &backup->err);
    } else {
        Reply reply = REPLY__INIT;
        reply.backup = &backup->part;
        struct buf packed = {0};
        message_pack_onto(&packed, &reply);
        peer_send(backup->controller, backup->client, packed.data, packed.length);
        buf_free(&packed);
    }
    if (backup->err.code || !backup->client ||
        backup->offset + backup->part.data.len >= backup->part.size)
        discard(backup);
}

static int check_turn(const struct backup *backup, peer_id client, uint64_t offset,
                      struct error *err)
{
    bool is_own = backup && backup->client == client;
    if (offset && !is_own)
        return fail(err, ERR_STATE, "the backup was interrupted: make it again");
    if (backup && (!is_own || backup->is_busy))
        return fail(err, ERR_BUSY, "another backup is being made: try again when it is done");
    return 0;
}

void backup_serve(struct controller *controller, peer_id client, ProtobufCBinaryData request)
{
    struct arena arena = {0};
    uint64_t offset = MESSAGE_UNPACK(&arena, read_backup, request.data, request.len)->offset;
    arena_free(&arena);
    struct error err;
    if (!peer_find(controller, client))
        return;
    if (check_turn(controller->backup, client, offset, &err) < 0) {
        peer_refuse(controller, client, &err);
        return;
    }
    struct backup *backup = controller->backup;
    if (!backup) {
        backup = controller->backup = NEW(struct backup);
        backup->controller = controller;
        backup->client = client;
        backup->fd = -1;
        backup_part__init(&backup->part);
    }
    backup->offset = offset;
    backup->is_busy = true;
    uv_queue_work(controller->loop, &backup->work, read_part, send_part);
}

void backup_forget(struct controller *controller, peer_id client)
{
    struct backup *backup = controller->backup;
    if (!backup || backup->client != client)
        return;
    backup->client = 0;
    if (!backup->is_busy)
        discard(backup);
}
