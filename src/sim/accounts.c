#include "sim/accounts.h"

#include "options/roster_command.h"
#include "sim/input.h"

int accounts_load(struct accounts *accounts, const char *path, struct workload *workload,
                  struct error *err)
{
    if (!path) {
        accounts->records = workload->roster;
        return 0;
    }
    struct arena *arena = &workload->arena;
    ChangeRoster *edits = MESSAGE_NEW(arena, change_roster);
    *accounts = (struct accounts){path, edits, NULL};
    struct buf text = {0};
    int result = input_read(path, &text, err);
    size_t length = text.length;
    const char *kept = arena_take(arena, &text);
    if (result < 0)
        return fail_within(err, "%s", path);
    return roster_read_file(edits, kept, length, path, arena, err);
}

/* If this is refused then so are the user's jobs, and the report gives that cause. */
static void enrol(struct rig *rig, const struct submitter *submitter, struct arena *arena)
{
    const char *words[] = {"add", "user", arena_printf(arena, "Name=%s", submitter->user),
                           arena_printf(arena, "Account=%s", submitter->account)};
    ChangeRoster change = CHANGE_ROSTER__INIT;
    struct error ignored;
    if (roster_read_command(&change, words, ARRAY_LEN(words), arena, &ignored) == 0)
        rig_change_roster(rig, &change, &ignored);
}

int accounts_install(const struct accounts *accounts, const struct workload *workload,
                     struct rig *rig, struct error *err)
{
    if (!accounts_exist(accounts))
        return 0;
    if (accounts->edits && rig_change_roster(rig, accounts->edits, err) < 0)
        return fail_within(err, "%s", accounts->path);

    struct arena arena = {0};
    struct map seen = {0};
    vec_each (job, &workload->jobs) {
        /* The workload has one copy of each name. */
        const char *pair[] = {job->submitter.user, job->submitter.account};
        if (!*job->submitter.account || map_get(&seen, pair, sizeof pair))
            continue;
        map_put(&seen, arena_memdup(&arena, pair, sizeof pair), sizeof pair, job);
        enrol(rig, &job->submitter, &arena);
    }
    map_free(&seen);
    arena_free(&arena);
    return 0;
}
