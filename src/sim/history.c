#include "sim/history.h"

#include "base/sizes.h"
#include "base/text.h"
#include "client/client.h"
#include "model/job.h"
#include "model/states.h"

/* Who a job was, beside its trace_job, until dependencies have been linked. */
struct identity {
    job_id id, array_id;
    uint32_t array_throttle;
    const char *dependency;
    seconds eligible;
    size_t index;        /* in the sorted workload */
    size_t array_offset; /* among the tasks of its array */
};

struct gathering {
    struct workload *workload;
    seconds now;
    size_t still_running;
    struct map specs;      /* by their packed form, since most are repeated */
    struct map identities; /* by `order` of the job, and by the ids that a dependency may name */
    struct arena arena;
};

/* ---- Jobs ---- */

/* An array's tasks stay together, in the place of the array. */
static uint64_t order_of(job_id id, uint32_t task)
{
    return (uint64_t)id << 32 | task;
}

/* Keeps what bears on scheduling, and has no meaning that was tied to the old clock or ids. */
static const JobSpec *keep_spec(struct gathering *gathering, const JobSpec *real,
                                struct arena *scratch)
{
    JobSpec spec = *real;
    spec.process = NULL;
    spec.warning = NULL;
    spec.hold = false;
    spec.begin = spec.deadline = spec.time_limit = 0;
    spec.dependency = spec.array = spec.comment = spec.submit_dir = spec.submit_line = "";
    for (size_t i = 0; i < spec.n_parts; i++) {
        if (*spec.parts[i]->reservation)
            warnings_add(&gathering->workload->notes,
                         "reservations are not replayed, so their jobs queue with the others");
        spec.parts[i]->reservation = "";
    }

    ProtobufCBinaryData packed = message_pack(scratch, &spec);
    JobSpec *kept = map_get(&gathering->specs, packed.data, packed.len);
    if (!kept) {
        kept = message_copy(&gathering->workload->arena, &spec);
        map_put(&gathering->specs, arena_memdup(&gathering->arena, packed.data, packed.len),
                packed.len, kept);
    }
    return kept;
}

static void remember(struct gathering *gathering, uint64_t key, struct identity *identity)
{
    map_put(&gathering->identities, arena_memdup(&gathering->arena, &key, sizeof key), sizeof key,
            identity);
}

static struct identity *recall(const struct gathering *gathering, uint64_t key)
{
    return map_get(&gathering->identities, &key, sizeof key);
}

static const char *label_of(const JobRecord *record, struct arena *arena)
{
    if (*record->array_tasks)
        return arena_printf(arena, "%u_[%s]", record->array_id, record->array_tasks);
    if (record->array_id)
        return arena_printf(arena, "%u_%u", record->array_id, record->array_task);
    return arena_printf(arena, "%u", record->id);
}

static void add_job(struct gathering *gathering, const JobRecord *record, struct arena *scratch)
{
    struct workload *workload = gathering->workload;
    const JobSpec *spec = MESSAGE_UNPACK(scratch, job_spec, record->spec.data, record->spec.len);
    const char *label = label_of(record, &workload->arena);
    if (!spec || !spec->n_parts || !record->n_grants) {
        drops_add(&workload->drops,
                  job_state_is_final(record->state) ? "never started" : "still waiting", "job %s",
                  label);
        return;
    }

    seconds end = record->end_time ? record->end_time : gathering->now;
    seconds eligible = MIN(MAX(record->eligible_time, record->submit_time), record->start_time);
    gathering->still_running += !record->end_time;
    struct trace_job job = {
        .label = label,
        .order = record->array_id ? order_of(record->array_id, record->array_task)
                                  : order_of(record->id, ANY_TASK),
        .submitter = {record->uid, workload_name(workload, record->user),
                      workload_name(workload, record->account)},
        .submit = record->submit_time,
        .begin = MAX(record->submit_time, spec->begin),
        .time_limit = spec->time_limit,
        .size = {.total = amounts_of_record(record),
                 .gpu_type = "",
                 .partitions = workload_name(workload, spec->parts[0]->partitions)},
        .run_time = MAX(end - record->start_time, 1),
        .recorded_start = record->start_time,
        .recorded_wait = record->start_time - eligible,
        .spec = keep_spec(gathering, spec, scratch),
    };
    vec_push(&workload->jobs, job);

    struct identity *identity = ARENA_NEW(&gathering->arena, struct identity);
    *identity = (struct identity){
        .id = record->id,
        .array_id = record->array_id,
        .array_throttle = record->array_throttle,
        .dependency = arena_strdup(&gathering->arena, spec->dependency),
        .eligible = eligible,
    };
    remember(gathering, job.order, identity);
}

/* ---- Arrays and dependencies ---- */

/* A task that was changed after its submission is replayed as an array of its own. */
static bool is_same_array(const struct trace_job *a, const struct trace_job *b)
{
    return a->order >> 32 == b->order >> 32 && a->spec == b->spec &&
           a->time_limit == b->time_limit && a->begin == b->begin;
}

/* The job did start, so each condition was met. Here it need only wait for the same moment, since
 * no replayed job fails. Returns false if the job that it names is not in the workload. */
static bool translate(const struct gathering *gathering, struct condition *condition, size_t own)
{
    if (condition->kind == SINGLETON)
        return true;
    const struct identity *target = recall(gathering, order_of(condition->job, condition->task));
    if (!target || target->index >= own)
        return false;
    bool names_task =
        target->array_id && (condition->task != ANY_TASK || condition->job != target->array_id);
    condition->job = (uint32_t)target->index;
    condition->task = names_task ? (uint32_t)target->array_offset : ANY_TASK;
    if (condition->kind == AFTER_OK || condition->kind == AFTER_NOT_OK)
        condition->kind = AFTER_ANY;
    return true;
}

/* What cannot be replayed, such as a hold, lasts as long as it really did. */
static void link_dependency(struct gathering *gathering, struct trace_job *job,
                            const struct identity *identity)
{
    struct dependency *dependency = ARENA_NEW(&gathering->workload->arena, struct dependency);
    struct error ignored;
    bool is_whole =
        *identity->dependency && dependency_parse(dependency, identity->dependency, &ignored) == 0;
    for (size_t i = 0; is_whole && i < dependency->conditions.count; i++)
        is_whole = translate(gathering, &dependency->conditions.at[i], identity->index);
    if (is_whole) {
        job->dependency = dependency;
    } else {
        dependency_free(dependency);
        job->begin = identity->eligible;
    }
}

static void link_jobs(struct gathering *gathering)
{
    struct workload *workload = gathering->workload;
    struct trace_job *leader = NULL;
    vec_each (job, &workload->jobs) {
        struct identity *identity = recall(gathering, job->order);
        identity->index = (size_t)(job - workload->jobs.at);
        if (!identity->array_id)
            continue;
        if (!leader || !is_same_array(leader, job))
            leader = job;
        leader->array_throttle = identity->array_throttle;
        identity->array_offset = leader->array_size++;
        remember(gathering, order_of(identity->id, ANY_TASK), identity);
        remember(gathering, order_of(identity->array_id, ANY_TASK), identity);
    }
    vec_each (job, &workload->jobs) {
        const struct identity *identity = recall(gathering, job->order);
        if (!identity->array_offset)
            link_dependency(gathering, job, identity);
    }
}

/* ---- Asking the controller ---- */

static int fetch_capacity(struct client *client, struct gathering *gathering, struct error *err)
{
    Empty nothing = EMPTY__INIT;
    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_LIST_NODES;
    request.list_nodes = &nothing;
    const Reply *reply = client_call(client, &request, &gathering->arena, err);
    if (!reply)
        return -1;

    struct workload *workload = gathering->workload;
    workload->source = arena_printf(&workload->arena, "the history of %s", reply->cluster);
    gathering->now = reply->now;
    for (size_t i = 0; i < reply->n_nodes; i++) {
        const NodeInfo *node = reply->nodes[i];
        workload->recorded_capacity.cpu_milli += (uint64_t)node->cpus * MILLI;
        for (size_t k = 0; k < node->n_devices; k++)
            if (text_equal(node->devices[k]->kind, "gpu"))
                workload->recorded_capacity.gpu_milli += node->devices[k]->milli;
    }
    return 0;
}

static int fetch_roster(struct client *client, struct workload *workload, struct error *err)
{
    Empty nothing = EMPTY__INIT;
    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_LIST_ROSTER;
    request.list_roster = &nothing;
    const Reply *reply = client_call(client, &request, &workload->arena, err);
    workload->roster = reply ? reply->roster : NULL;
    return reply ? 0 : -1;
}

static int fetch_jobs(struct client *client, struct gathering *gathering, seconds since,
                      struct error *err)
{
    ListHistory list = LIST_HISTORY__INIT;
    list.since = since;
    list.until = gathering->now;
    struct arena page = {0};
    const Reply *reply;
    do {
        arena_reset(&page);
        Request request = REQUEST__INIT;
        request.body_case = REQUEST__BODY_LIST_HISTORY;
        request.list_history = &list;
        reply = client_call(client, &request, &page, err);
        for (size_t i = 0; reply && i < reply->n_jobs; i++)
            add_job(gathering, reply->jobs[i], &page);
    } while (reply && (list.page = reply->next_page));
    arena_free(&page);
    return reply ? 0 : -1;
}

static int gather(struct client *client, struct gathering *gathering, seconds since,
                  struct error *err)
{
    struct workload *workload = gathering->workload;
    if (fetch_capacity(client, gathering, err) < 0 || fetch_roster(client, workload, err) < 0 ||
        fetch_jobs(client, gathering, since, err) < 0)
        return -1;
    if (!workload->jobs.count)
        return fail(err, ERR_NOT_FOUND, "no job has run on this cluster%s",
                    since ? " since then: give an earlier --since" : " yet");
    if (gathering->still_running)
        warnings_add(&workload->notes,
                     "jobs that still run (%zu) are replayed as if they ended now",
                     gathering->still_running);
    workload_sort(workload);
    link_jobs(gathering);
    return 0;
}

int history_load(seconds since, struct workload *workload, struct error *err)
{
    struct gathering gathering = {.workload = workload};
    struct client client;
    client_init(&client);
    int result = gather(&client, &gathering, since, err);
    client_close(&client);
    map_free(&gathering.specs);
    map_free(&gathering.identities);
    arena_free(&gathering.arena);
    return result;
}
