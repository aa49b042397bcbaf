#include "view/job_fields.h"

#include <ctype.h>
#include <grp.h>
#include <pwd.h>

#include "base/bitset.h"
#include "base/sizes.h"
#include "base/text.h"
#include "model/breach.h"
#include "model/job.h"
#include "model/states.h"
#include "model/step_number.h"

bool row_is_waiting(const struct row *row)
{
    return row->job->state == JOB_STATE__PENDING && !row->job->completing;
}

bool row_has_started(const struct row *row)
{
    return !row_is_waiting(row) && *row->totals->nodelist;
}

static void put_step_suffix(struct buf *out, const struct row *row)
{
    if (!row->step)
        return;
    buf_putc(out, '.');
    step_number_format(out, row->step->key->step, 0);
}

void row_tasks_of_array(struct buf *out, const struct row *row)
{
    const JobRecord *job = row->job;
    size_t length = strlen(job->array_tasks), most = row->display->most_task_bytes;
    if (!length) {
        if (job->array_id)
            buf_put_number(out, job->array_task, 0);
        return;
    }
    bool fits = length < most;
    buf_add(out, job->array_tasks, fits ? length : most - MIN(most, sizeof "..."));
    if (!fits)
        buf_puts(out, "...");
    if (job->array_throttle) {
        buf_putc(out, '%');
        buf_put_number(out, job->array_throttle, 0);
    }
}

void row_id(struct buf *out, const struct row *row)
{
    const JobRecord *job = row->job;
    buf_put_number(out, job->array_id ? job->array_id : job->id, 0);
    if (job->array_id) {
        buf_puts(out, *job->array_tasks ? "_[" : "_");
        row_tasks_of_array(out, row);
        buf_puts(out, *job->array_tasks ? "]" : "");
    } else if (job->n_parts > 1) {
        buf_putc(out, '+');
        buf_put_number(out, row->part_number, 0);
    }
    put_step_suffix(out, row);
}

void row_label(struct buf *out, const struct row *row)
{
    JobRecord whole = *row->job;
    whole.n_parts = MIN(whole.n_parts, 1U);
    row_id(out, &(struct row){row->display, .job = &whole});
}

void row_raw_id(struct buf *out, const struct row *row)
{
    buf_put_number(out, (uint64_t)row_job_number(row), 0);
    put_step_suffix(out, row);
}

/* Tasks that wait together come after those that have left them. */
int64_t row_id_rank(const struct row *row)
{
    const JobRecord *job = row->job;
    uint32_t within = *job->array_tasks ? UINT32_MAX : job->array_task;
    return row_array_or_job_number(row) << 32 | within;
}

int64_t row_job_number(const struct row *row)
{
    return (int64_t)row->job->id + row->part_number;
}

int64_t row_array_or_job_number(const struct row *row)
{
    return row->job->array_id ? row->job->array_id : row_job_number(row);
}

int64_t row_array_task(const struct row *row)
{
    return row->job->array_id && !*row->job->array_tasks ? row->job->array_task : NO_NUMBER;
}

int64_t row_leader(const struct row *row)
{
    return row->job->n_parts > 1 ? row->job->id : NO_NUMBER;
}

int64_t row_part_offset(const struct row *row)
{
    return row->job->n_parts > 1 ? row->part_number : NO_NUMBER;
}

void row_part_ids(struct buf *out, const struct row *row)
{
    if (row->job->n_parts > 1)
        buf_printf(out, "%u-%zu", row->job->id, row->job->id + row->job->n_parts - 1);
}

void row_name(struct buf *out, const struct row *row)
{
    buf_puts(out, row->step ? row->step->spec->name : row->job->name);
}

/* A look-up may cross the network, and a listing has few groups. */
void row_group(struct buf *out, const struct row *row)
{
    static struct map names;
    static struct arena arena;
    const uint32_t *gid = &row->job->gid;
    char *name = map_get(&names, gid, sizeof *gid);
    if (!name) {
        const struct group *entry = getgrgid(*gid);
        name = entry ? arena_strdup(&arena, entry->gr_name) : arena_printf(&arena, "%u", *gid);
        map_put(&names, arena_memdup(&arena, gid, sizeof *gid), sizeof *gid, name);
    }
    buf_puts(out, name);
}

void row_cluster(struct buf *out, const struct row *row)
{
    buf_puts(out, row->display->cluster);
}

void row_state(struct buf *out, const struct row *row)
{
    if (row->step)
        buf_puts(out, job_state_name(row->step->state));
    else
        buf_puts(out, row->job->completing ? "COMPLETING" : job_state_name(row->job->state));
}

void row_state_code(struct buf *out, const struct row *row)
{
    buf_puts(out, row->job->completing ? "CG" : job_state_code(row->job->state));
}

void row_cancelled_by(struct buf *out, const struct row *row)
{
    if (!row->job->cancelled_by_user)
        return;
    const struct passwd *entry = getpwuid(row->job->cancelled_by);
    if (entry)
        buf_puts(out, entry->pw_name);
    else
        buf_put_number(out, row->job->cancelled_by, 0);
}

void row_reason_name(struct buf *out, const struct row *row)
{
    if (row->job->reason == REASON__LIMIT && row->job->breach)
        breach_put_reason(out, row->job->breach);
    else
        buf_puts(out, reason_name(row->job->reason));
}

void row_limit(struct buf *out, const struct row *row)
{
    if (row->job->reason == REASON__LIMIT && row->job->breach)
        breach_describe(out, row->job->breach);
}

void row_reason(struct buf *out, const struct row *row)
{
    row_reason_name(out, row);
    if (*row->job->reason_detail) {
        buf_puts(out, ", ");
        buf_puts(out, row->job->reason_detail);
    }
}

int64_t row_wait_status(const struct row *row)
{
    if (row->step)
        return row->step->exit_code << 8 | row->step->exit_signal;
    return row->job->exit_code << 8 | row->job->exit_signal;
}

int64_t row_derived_wait_status(const struct row *row)
{
    return row->job->derived_exit_code << 8 | row->job->derived_exit_signal;
}

void put_exit(struct buf *out, int64_t status)
{
    buf_put_number(out, (uint64_t)status >> 8, 0);
    buf_putc(out, ':');
    buf_put_number(out, (uint64_t)status & 0xff, 0);
}

void row_exit(struct buf *out, const struct row *row)
{
    put_exit(out, row_wait_status(row));
}

void row_derived_exit(struct buf *out, const struct row *row)
{
    put_exit(out, row_derived_wait_status(row));
}

int64_t row_start(const struct row *row)
{
    const JobRecord *job = row->job;
    if (row->step)
        return row->step->start_time;
    if (row_is_waiting(row))
        return job->start_time || job->eligible_time <= row->display->now ? job->start_time
                                                                          : job->eligible_time;
    return job->start_time ? job->start_time : job->end_time;
}

int64_t row_end(const struct row *row)
{
    const JobRecord *job = row->job;
    if (job->end_time)
        return job->end_time;
    seconds start = row_start(row);
    seconds end = start && job->time_limit ? start + job->time_limit + row_suspended(row) : 0;
    return job->preempt_time ? MIN(end, job->preempt_deadline) : end;
}

int64_t row_elapsed(const struct row *row)
{
    if (!row_has_started(row))
        return 0;
    const JobRecord *job = row->job;
    seconds end = row->step ? row->step->end_time : job->end_time;
    return MAX(0, (end ? end : row->display->now) - row_start(row) - row_suspended(row));
}

int64_t row_suspended(const struct row *row)
{
    const JobRecord *job = row->job;
    bool stands_still = job->state == JOB_STATE__SUSPENDED && !(row->step && row->step->end_time);
    seconds past = row->step && row->step->key->step != STEP_SCRIPT ? row->step->suspended_for
                                                                    : job->suspended_for;
    return past + (stands_still ? MAX(0, row->display->now - job->suspend_time) : 0);
}

int64_t row_suspend_time(const struct row *row)
{
    return row->job->suspend_time;
}

int64_t row_run_before_suspension(const struct row *row)
{
    const JobRecord *job = row->job;
    return job->suspend_time ? MAX(0, job->suspend_time - job->start_time - job->suspended_for) : 0;
}

/* A pass follows every event, so the verdict on a job that could start is always a current one. */
int64_t row_last_considered(const struct row *row)
{
    if (row_has_started(row))
        return row->job->start_time;
    return row_is_waiting(row) && !row->job->hold ? row->display->now : row->job->submit_time;
}

int64_t row_preempt_time(const struct row *row)
{
    return row->job->preempt_time;
}

void row_preemptor(struct buf *out, const struct row *row)
{
    if (row->job->preempted_by)
        buf_put_number(out, row->job->preempted_by, 0);
}

int64_t row_time_limit(const struct row *row)
{
    if (row->step)
        return row->step->spec->time_limit ? row->step->spec->time_limit : FOREVER;
    return row->job->time_limit ? row->job->time_limit : NO_NUMBER;
}

int64_t row_time_limit_minutes(const struct row *row)
{
    seconds limit = row_time_limit(row);
    return limit == NO_NUMBER || limit >= FOREVER ? NO_NUMBER : DIV_CEIL(limit, MINUTE);
}

void row_nodes(struct buf *out, const struct row *row)
{
    if (row->step)
        buf_puts(out, row->step->nodelist);
    else if (row_has_started(row))
        buf_puts(out, row->totals->nodelist);
}

void row_planned_nodes(struct buf *out, const struct row *row)
{
    if (row_is_waiting(row))
        buf_puts(out, row->totals->nodelist);
}

void row_first_node(struct buf *out, const struct row *row)
{
    for (size_t i = 0; i < row->job->n_grants && !out->length; i++)
        if (row->job->grants[i]->part == row->part_number)
            buf_puts(out, row->job->grants[i]->node);
}

int64_t row_node_count(const struct row *row)
{
    return row->step ? (int64_t)row->step->n_grants : row->totals->nodes;
}

int64_t row_task_count(const struct row *row)
{
    int64_t tasks = row->step ? 0 : row->totals->tasks;
    for (size_t i = 0; row->step && i < row->step->n_grants; i++)
        tasks += row->step->grants[i]->tasks;
    return tasks;
}

int64_t row_cpu_milli(const struct row *row)
{
    uint64_t milli = row->step ? 0 : row->totals->cpu_milli;
    for (size_t i = 0; row->step && i < row->step->n_grants; i++)
        milli += row->step->grants[i]->cpu_milli;
    return (int64_t)milli;
}

int64_t row_cpus(const struct row *row)
{
    return DIV_CEIL(row_cpu_milli(row), MILLI);
}

void row_distribution(struct buf *out, const struct row *row)
{
    const char *asked = row->part->distribution;
    size_t length = strcspn(asked, ":=,");
    if (length && *asked != '*') {
        buf_putc(out, (char)toupper((unsigned char)*asked));
        buf_add(out, asked + 1, length - 1);
    } else {
        buf_puts(out, row_task_count(row) > row_node_count(row) ? "Block" : "Cyclic");
    }
}

struct tres row_tres(const struct row *row)
{
    const PartTotals *totals = row->totals;
    struct tres tres = {0};
    if (row->step) {
        for (size_t i = 0; i < row->step->n_grants; i++)
            tres_add_grant(&tres, row->step->grants[i]);
        return tres;
    }
    tres = (struct tres){totals->cpu_milli, totals->memory_mib, totals->nodes, .billed = true,
                         .billing_beyond_cpus = totals->billing_beyond_cpus};
    for (size_t i = 0; i < totals->n_devices; i++) {
        const DeviceCount *device = totals->devices[i];
        tres_add_device(&tres, device->kind, device->type, device->milli);
    }
    return tres;
}

void row_tres_text(struct buf *out, const struct row *row)
{
    struct tres tres = row_tres(row);
    struct display display = *row->display;
    display.unconverted = false; /* Slurm's --noconvert leaves this text alone */
    tres_put(out, &tres, TRES_AS_SCONTROL, &display);
    tres_free(&tres);
}

void grant_put_devices(struct buf *out, const NodeGrant *grant)
{
    struct bitset numbers = {0};
    uint64_t milli = 0;
    for (size_t i = 0; i < grant->n_devices; i++) {
        const DeviceGrant *device = grant->devices[i];
        bool is_last = i + 1 == grant->n_devices;
        bitset_add(&numbers, device->number);
        milli += device->milli;
        if (!is_last && text_equal(grant->devices[i + 1]->kind, device->kind) &&
            text_equal(grant->devices[i + 1]->type, device->type))
            continue;
        put_device_name(out, device->kind, device->type);
        buf_putc(out, ':');
        count_format_milli(out, milli);
        buf_puts(out, "(IDX:");
        bitset_format(&numbers, out);
        buf_puts(out, is_last ? ")" : "),");
        bitset_clear(&numbers);
        milli = 0;
    }
    bitset_free(&numbers);
}
