#include "agent/claim.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/processes.h"
#include "cgroup/step.h"
#include "wire/frame.h"

enum {
    CLAIM_MOST_BYTES = 1 << 20
};

int claim_create(const struct spool *spool, struct step_id id, struct error *err)
{
    struct step_name name = step_name_of(id);
    int fd = openat(spool->claims_fd, name.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0 && flock(fd, LOCK_EX) == 0)
        return fd;
    error_set_errno(err, "cannot create %s/" SPOOL_CLAIMS "/%s", spool->directory, name.text);
    if (fd >= 0)
        close(fd);
    return -1;
}

/* A frame that is cut short counts as not written. */
static void parse_claim(const struct buf *bytes, struct claim *claim, struct arena *arena)
{
    ProtobufCBinaryData body;
    struct error ignored;
    for (size_t at = 0; frame_find(bytes->data + at, bytes->length - at, &body, &ignored) > 0;
         at += FRAME_HEADER_BYTES + body.len) {
        const ClaimEntry *entry = MESSAGE_UNPACK(arena, claim_entry, body.data, body.len);
        if (entry && entry->pid) {
            claim->pid = (pid_t)entry->pid;
            claim->mark = entry->mark;
        }
        if (entry && entry->crew)
            claim->crew = entry->crew;
        if (entry && entry->result && entry->result->key)
            claim->result = entry->result;
    }
}

int claim_read(const struct spool *spool, struct step_id id, struct claim *claim,
               struct arena *arena, struct error *err)
{
    struct step_name name = step_name_of(id);
    *claim = (struct claim){.state = CLAIM_LOST, .mark = ""};
    int fd = openat(spool->claims_fd, name.text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT ? 0 : fail_errno(err, "cannot open the claim %s", name.text);

    /* The lock comes first: once it is free, the contents are final. */
    bool held = flock(fd, LOCK_SH | LOCK_NB) < 0;
    struct buf bytes = {0};
    int result = file_read_fd(fd, name.text, CLAIM_MOST_BYTES, &bytes, err);
    close(fd);
    parse_claim(&bytes, claim, arena);
    buf_free(&bytes);

    if (claim->result)
        claim->state = CLAIM_ENDED;
    else if (held)
        claim->state = CLAIM_HELD;
    else if (!claim->pid)
        claim->state = CLAIM_UNUSED;
    return result;
}

bool claim_sweep(const struct spool *spool, const CgroupTree *cgroups, struct step_id id,
                 const struct claim *claim)
{
    char *script = xasprintf("%s/" SPOOL_SCRIPTS "/%s", spool->directory, step_name_of(id).text);
    unlink(script);
    free(script);
    StepKey key = step_key_of(id);
    bool is_empty = cgroup_step_remove(cgroups, &key);
    return (!*claim->mark || processes_kill_marked(claim->mark) == 0) && is_empty;
}

void claim_erase(const struct spool *spool, struct step_id id)
{
    struct step_name name = step_name_of(id);
    if (unlinkat(spool->claims_fd, name.text, 0) < 0 && errno != ENOENT)
        log_warning("cannot remove the claim %s: %s", name.text, strerror(errno));
}
