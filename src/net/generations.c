/* The generations of keys.h: lines of NAME NUMBER, one for each revocation, so a host's last line
 * holds. A damaged file is an error, since to skip a line would bring a revoked key back. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "net/keys.h"

enum {
    MOST_GENERATIONS_BYTES = 64 << 20
};

static int read_generations(const char *path, const char *name, struct buf *text,
                            uint32_t *generation, struct error *err)
{
    *generation = 0;
    if (file_read(path, MOST_GENERATIONS_BYTES, text, err) < 0)
        return err->code == ERR_NOT_FOUND ? 0 : -1;

    const char *cursor = buf_text(text), *end = cursor + text->length;
    while ((cursor += strspn(cursor, " \t\r\n")) < end) {
        size_t length = strcspn(cursor, " \t\r\n");
        bool matches = length == strlen(name) && memcmp(cursor, name, length) == 0;
        cursor += length + strspn(cursor + length, " \t");
        uint64_t number;
        if (!scan_number(&cursor, &number) || number >= UINT32_MAX)
            return fail(err, ERR_INVALID, "%s is damaged: each line must be HOST NUMBER", path);
        if (matches)
            *generation = (uint32_t)number;
    }
    return 0;
}

int key_generation_read(const char *master_path, const char *name, uint32_t *generation,
                        struct error *err)
{
    char *path = xasprintf("%s.generations", master_path);
    struct buf text = {0};
    int result = read_generations(path, name, &text, generation, err);
    buf_free(&text);
    free(path);
    return result;
}

static int append_generation(const char *path, const char *name, struct error *err)
{
    struct buf text = {0};
    uint32_t generation;
    int result = read_generations(path, name, &text, &generation, err);
    if (result == 0) {
        if (text.length && text.data[text.length - 1] != '\n')
            buf_putc(&text, '\n');
        buf_printf(&text, "%s %" PRIu32 "\n", name, generation + 1);
        result = file_replace(path, text.data, text.length, 0644, err);
    }
    buf_free(&text);
    return result;
}

int key_generation_raise(const char *master_path, const char *name, struct error *err)
{
    if (!*name || strpbrk(name, " \t\r\n"))
        return fail(err, ERR_INVALID, "'%s' is not a host's name", name);
    /* The master key is the lock, so that of two revocations at once neither is lost. */
    int lock = open(master_path, O_RDONLY | O_CLOEXEC);
    if (lock < 0)
        return fail_errno(err, "cannot open the key %s", master_path);
    char *path = xasprintf("%s.generations", master_path);
    int result = flock(lock, LOCK_EX) < 0 ? fail_errno(err, "cannot lock %s", master_path)
                                          : append_generation(path, name, err);
    free(path);
    close(lock);
    return result;
}
