#include "agent/premises.h"

#include <dirent.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "agent/agent.h"
#include "base/clock.h"
#include "base/descriptors.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cgroup/step.h"
#include "cgroup/tree.h"

#define PREMISES_FILE "premises"

enum {
    MOST_BYTES = 1 << 20,
    PAUSE_MS = 10,
    PATIENCE_MS = 60000,
};

const Premises *premises_read(const struct spool *spool, struct arena *arena, struct error *err)
{
    const char *path = arena_printf(arena, "%s/" PREMISES_FILE, spool->directory);
    struct buf packed = {0};
    Premises *record = NULL;
    if (file_read(path, MOST_BYTES, &packed, err) == 0 || err->code == ERR_NOT_FOUND) {
        record = MESSAGE_UNPACK(arena, premises, buf_text(&packed), packed.length);
        if (!record)
            error_set(err, ERR_INVALID, "%s is damaged: remove it", path);
        else if (!record->cgroups)
            record->cgroups = MESSAGE_NEW(arena, cgroup_tree);
    }
    buf_free(&packed);
    return record;
}

/* What a user has put in the place of a scratch root names no jobs. */
static DIR *open_scratch_root(const char *path)
{
    struct error ignored;
    int fd = private_directory_open(path, &ignored);
    DIR *directory = fd < 0 ? NULL : fdopendir(fd);
    if (!directory && fd >= 0)
        close(fd);
    return directory;
}

static void list_jobs_in(const char *path, bool is_cgroup, step_id_vec *jobs)
{
    DIR *directory = is_cgroup ? opendir(path) : open_scratch_root(path);
    for (const struct dirent *entry; directory && (entry = readdir(directory));) {
        const char *at = entry->d_name;
        uint64_t job, attempt;
        if ((!is_cgroup || scan_job_cgroup(&at)) && scan_number(&at, &job) && scan_char(&at, '.') &&
            scan_number(&at, &attempt) && (is_cgroup || !*at))
            vec_push(jobs, (struct step_id){(uint32_t)job, (uint32_t)attempt, 0});
    }
    if (directory)
        closedir(directory);
}

/* A job may be listed several times. */
static step_id_vec list_jobs(const Premises *record)
{
    step_id_vec jobs = {0};
    for (size_t i = 0; i < record->cgroups->n_roots; i++)
        list_jobs_in(record->cgroups->roots[i]->path, true, &jobs);
    for (size_t i = 0; i < record->n_scratch; i++)
        list_jobs_in(record->scratch[i], false, &jobs);
    return jobs;
}

int premises_recover(struct agent *agent, struct error *err)
{
    struct premises *premises = &agent->premises;
    if (janitor_start(&premises->janitor, err) < 0 ||
        !(premises->record = premises_read(&agent->spool, &premises->arena, err)))
        return -1;
    step_id_vec jobs = list_jobs(premises->record);
    vec_each (id, &jobs)
        ledger_recover_tenant(&agent->ledger, id->job, id->attempt);
    vec_free(&jobs);
    return 0;
}

/* The same after a loss of the spool, so that what is left can be found. Not the same once the
 * controller's state is new, since that gives the old jobs' ids to others. */
static const char *name_for(struct agent *agent, const Welcome *welcome)
{
    const char *all = arena_printf(&agent->scratch, "%s %s %" PRIu64, agent->name,
                                   agent->spool.directory, welcome->incarnation);
    return arena_printf(&agent->scratch, PREMISES_PREFIX "%0*" PRIx64, PREMISES_DIGITS,
                        hash_bytes(all, strlen(all)) >> (64 - 4 * PREMISES_DIGITS));
}

static void add_former(Premises *record, const Premises *earlier, struct arena *arena)
{
    CgroupTree *tree = record->cgroups;
    for (size_t i = 0; i < earlier->cgroups->n_roots; i++) {
        CgroupRoot *root = message_copy(arena, earlier->cgroups->roots[i]);
        root->is_former = true;
        for (size_t j = 0; j < tree->n_roots; j++)
            root->is_former &= !text_equal(root->path, tree->roots[j]->path);
        if (root->is_former)
            MESSAGE_APPEND(arena, tree, roots, root);
    }
    for (size_t i = 0; i < earlier->n_scratch; i++)
        if (!text_equal(earlier->scratch[i], record->scratch[0]) &&
            rmdir(earlier->scratch[i]) < 0 && access(earlier->scratch[i], F_OK) == 0)
            MESSAGE_APPEND(arena, record, scratch, earlier->scratch[i]);
}

static int adopt(struct agent *agent, const Premises *record, struct error *err)
{
    struct premises *premises = &agent->premises;
    if (message_equal(record, premises->record))
        return 0;
    ProtobufCBinaryData packed = message_pack(&agent->scratch, record);
    const char *path = arena_printf(&agent->scratch, "%s/" PREMISES_FILE, agent->spool.directory);
    if (file_replace(path, packed.data, packed.len, 0600, err) < 0)
        return -1;
    premises->record = message_copy(&premises->arena, record);
    return 0;
}

/* Jobs that are there before the spool has any record are those of a spool that was lost. */
static void vacate_strays(struct agent *agent)
{
    step_id_vec jobs = list_jobs(agent->premises.record);
    vec_each (id, &jobs)
        if (!map_get(&agent->ledger.tenants, id, sizeof *id))
            premises_vacate(agent, *id);
    vec_free(&jobs);
}

static void note_gaps(struct agent *agent, const Containment *wishes,
                      const struct warnings *obstacles)
{
    struct premises *premises = &agent->premises;
    const char *gaps =
        cgroup_tree_gaps(premises->record->cgroups, wishes, obstacles, &agent->scratch);
    if (premises->unenforced && text_equal(gaps, premises->unenforced))
        return;
    premises->unenforced = arena_strdup(&premises->arena, gaps);
    if (*gaps)
        log_line(obstacles->lines.count ? "warning" : "info", "not enforced: %s", gaps);
}

static uint64_t disk_size_mib(const char *path)
{
    struct statvfs disk;
    return statvfs(path, &disk) == 0 ? (uint64_t)disk.f_blocks * disk.f_frsize >> 20 : 0;
}

int premises_arrange(struct agent *agent, const Welcome *welcome, struct error *err)
{
    const Containment *wishes = welcome->containment;
    if (!welcome->node || !wishes)
        return 0;
    struct arena *arena = &agent->scratch;
    const char *name = name_for(agent, welcome), *tmp_fs = wishes->tmp_fs;
    if (welcome->emulated && access(tmp_fs, W_OK) < 0)
        tmp_fs = "/tmp";
    agent->premises.tmp_disk_mib = disk_size_mib(tmp_fs);
    bool is_first = !agent->premises.record->n_scratch;

    struct warnings obstacles = {0};
    Premises *record = MESSAGE_NEW(arena, premises);
    record->cgroups = cgroup_tree_plan(name, agent->premises.delegated, wishes, arena, &obstacles);
    MESSAGE_APPEND(arena, record, scratch, arena_printf(arena, "%s/%s", tmp_fs, name));
    add_former(record, agent->premises.record, arena);
    int result = adopt(agent, record, err);
    if (result == 0) {
        cgroup_tree_make(record->cgroups, &obstacles);
        result = adopt(agent, record, err);
    }
    if (result == 0 && is_first)
        vacate_strays(agent);
    note_gaps(agent, wishes, &obstacles);
    warnings_free(&obstacles);
    return result;
}

void premises_vacate(struct agent *agent, struct step_id id)
{
    struct premises *premises = &agent->premises;
    janitor_assign(&premises->janitor, (struct chore){premises->record, id.job, id.attempt});
}

void premises_describe(const struct premises *premises, NodeStatus *status)
{
    if (!premises->unenforced)
        return;
    status->containment = cgroup_tree_means(premises->record->cgroups);
    status->unenforced = premises->unenforced;
    status->tmp_disk_mib = premises->tmp_disk_mib;
}

static void remove_roots(const Premises *record)
{
    cgroup_tree_remove(record->cgroups);
    for (size_t i = 0; i < record->n_scratch; i++)
        rmdir(record->scratch[i]);
}

/* A tree that takes more than a slice is left for the next agent. */
void premises_leave(struct premises *premises)
{
    janitor_hurry(&premises->janitor);
    remove_roots(premises->record);
}

static int finish_chore(const struct chore *chore, struct error *err)
{
    int64_t deadline = clock_steady_ms() + PATIENCE_MS;
    for (enum chore_state state; (state = chore_advance(chore)) != CHORE_DONE;) {
        if (state == CHORE_WAITS && clock_steady_ms() > deadline)
            return fail(err, ERR_BUSY, "job %u has processes that do not die", chore->job);
        poll(NULL, 0, state == CHORE_WAITS ? PAUSE_MS : 0);
    }
    return 0;
}

int premises_clear(const Premises *premises, struct error *err)
{
    step_id_vec jobs = list_jobs(premises);
    int result = 0;
    for (size_t i = 0; result == 0 && i < jobs.count; i++)
        result = finish_chore(&(struct chore){premises, jobs.at[i].job, jobs.at[i].attempt}, err);
    vec_free(&jobs);
    remove_roots(premises);
    return result;
}
