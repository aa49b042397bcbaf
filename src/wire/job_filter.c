#include "wire/job_filter.h"

#include "base/hostlist.h"
#include "base/text.h"
#include "model/job.h"
#include "model/task_set.h"

static const JobFilter everything = JOB_FILTER__INIT;

int job_matcher_init(struct job_matcher *matcher, const JobFilter *filter, struct error *err)
{
    *matcher = (struct job_matcher){.filter = filter ? filter : &everything};
    if (!*matcher->filter->nodes)
        return 0;
    string_vec names = {0};
    int result =
        hostlist_expand(&matcher->arena, matcher->filter->nodes, HOSTLIST_MOST_NAMES, &names, err);
    vec_each (name, &names)
        map_put_text(&matcher->nodes, *name, (char *)*name);
    vec_free(&names);
    return result;
}

void job_matcher_free(struct job_matcher *matcher)
{
    map_free(&matcher->nodes);
    arena_free(&matcher->arena);
}

/* For the names of accounts and QOS, which have no case. */
static bool folded_matches(const char *name, const char *const *wanted, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (text_equal_nocase(name, wanted[i]))
            return true;
    return !count;
}

static bool word_matches(const char *word, const char **wanted, size_t count)
{
    return !count || text_is_among(word, wanted, count);
}

bool job_may_match(const struct job_matcher *matcher, uint32_t uid, const char *name)
{
    const JobFilter *filter = matcher->filter;
    bool uid_matches = !filter->n_uids;
    for (size_t i = 0; i < filter->n_uids && !uid_matches; i++)
        uid_matches = filter->uids[i] == uid;
    return uid_matches && word_matches(name, filter->names, filter->n_names);
}

bool job_state_matches(const struct job_matcher *matcher, JobState state, bool completing)
{
    const JobFilter *filter = matcher->filter;
    if (!filter->n_states && !filter->completing)
        return true;
    if (completing)
        return filter->completing;
    for (size_t i = 0; i < filter->n_states; i++)
        if (filter->states[i] == state)
            return true;
    return false;
}

static bool partition_matches(const JobFilter *filter, const JobRecord *record)
{
    for (size_t i = 0; i < filter->n_partitions; i++)
        for (size_t part = 0; part < record->n_parts; part++)
            if (text_list_has(record->parts[part]->partitions, filter->partitions[i]))
                return true;
    return !filter->n_partitions;
}

static bool node_matches(const struct job_matcher *matcher, const JobRecord *record,
                         struct arena *scratch)
{
    if (!*matcher->filter->nodes)
        return true;
    string_vec names = {0};
    struct error ignored;
    for (size_t part = 0; part < record->n_parts && record->state != JOB_STATE__PENDING; part++)
        hostlist_expand(scratch, record->parts[part]->nodelist, SIZE_MAX, &names, &ignored);
    bool found = false;
    vec_each (name, &names)
        found |= map_get_text(&matcher->nodes, *name) != NULL;
    vec_free(&names);
    return found;
}

static bool spec_matches(const JobFilter *filter, const JobRecord *record, struct arena *scratch)
{
    if (!filter->n_qos && !*filter->reservation && !*filter->wckey)
        return true;
    const JobSpec *spec = MESSAGE_UNPACK(scratch, job_spec, record->spec.data, record->spec.len);
    if (!spec || !spec->n_parts)
        return false;
    return folded_matches(*spec->qos ? spec->qos : QOS_DEFAULT, filter->qos, filter->n_qos) &&
           (!*filter->wckey || text_list_has(filter->wckey, spec->wckey)) &&
           (!*filter->reservation || text_equal(filter->reservation, spec->parts[0]->reservation));
}

bool job_matches(const struct job_matcher *matcher, const JobRecord *record, struct arena *scratch)
{
    const JobFilter *filter = matcher->filter;
    return job_may_match(matcher, record->uid, record->name) &&
           job_state_matches(matcher, record->state, record->completing) &&
           folded_matches(record->account, filter->accounts, filter->n_accounts) &&
           partition_matches(filter, record) && node_matches(matcher, record, scratch) &&
           spec_matches(filter, record, scratch);
}

bool job_ref_matches(const JobRef *ref, const JobRecord *record)
{
    if (!*ref->tasks)
        return ref->id == record->array_id || ref->id - record->id < record->n_parts;
    if (ref->id != record->array_id)
        return false;

    struct task_set named = {0}, waiting = {0};
    struct error ignored;
    task_set_parse(&named, ref->tasks, JOB_ID_MOST, NULL, &ignored);
    bool found = task_set_has(&named, record->array_task);
    if (*record->array_tasks) {
        task_set_parse(&waiting, record->array_tasks, JOB_ID_MOST, NULL, &ignored);
        task_set_intersect(&waiting, &named);
        found = waiting.ranges.count > 0;
    }
    task_set_free(&named);
    task_set_free(&waiting);
    return found;
}
