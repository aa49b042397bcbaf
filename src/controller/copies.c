/* Copies of the database, for `berth backup` and for standbys. Each is made beside the database,
 * loses its name at once, and is read a part at a time for as long as its reader stays. That may
 * take minutes, so it is done on libuv's pool, where it holds up neither commits nor sacct. */
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/log.h"
#include "controller/controller.h"

enum {
    PART_BYTES = 1 << 20
};

struct copy {
    uv_work_t work;
    struct controller *controller;
    peer_id reader;
    bool is_backup;
    bool is_busy; /* the pool has what follows */
    int fd;
    uint64_t offset, size;
    ProtobufCBinaryData part;
    struct error err;
    uint8_t room[PART_BYTES];
};

char *copy_path(const char *database, peer_id reader)
{
    return xasprintf("%s.copy-%" PRIu64, database, (uint64_t)reader);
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

static int make(struct copy *copy, struct error *err)
{
    const char *database = copy->controller->database;
    char *path = copy_path(database, copy->reader);
    int result = store_copy(database, path, copy->is_backup, err);
    if (result == 0 && (copy->fd = open(path, O_RDONLY | O_CLOEXEC)) < 0)
        result = fail_errno(err, "cannot open %s", path);
    unlink(path);
    free(path);
    return result;
}

static void read_part(uv_work_t *work)
{
    struct copy *copy = CONTAINER_OF(work, struct copy, work);
    if (copy->fd < 0 && make(copy, &copy->err) < 0)
        return;
    off_t size = lseek(copy->fd, 0, SEEK_END);
    ssize_t count = pread(copy->fd, copy->room, PART_BYTES, (off_t)copy->offset);
    if (size < 0 || count < 0) {
        error_set_errno(&copy->err, "cannot read the copy of the database");
        return;
    }
    copy->size = (uint64_t)size;
    copy->part = (ProtobufCBinaryData){(size_t)count, copy->room};
}

static void send_to_client(struct copy *copy)
{
    if (copy->err.code) {
        copy->err.code = ERR_SYSTEM;
        peer_refuse(copy->controller, copy->reader, &copy->err);
        return;
    }
    BackupPart part = BACKUP_PART__INIT;
    part.size = copy->size;
    part.data = copy->part;
    Reply reply = REPLY__INIT;
    reply.backup = &part;
    struct buf packed = {0};
    message_pack_onto(&packed, &reply);
    peer_send(copy->controller, copy->reader, packed.data, packed.length);
    buf_free(&packed);
}

static void send_to_standby(const struct copy *copy, struct peer *link)
{
    DatabasePart part = DATABASE_PART__INIT;
    part.size = copy->size;
    part.data = copy->part;
    part.failure = copy->err.code ? copy->err.message : "";
    Order order = ORDER__INIT;
    order.body_case = ORDER__BODY_DATABASE_PART;
    order.database_part = &part;
    channel_send(link->channel, &order);
}

/* `reader` is NULL if it has gone. */
static void discard(struct copy *copy, struct peer *reader)
{
    if (reader)
        reader->copy = NULL;
    if (copy->is_backup)
        copy->controller->backs_up = false;
    if (copy->fd >= 0)
        close(copy->fd);
    free(copy);
}

static void send_part(uv_work_t *work, UNUSED int status)
{
    struct copy *copy = CONTAINER_OF(work, struct copy, work);
    struct peer *reader = peer_find(copy->controller, copy->reader);
    if (copy->err.code)
        log_error("the database cannot be copied: %s", copy->err.message);
    if (copy->is_backup)
        send_to_client(copy);
    else if (reader)
        send_to_standby(copy, reader);
    copy->is_busy = false;
    if (!reader || copy->err.code || copy->offset + copy->part.len >= copy->size)
        discard(copy, reader);
}

static void serve(struct peer *reader, uint64_t offset)
{
    struct copy *copy = reader->copy;
    if (!copy) {
        copy = reader->copy = NEW(struct copy);
        copy->controller = reader->controller;
        copy->reader = reader->id;
        copy->is_backup = !reader->is_standby;
        copy->fd = -1;
    }
    copy->offset = offset;
    copy->is_busy = true;
    uv_queue_work(reader->controller->loop, &copy->work, read_part, send_part);
}

void copy_forget(struct peer *reader)
{
    if (reader->copy && !reader->copy->is_busy)
        discard(reader->copy, reader);
}

/* There is one at a time, so that backups cannot add up and fill the disk. */
static int check_turn(const struct peer *client, uint64_t offset, struct error *err)
{
    if (offset && !client->copy)
        return fail(err, ERR_STATE, "the backup was interrupted: make it again");
    if (client->copy ? client->copy->is_busy : client->controller->backs_up)
        return fail(err, ERR_BUSY, "another backup is being made: try again when it is done");
    return 0;
}

void copy_serve_backup(struct controller *controller, peer_id client, ProtobufCBinaryData request)
{
    struct arena arena = {0};
    uint64_t offset = MESSAGE_UNPACK(&arena, read_backup, request.data, request.len)->offset;
    arena_free(&arena);
    struct peer *reader = peer_find(controller, client);
    struct error err;
    if (!reader)
        return;
    if (check_turn(reader, offset, &err) < 0) {
        peer_refuse(controller, client, &err);
        return;
    }
    controller->backs_up = true;
    serve(reader, offset);
}

void copy_serve_standby(struct peer *link, uint64_t offset)
{
    if (link->copy ? link->copy->is_busy : offset != 0) {
        peer_drop(link); /* it asks for one part at a time, from the first */
        return;
    }
    if (!offset) {
        copy_forget(link); /* the log may no longer go on from an earlier one */
        log_info("copying the database for %s", link->host);
    }
    serve(link, offset);
}
