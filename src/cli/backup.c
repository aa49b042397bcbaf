/* `berth backup`: fetches a consistent copy of the controller's state. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/own_command.h"
#include "cli/view/output.h"
#include "view/json.h"

static const struct flag flags[] = {OWN_COMMAND_FLAGS};

static const struct command_line command_line = {
    "FILE [OPTION...]",
    "Copy the controller's state and history to FILE, or to standard output if that\n"
    "is -, while the cluster runs. To restore it, stop berthd and put it in the place\n"
    "of berth.db.",
    flags, ARRAY_LEN(flags), NULL};

static int fetch(struct client *client, int fd, const char *name, uint64_t *size, struct error *err)
{
    ReadBackup read = READ_BACKUP__INIT;
    struct arena arena = {0};
    int result = 0;
    do {
        Request request = REQUEST__INIT;
        request.body_case = REQUEST__BODY_READ_BACKUP;
        request.read_backup = &read;
        const Reply *reply = client_call(client, &request, &arena, err);
        const BackupPart *part = reply ? reply->backup : NULL;
        if (!part || !part->data.len) {
            result = reply ? fail(err, ERR_SYSTEM, "the controller's copy is cut short") : -1;
        } else if (write_all(fd, part->data.data, part->data.len) < 0) {
            result = fail_errno(err, "cannot write %s", name);
        } else {
            read.offset += part->data.len;
            *size = part->size;
        }
        arena_reset(&arena);
    } while (result == 0 && read.offset < *size);
    arena_free(&arena);
    return result;
}

/* A database in use has its log beside it, and to replace it would lose all that comes after. */
static int check_target(const char *path, struct arena *arena, struct error *err)
{
    struct stat status;
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return fail(err, ERR_INVALID, "%s is not a plain file: name one, or - for standard output",
                    path);
    if (access(arena_printf(arena, "%s-wal", path), F_OK) == 0)
        return fail(err, ERR_INVALID, "%s is a database in use: name another file", path);
    return 0;
}

/* An earlier backup of that name stays until the new one is whole. */
static int fetch_to_file(struct client *client, const char *path, uint64_t *size, struct error *err)
{
    struct file_draft draft;
    if (file_draft_open(&draft, path, 0600, err) < 0)
        return -1;
    if (fetch(client, draft.fd, path, size, err) == 0)
        return file_draft_keep(&draft, err);
    file_draft_discard(&draft);
    return -1;
}

static int back_up(struct own_command *command, struct error *err)
{
    struct client *client = &command->client;
    if (command->words.count != 1)
        return fail(err, ERR_INVALID, "name one file to write the backup to");
    const char *path = command->words.at[0];
    uint64_t size = 0;
    if (text_equal(path, "-")) {
        if (command->json || isatty(STDOUT_FILENO))
            return fail(err, ERR_INVALID, "- is for a pipe or a file, and cannot go with --json");
        return fetch(client, STDOUT_FILENO, "to standard output", &size, err);
    }
    if (check_target(path, &command->arena, err) < 0 || fetch_to_file(client, path, &size, err) < 0)
        return -1;
    if (command->json) {
        json_print(JSON_MEMBERS({"file", json_text(path)}, {"bytes", json_integer((int64_t)size)}));
        return 0;
    }
    struct buf out = {0};
    buf_printf(&out, "Wrote %ju bytes to ", (uintmax_t)size);
    text_put_printable(&out, path);
    buf_putc(&out, '\n');
    output_close(&out);
    return 0;
}

int backup_main(int argc, char **argv)
{
    cli_name = "berth backup";
    return own_command_run(&command_line, argc, argv, &(struct own_command){0}, back_up);
}
