#include "cli/sacct/selection.h"

#include <grp.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/sacct/columns.h"
#include "cli/view/job_filter.h"
#include "model/states.h"
#include "view/job_fields.h"
#include "wire/job_ref.h"

static int refuse_backwards_period(seconds since, seconds until, struct error *err)
{
    struct buf start = {0}, end = {0};
    moment_format(&start, since);
    moment_format(&end, until);
    error_set(err, ERR_INVALID, "Start time (%s) requested is after end time (%s)",
              buf_text(&start), buf_text(&end));
    buf_free(&start);
    buf_free(&end);
    return -1;
}

static int read_period(struct selection *selection, const struct sacct_options *options,
                       seconds now, struct error *err)
{
    const char *start = options->start;
    if (!start && !options->jobs)
        start = options->states ? "now" : "today";
    selection->until = FOREVER;
    if (start && moment_parse(start, now, MOMENT_PAST, &selection->since, err) < 0)
        return fail_within(err, "--starttime");
    if (options->end && moment_parse(options->end, now, MOMENT_PAST, &selection->until, err) < 0)
        return fail_within(err, "--endtime");
    if (!options->end && options->states && options->start)
        selection->until = selection->since;
    seconds until = selection->until == FOREVER ? now : selection->until;
    if (selection->since > until)
        return refuse_backwards_period(selection->since, until, err);
    selection->query.since = selection->since;
    selection->query.until = selection->until;
    return 0;
}

/* A job that is over now was once waiting and running, so the controller cannot select those. */
static int read_states(struct selection *selection, const char *list, struct arena *arena,
                       struct error *err)
{
    JobFilter *filter = selection->query.filter;
    selection->by_state = list && !text_equal_nocase(list, "all");
    if (!selection->by_state)
        return 0;
    if (filter_add_states(filter, list, arena, err) < 0)
        return -1;
    bool all_final = true;
    for (size_t i = 0; i < filter->n_states; i++) {
        selection->states |= 1U << filter->states[i];
        all_final &= job_state_is_final(filter->states[i]);
    }
    filter->completing = all_final && filter->n_states;
    if (!all_final)
        filter->n_states = 0;
    return 0;
}

static int read_range(struct range *range, const char *text, const char *option, struct error *err)
{
    const char *at = text;
    uint64_t least = 0, most = INT64_MAX;
    if (text) {
        bool valid = scan_number(&at, &least);
        most = least;
        if (!valid || (scan_char(&at, '-') && !scan_number(&at, &most)) || *at || most < least ||
            most > INT32_MAX)
            return fail(err, ERR_INVALID, "%s needs a number or MIN-MAX, and not '%s'", option,
                        text);
    }
    *range = (struct range){(int64_t)least, (int64_t)most};
    return 0;
}

static int read_time_limits(struct range *range, const struct sacct_options *options,
                            struct error *err)
{
    *range = (struct range){0, INT64_MAX};
    if (options->least_limit && time_limit_parse(options->least_limit, &range->least, err) < 0)
        return fail_within(err, "--timelimit-min");
    if (options->most_limit && time_limit_parse(options->most_limit, &range->most, err) < 0)
        return fail_within(err, "--timelimit-max");
    if (options->least_limit && !options->most_limit)
        range->most = range->least;
    return 0;
}

static int read_groups(struct selection *selection, const char *list, struct arena *arena,
                       struct error *err)
{
    const char **names = filter_split(arena, list, &selection->gid_count);
    selection->gids = ARENA_ARRAY(arena, uint32_t, selection->gid_count);
    for (size_t i = 0; i < selection->gid_count; i++) {
        const struct group *entry = getgrnam(names[i]);
        uint64_t gid = entry ? entry->gr_gid : 0;
        if (!entry && !text_to_number(names[i], UINT32_MAX, &gid))
            return fail(err, ERR_NOT_FOUND, "Invalid group: %s", names[i]);
        selection->gids[i] = (uint32_t)gid;
    }
    return 0;
}

static int read_filter(JobFilter *filter, const struct sacct_options *options, struct arena *arena,
                       struct error *err)
{
    FILTER_SET_WORDS(arena, filter, accounts, options->accounts);
    FILTER_SET_WORDS(arena, filter, names, options->names);
    FILTER_SET_WORDS(arena, filter, partitions, options->partitions);
    FILTER_SET_WORDS(arena, filter, qos, options->qos);
    filter->nodes = options->nodes ? options->nodes : "";
    if (options->jobs && job_refs_parse(filter, options->jobs, arena, err) < 0)
        return -1;
    if (options->all_users)
        return 0;
    if (!options->users && !options->jobs && getuid() != 0)
        MESSAGE_APPEND(arena, filter, uids, getuid());
    return filter_add_users(filter, options->users, arena, err);
}

int selection_read(struct selection *selection, const struct sacct_options *options, seconds now,
                   struct arena *arena, struct error *err)
{
    *selection = (struct selection){
        .query = LIST_HISTORY__INIT, .wckeys = options->wckeys, .reasons = options->reasons};
    selection->query.filter = MESSAGE_NEW(arena, job_filter);
    selection->query.all_attempts = options->duplicates;
    selection->query.steps = !options->only_jobs;
    selection->constraints =
        filter_split(arena, options->constraints, &selection->constraint_count);
    if (read_filter(selection->query.filter, options, arena, err) < 0 ||
        read_states(selection, options->states, arena, err) < 0 ||
        read_groups(selection, options->groups, arena, err) < 0 ||
        read_range(&selection->nodes, options->node_counts, "--nnodes", err) < 0 ||
        read_range(&selection->cpus, options->cpus, "--ncpus", err) < 0 ||
        read_time_limits(&selection->time_limit, options, err) < 0)
        return -1;
    return read_period(selection, options, now, err);
}

/* Whether [from, to) meets the period. A `to` of 0 has not come yet. */
static bool overlaps(seconds from, seconds to, seconds since, seconds until)
{
    return from && from <= until && (!to || to > since || (to == since && since < until));
}

static bool had_state(const struct selection *selection, const struct row *row, seconds until)
{
    const JobRecord *job = row->job;
    seconds since = MIN(selection->since, until), end = accounted_end(row);
    if (selection->states & 1U << JOB_STATE__PENDING &&
        overlaps(job->eligible_time, accounted_start(row), since, until))
        return true;
    if (selection->states & 1U << JOB_STATE__RUNNING && row_has_started(row) &&
        overlaps(job->start_time, end, since, until))
        return true;
    if (!(selection->states & 1U << accounted_state(job)))
        return false;
    return end ? end >= since && end <= until : job->state == JOB_STATE__SUSPENDED;
}

static bool is_in_period(const struct selection *selection, const struct row *row)
{
    seconds until = selection->until == FOREVER ? row->display->now : selection->until;
    seconds eligible = row->job->eligible_time;
    if (selection->by_state)
        return had_state(selection, row, until);
    return selection->query.filter->n_refs || (eligible && eligible <= until);
}

static bool is_within(struct range range, int64_t value)
{
    return value >= range.least && value <= range.most;
}

static bool has_reason(const char *reasons, const struct row *row)
{
    struct buf name = {0};
    row_reason_name(&name, row);
    bool has = text_list_has(reasons, buf_text(&name));
    buf_free(&name);
    return has;
}

bool selection_has(const struct selection *selection, const struct row *row)
{
    bool in_group = !selection->gid_count;
    for (size_t i = 0; i < selection->gid_count; i++)
        in_group |= selection->gids[i] == row->job->gid;
    for (size_t i = 0; i < selection->constraint_count; i++)
        if (!strstr(row->part->constraint, selection->constraints[i]))
            return false;
    return in_group && is_in_period(selection, row) &&
           is_within(selection->nodes, row_node_count(row)) &&
           is_within(selection->cpus, row_cpus(row)) &&
           is_within(selection->time_limit, row->job->time_limit) &&
           (!selection->wckeys || text_list_has(selection->wckeys, row->spec->wckey)) &&
           (!selection->reasons || has_reason(selection->reasons, row));
}
