#include "core/admit.h"

#include "base/text.h"
#include "core/jobs.h"
#include "core/replicas.h"
#include "core/roster/membership.h"
#include "options/roster_values.h"
#include "options/table.h"

enum {
    MOST_NAME_BYTES = 1024,
    MOST_RULES = 64, /* in one part, with its tags and volumes */
};

JobSpec *admit_draft(const JobSpec *spec, struct arena *arena)
{
    JobSpec *draft = arena_memdup(arena, spec, sizeof *spec);
    draft->parts = ARENA_ARRAY(arena, Part *, spec->n_parts);
    for (size_t i = 0; i < spec->n_parts; i++) {
        draft->parts[i] = arena_memdup(arena, spec->parts[i], sizeof(Part));
        draft->parts[i]->closed_nodes = "";
    }
    return draft;
}

static int check_rule_count(const Part *part, struct error *err)
{
    size_t count = part->n_rules + part->n_volumes + (*part->tags != 0);
    for (const char *at = part->tags; *at; at++)
        count += *at == ',';
    if (count <= MOST_RULES)
        return 0;
    return fail(err, ERR_LIMIT, "a job can have at most %d rules, tags and volumes, not %zu",
                MOST_RULES, count);
}

int admit_fields(const struct call *call, const JobSpec *spec, const JobSpec *before,
                 struct error *err)
{
    const seconds times[] = {spec->time_limit, spec->time_min, spec->begin, spec->deadline};
    for (size_t i = 0; i < ARRAY_LEN(times); i++)
        if (times[i] < 0 || times[i] > FOREVER)
            return fail(err, ERR_INVALID, "a time is out of range");
    if (strlen(spec->name) > MOST_NAME_BYTES || strlen(spec->account) > MOST_NAME_BYTES)
        return fail(err, ERR_LIMIT, "the name of a job or an account has %d bytes at most",
                    MOST_NAME_BYTES);
    if ((!before || !text_equal(spec->account, before->account)) &&
        roster_check_printable(spec->account, err) < 0)
        return fail_within(err, "Invalid account");
    for (size_t i = 0; i < spec->n_parts; i++)
        if (check_rule_count(spec->parts[i], err) < 0)
            return -1;
    if (spec->time_limit && spec->time_min > spec->time_limit &&
        (!before || spec->time_min != before->time_min))
        return fail(err, ERR_INVALID,
                    "Invalid time-min specification: it is longer than the job's time limit");
    if (call->role >= ROLE_OPERATOR)
        return 0;
    if (spec->priority != (before ? before->priority : 0))
        return fail(err, ERR_DENIED,
                    "Access/permission denied: only an operator may set a priority; try --nice");
    if (spec->nice < (before ? MIN(before->nice, 0) : 0))
        return fail(err, ERR_DENIED,
                    "Access/permission denied: only an operator may give a negative nice value");
    return 0;
}

/* ---- Partitions ---- */

static int check_list(const struct partition *partition, const struct access_list *list,
                      const char *what, const char *const *names, size_t count, struct error *err)
{
    bool allowed = !list->allowed.count;
    for (size_t i = 0; i < count; i++) {
        if (!list->allowed.count && text_is_among(names[i], list->denied.at, list->denied.count))
            return fail(err, ERR_DENIED, "partition %s is closed to the %s %s", partition->name,
                        what, names[i]);
        allowed |= text_is_among(names[i], list->allowed.at, list->allowed.count);
    }
    if (allowed)
        return 0;

    struct buf open_to = {0};
    text_join(&open_to, list->allowed.at, list->allowed.count, ",");
    error_set(err, ERR_DENIED, "partition %s is only for the %s %s", partition->name, what,
              buf_text(&open_to));
    buf_free(&open_to);
    return -1;
}

static int check_entry(struct core *core, const struct partition *partition,
                       const struct call *call, const char *user, const JobSpec *spec,
                       struct error *err)
{
    const Caller *caller = call->origin->caller;
    const char *host = call->origin->host ? call->origin->host : spec->submit_host;
    if (partition->state == PARTITION_DRAIN || partition->state == PARTITION_INACTIVE)
        return fail(err, ERR_STATE, "Required partition not available: %s is %s", partition->name,
                    partition_state_name(partition->state));
    if (partition->root_only && caller->uid != 0)
        return fail(err, ERR_DENIED, "Access/permission denied: partition %s is only for root",
                    partition->name);
    if (partition->disable_root_jobs && caller->uid == 0)
        return fail(err, ERR_DENIED, "Access/permission denied: root may not use partition %s",
                    partition->name);
    if (call->role != ROLE_ADMIN && check_list(partition, &partition->groups, "group",
                                               caller->groups, caller->n_groups, err) < 0)
        return fail_within(err, "User's group not permitted to use this partition");
    if (membership_check(core, user, spec, partition, err) < 0)
        return -1;
    if (check_list(partition, &partition->submit_hosts, "submit host", &host, 1, err) < 0)
        return fail_within(err, "Access/permission denied");
    return 0;
}

static int refuse_unknown(const struct cluster *cluster, const char *name, struct error *err)
{
    struct buf known = {0};
    vec_each (partition, &cluster->partitions) {
        if ((*partition)->hidden)
            continue;
        buf_separate(&known, ", ");
        buf_puts(&known, (*partition)->name);
    }
    if (name)
        error_set(err, ERR_INVALID, "Invalid partition name specified: there is no %s, only %s",
                  name, known.length ? buf_text(&known) : "hidden ones");
    else
        error_set(err, ERR_INVALID,
                  "No partition specified or system default partition: give -p with one of %s",
                  buf_text(&known));
    buf_free(&known);
    return -1;
}

/* Keeps in `names` those that are open. If none is, `err` says why the last was not. */
static int keep_open(struct core *core, struct call *call, const char *user, const JobSpec *spec,
                     string_vec *names, struct error *err)
{
    const struct cluster *cluster = core->cluster;
    size_t kept = 0;
    vec_each (name, names) {
        const struct partition *partition = cluster_find_partition(cluster, *name);
        if (!partition)
            return refuse_unknown(cluster, *name, err);
        if (text_is_among(*name, names->at, kept))
            continue;
        if (check_entry(core, partition, call, user, spec, err) == 0)
            names->at[kept++] = *name;
        else if (cluster->settings.enforce_partition_limits == ENFORCE_ALL)
            return -1;
        else
            warnings_add(&call->warnings, "the job will not run in %s: %s", *name, err->message);
    }
    names->count = kept;
    return kept ? 0 : -1;
}

static int admit_part(struct core *core, struct call *call, const char *user, const JobSpec *spec,
                      Part *part, struct error *err)
{
    const struct cluster *cluster = core->cluster;
    string_vec names = {0};
    text_split(&core->scratch, part->partitions, ",", &names);
    if (!names.count && !cluster->default_partition)
        return refuse_unknown(cluster, NULL, err);
    if (!names.count)
        vec_push(&names, cluster->default_partition->name);

    int result = keep_open(core, call, user, spec, &names, err);
    struct buf open = {0};
    text_join(&open, names.at, names.count, ",");
    part->partitions = arena_take(&core->scratch, &open);
    vec_free(&names);
    return result;
}

int admit_partitions(struct core *core, struct call *call, const char *user, JobSpec *spec,
                     struct error *err)
{
    if (membership_settle(core, user, spec, err) < 0)
        return -1;
    for (size_t i = 0; i < spec->n_parts; i++)
        if (admit_part(core, call, user, spec, spec->parts[i], err) < 0)
            return -1;
    return 0;
}

/* ---- Whether it could ever run ---- */

struct job admit_stand_in(const struct core *core, const struct owner *owner, const JobSpec *spec)
{
    return (struct job){
        .id = core->counters.next_job_id,
        .owner = owner,
        .submit_time = core->now,
        .eligible_time = core->now,
        .time_limit = spec->time_limit,
    };
}

static int check_supported(const JobSpec *spec, struct error *err)
{
    /* An earlier version may have listed what this one honours. */
    for (size_t i = 0; i < spec->n_unsupported; i++)
        if (!option_is_honoured(spec->unsupported[i]))
            return fail(err, ERR_UNSUPPORTED, "this version of Berth cannot honour %s",
                        spec->unsupported[i]);
    return 0;
}

static int check_deadline(const struct core *core, const JobSpec *spec, struct error *err)
{
    seconds start = MAX(core->now, spec->begin);
    if (start <= spec_latest_start(spec))
        return 0;
    return fail(err, ERR_INVALID,
                "Requested time limit is invalid: the job cannot end by its deadline");
}

int admit_job(struct core *core, const struct owner *owner, const JobSpec *spec, bool held,
              struct warnings *warnings, struct error *err)
{
    if (spec->form == JOB_SPEC__FORM__PODS) /* a node for them may yet come */
        return 0;
    struct job job = admit_stand_in(core, owner, spec);
    sched_adopt(core->sched, &job, spec);
    int result = sched_admit(core->sched, &job, warnings, err);
    sched_forget(core->sched, &job);
    if (result == 0)
        result = replicas_admit(core, owner, spec, warnings, err);
    attachments_warn(spec, core->cluster, warnings);
    if (result == 0 && (check_deadline(core, spec, err) < 0 || check_supported(spec, err) < 0))
        result = -1;

    if (result == 0 || !held || (err->code != ERR_IMPOSSIBLE && err->code != ERR_UNSUPPORTED))
        return result;
    warnings_add(warnings, "the job is held, and cannot be released as it is: %s", err->message);
    return 0;
}
