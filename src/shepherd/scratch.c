#include "shepherd/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/text.h"
#include "ledger/step_id.h"

static int open_root(const char *path, struct error *err)
{
    if (mkdir(path, 0755) < 0 && errno != EEXIST)
        return fail_errno(err, "cannot create %s", path);
    return private_directory_open(path, err);
}

const char *scratch_make(const struct step *step, const struct identity *user, struct arena *arena,
                         struct error *err)
{
    const Premises *premises = step->charge->premises;
    if (!premises || !premises->n_scratch) {
        error_set(err, ERR_NOT_FOUND, "the agent has no scratch space");
        return NULL;
    }
    int root = open_root(premises->scratch[0], err);
    if (root < 0)
        return NULL;

    const StepKey *key = step->launch->key;
    const char *name = arena_printf(arena, "%u.%u", key->job, key->attempt);
    const char *path = arena_printf(arena, "%s/%s", premises->scratch[0], name);
    if ((mkdirat(root, name, 0700) < 0 && errno != EEXIST) ||
        (user->is_other && fchownat(root, name, user->uid, user->gid, AT_SYMLINK_NOFOLLOW) < 0)) {
        error_set_errno(err, "cannot create %s", path);
        path = NULL;
    }
    close(root);
    return path;
}

/* What follows a job's private directory in the path, or NULL if there is none in it. */
static const char *beneath_scratch(const char *path)
{
    for (const char *at = path; (at = strstr(at, "/" PREMISES_PREFIX));) {
        at += sizeof PREMISES_PREFIX;
        if (strspn(at, "0123456789abcdef") != PREMISES_DIGITS)
            continue;
        uint64_t number;
        at += PREMISES_DIGITS;
        if (scan_char(&at, '/') && scan_number(&at, &number) && scan_char(&at, '.') &&
            scan_number(&at, &number) && (!*at || *at == '/'))
            return at;
    }
    return NULL;
}

const char *scratch_choose_tmpdir(const char *scratch, const char *inherited, struct arena *arena)
{
    if (!inherited || !*inherited || text_equal(inherited, "/tmp") ||
        text_equal(inherited, "/tmp/"))
        return scratch;
    const char *rest = beneath_scratch(inherited);
    return rest ? arena_printf(arena, "%s%s", scratch, rest) : inherited;
}
