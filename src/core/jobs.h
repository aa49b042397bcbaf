/* The table of jobs, and their owners. */
#pragma once

#include "core/spec.h"

NEVER_NULL const struct owner *owner_intern(struct core *core, uid_t uid, gid_t gid,
                                            const char *user, const char *account);

/* Adds a waiting job with no ticket. Takes a reference to the spec. Ids must ascend. */
NEVER_NULL struct entry *job_add(struct core *core, job_id id, struct spec *spec,
                                 const struct owner *owner);
/* Uses up `count` ids, and returns the first. */
job_id job_ids_take(struct core *core, uint32_t count);
/* Turns a finished job into history. */
void job_retire(struct core *core, struct entry *entry);
void jobs_free(struct core *core);

/* The job that has this id for itself or for one of its parts, or NULL. */
struct entry *job_find(const struct core *core, job_id id);
/* The index of the first slot whose id is `id` or more. */
size_t job_slot(const struct core *core, job_id id);

/* ERR_DENIED unless the caller is the job's owner. */
int job_check_owner(const struct core *core, const struct call *call, const struct entry *entry,
                    struct error *err);
/* The same, but an operator passes too. */
int job_check_access(const struct core *core, const struct call *call, const struct entry *entry,
                     struct error *err);
int job_refuse_access(const struct entry *entry, struct error *err);
/* The refusal that clients recognise. */
#define fail_no_such_job(err) fail(err, ERR_NOT_FOUND, "Invalid job id specified")

static inline bool job_is_waiting(const struct entry *entry)
{
    return entry->state == JOB_STATE__PENDING;
}

/* Suspended or not: nothing has yet decided its end. */
static inline bool job_is_running(const struct entry *entry)
{
    return job_state_is_live(entry->state);
}

/* It may not start before this. */
static inline seconds job_begin_time(const struct entry *entry)
{
    return MAX(entry->spec->begin, entry->member ? entry->member->restart_time : 0);
}

static inline bool job_is_bundle(const struct entry *entry)
{
    return entry->member && entry->member->tasks.ranges.count;
}

/* How many jobs the entry stands for. */
static inline uint32_t job_task_count(const struct entry *entry)
{
    return job_is_bundle(entry) ? task_set_count(&entry->member->tasks) : 1;
}
