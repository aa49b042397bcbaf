#include "net/keys.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "net/openssl.h"

#define HOST_PREFIX "agent:"

enum {
    MOST_KEY_FILE_BYTES = 1024
};

int key_generate(struct key *key, struct error *err)
{
    if (RAND_priv_bytes(key->bytes, KEY_BYTES) != 1)
        return fail(err, ERR_SYSTEM, "cannot get random bytes for a key");
    return 0;
}

char *host_identity(const char *name, uint32_t generation)
{
    return xasprintf(HOST_PREFIX "%s:%" PRIu32, name, generation);
}

char *host_identity_parse(const char *identity, uint32_t *generation)
{
    if (!text_starts_with(identity, HOST_PREFIX))
        return NULL;
    const char *name = identity + strlen(HOST_PREFIX), *colon = strrchr(name, ':');
    uint64_t number;
    if (!colon || colon == name || !text_to_number(colon + 1, UINT32_MAX, &number))
        return NULL;
    *generation = (uint32_t)number;
    return xstrndup(name, (size_t)(colon - name));
}

char *step_identity(const StepKey *step)
{
    return xasprintf("step:%" PRIu32 ".%" PRIu32 ".%" PRIu32, step->job, step->attempt, step->step);
}

struct key key_derive(const struct key *parent, const char *identity)
{
    struct key key;
    if (!HMAC(EVP_sha256(), parent->bytes, KEY_BYTES, (const uint8_t *)identity, strlen(identity),
              key.bytes, NULL))
        abort(); /* out of memory, and a key that is not one must never be used */
    return key;
}

struct key key_derive_step(const struct key *host, uint64_t incarnation, const char *identity)
{
    char *whole = xasprintf("%" PRIu64 "/%s", incarnation, identity);
    struct key key = key_derive(host, whole);
    free(whole);
    return key;
}

static void forget(struct buf *secret)
{
    if (secret->data)
        OPENSSL_cleanse(secret->data, secret->capacity);
    buf_free(secret);
}

static int read_private(int fd, const char *path, struct buf *out, struct error *err)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return fail_errno(err, "cannot read %s", path);
    if (status.st_mode & (S_IRWXG | S_IRWXO))
        return fail(err, ERR_DENIED, "the key %s is open to other users: run chmod 600 on it",
                    path);
    return file_read_fd(fd, path, MOST_KEY_FILE_BYTES, out, err);
}

static char *parse_key_line(char *line, struct key *key)
{
    line = text_trim(line);
    size_t identity_length = strcspn(line, " \t\r\n"), key_length;
    const char *hex = text_trim(line + identity_length);
    if (!OPENSSL_hexstr2buf_ex(key->bytes, KEY_BYTES, &key_length, hex, '\0') ||
        key_length != KEY_BYTES)
        return NULL;
    return xstrndup(line, identity_length);
}

char *key_file_read(const char *path, struct key *key, struct error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        error_set_errno(err, "cannot open the key %s", path);
        err->code = errno == ENOENT ? ERR_NOT_FOUND : err->code;
        return NULL;
    }
    struct buf text = {0};
    char *identity = NULL;
    if (read_private(fd, path, &text, err) == 0 &&
        !(identity = parse_key_line(buf_text(&text), key)))
        error_set(err, ERR_INVALID, "%s is not a key file: make one with `berth key`", path);
    close(fd);
    forget(&text);
    return identity;
}

int key_file_write(const char *path, const char *identity, const struct key *key, struct error *err)
{
    struct buf line = {0};
    buf_reserve(&line, MOST_KEY_FILE_BYTES); /* so that growing leaves no copy behind */
    buf_printf(&line, "%s ", identity);
    text_put_hex(&line, key->bytes, KEY_BYTES);
    buf_putc(&line, '\n');
    int result = file_replace(path, line.data, line.length, 0600, err);
    forget(&line);
    return result;
}
