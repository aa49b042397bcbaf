#include "agent/spool.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#define STATE_FILE "state" /* one line: the spool's id, the incarnation, the epoch and the port */
#define LOCK_FILE "agent.lock"

enum {
    STATE_MOST_BYTES = 1 << 20
};

static int write_state(const struct spool *spool, struct error *err)
{
    char *path = xasprintf("%s/" STATE_FILE, spool->directory);
    char *line = xasprintf("%" PRIu64 " %" PRIu64 " %" PRIu64 " %u\n", spool->id,
                           spool->incarnation, spool->epoch, spool->port);
    int result = file_replace(path, line, strlen(line), 0600, err);
    free(line);
    free(path);
    return result;
}

static int read_state(struct spool *spool, const char *path, struct error *err)
{
    struct buf text = {0};
    int result = file_read(path, STATE_MOST_BYTES, &text, err);
    const char *at = buf_text(&text);
    uint64_t port = 0;
    if (result == 0 &&
        !(scan_number(&at, &spool->id) && scan_char(&at, ' ') &&
          scan_number(&at, &spool->incarnation) && scan_char(&at, ' ') &&
          scan_number(&at, &spool->epoch) && scan_char(&at, ' ') && scan_number(&at, &port)))
        result =
            fail(err, ERR_INVALID, "%s is damaged: remove it, which fails this node's jobs", path);
    spool->port = (uint16_t)port;
    buf_free(&text);
    return result;
}

static int load_state(struct spool *spool, const char *path, bool is_new, struct error *err)
{
    if (!is_new && read_state(spool, path, err) == 0)
        return 0;
    if (!is_new && err->code != ERR_NOT_FOUND)
        return -1;
    if (getrandom(&spool->id, sizeof spool->id, 0) != sizeof spool->id)
        return fail_errno(err, "cannot get random bytes");
    return write_state(spool, err);
}

/* The mode is set outright, since the umask must not keep users from their scripts. */
static int make_directory(const char *path, mode_t mode, struct error *err)
{
    struct stat status;
    if (directory_create(path, mode, err) < 0)
        return -1;
    if (stat(path, &status) < 0)
        return fail_errno(err, "cannot inspect %s", path);
    if (status.st_uid != geteuid())
        return fail(err, ERR_DENIED, "%s belongs to user %u, and must be the agent's own", path,
                    status.st_uid);
    return chmod(path, mode) < 0 ? fail_errno(err, "cannot set the mode of %s", path) : 0;
}

int spool_visit(struct spool *spool, const char *directory, struct error *err)
{
    char *claims = xasprintf("%s/" SPOOL_CLAIMS, directory);
    *spool = (struct spool){.claims_fd = open(claims, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    bool opened = spool->claims_fd >= 0 && (spool->directory = realpath(directory, NULL));
    if (!opened) {
        error_set_errno(err, "cannot open %s", claims);
        err->code = errno == ENOENT ? ERR_NOT_FOUND : err->code;
    }
    free(claims);
    return opened ? 0 : -1;
}

int spool_own(struct spool *spool, const char *directory, struct error *err)
{
    struct arena arena = {0};
    const char *claims = arena_printf(&arena, "%s/" SPOOL_CLAIMS, directory);
    bool is_new = access(claims, F_OK) < 0;
    bool owned =
        make_directory(directory, 0711, err) == 0 &&
        pidfile_claim(arena_printf(&arena, "%s/" LOCK_FILE, directory), err) >= 0 &&
        make_directory(arena_printf(&arena, "%s/" SPOOL_SCRIPTS, directory), 0711, err) == 0 &&
        make_directory(claims, 0700, err) == 0 && spool_visit(spool, directory, err) == 0 &&
        load_state(spool, arena_printf(&arena, "%s/" STATE_FILE, directory), is_new, err) == 0;
    arena_free(&arena);
    return owned ? 0 : -1;
}

bool spool_has_agent(const struct spool *spool)
{
    char *path = xasprintf("%s/" LOCK_FILE, spool->directory);
    bool is_held = pidfile_holder(path) != 0;
    free(path);
    return is_held;
}

void spool_close(struct spool *spool)
{
    if (spool->claims_fd >= 0)
        close(spool->claims_fd);
    free(spool->directory);
}

int spool_set_controller(struct spool *spool, uint64_t incarnation, uint64_t epoch,
                         struct error *err)
{
    if (spool->incarnation == incarnation && spool->epoch == epoch)
        return 0;
    struct spool changed = *spool;
    changed.incarnation = incarnation;
    changed.epoch = epoch;
    if (write_state(&changed, err) < 0)
        return -1;
    *spool = changed;
    return 0;
}

int spool_set_port(struct spool *spool, uint16_t port, struct error *err)
{
    if (spool->port == port)
        return 0;
    spool->port = port;
    return write_state(spool, err);
}

int spool_list(const struct spool *spool, step_id_vec *steps, struct error *err)
{
    struct dirent **entries;
    int count = scandirat(spool->claims_fd, ".", &entries, NULL, NULL);
    if (count < 0)
        return fail_errno(err, "cannot list %s/" SPOOL_CLAIMS, spool->directory);
    for (int i = 0; i < count; i++) {
        struct step_id id;
        if (step_name_parse(entries[i]->d_name, &id))
            vec_push(steps, id);
        free(entries[i]);
    }
    free(entries);
    return 0;
}
