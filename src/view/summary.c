#include "view/summary.h"

#include <math.h>

#include "base/text.h"
#include "model/message.h"
#include "model/states.h"
#include "model/task_set.h"
#include "view/job_fields.h"
#include "view/json.h"

enum {
    MOST_TASK_BYTES = 4096,
    MOST_COMMENT_BYTES = 1024, /* it may have megabytes, and everyone is sent every summary */
};

static void add_gpus(struct summary *summary, const char *type, uint64_t milli)
{
    struct gpu_amount *amount = summary->gpus, *end = amount + summary->gpu_type_count;
    while (amount < end && !text_equal(amount->type, type))
        amount++;
    summary->gpu_type_count += amount == end;
    amount->type = type;
    amount->milli += milli;
    summary->gpu_milli += milli;
}

static void add_amounts(struct summary *summary, const PartTotals *part)
{
    summary->node_count += part->nodes;
    summary->cpu_milli += part->cpu_milli;
    summary->memory_mib += part->memory_mib;
    for (size_t i = 0; i < part->n_devices; i++)
        if (text_equal(part->devices[i]->kind, "gpu"))
            add_gpus(summary, part->devices[i]->type, part->devices[i]->milli);
}

static const char *idle_word(const Idleness *idleness)
{
    static const char *const words[] = {"warned", "lent", "reclaimed"};
    return idleness && (size_t)idleness->stage < ARRAY_LEN(words) ? words[idleness->stage] : NULL;
}

static uint32_t count_tasks(const JobRecord *job)
{
    if (!*job->array_tasks)
        return 1;
    struct task_set tasks = {0};
    struct error ignored; /* the text is the controller's */
    task_set_parse(&tasks, job->array_tasks, UINT32_MAX, NULL, &ignored);
    uint32_t count = (uint32_t)task_set_count(&tasks);
    task_set_free(&tasks);
    return count;
}

static struct summary borrow_from(const JobRecord *job, struct arena *arena)
{
    const GpuUse *use = job->gpu_use;
    bool waits = job->state == JOB_STATE__PENDING;
    bool has_started = !waits && job->n_parts && *job->parts[0]->nodelist;
    struct summary summary = {
        .id = job->id,
        .attempt = job->attempt,
        .uid = job->uid,
        .tasks = count_tasks(job),
        .priority = job->priority,
        .exit_code = job->exit_code,
        .state = job->state,
        .hold = job->hold,
        .completing = job->completing,
        .has_started = has_started,
        .submit_time = job->submit_time,
        .start_time = has_started ? job->start_time : 0,
        .expected_start = waits ? job->start_time : 0,
        .end_time = job->end_time,
        .time_limit = job->time_limit,
        .suspended_since = job->state == JOB_STATE__SUSPENDED ? job->suspend_time : 0,
        .suspended_for = job->suspended_for,
        .gpu_percent =
            use && use->measured_ms ? 100.0 * (double)use->busy_ms / (double)use->measured_ms : -1,
        .idle = idle_word(job->idleness),
        .name = job->name,
        .user = job->user,
        .account = job->account,
        .partition = job->n_parts ? job->parts[0]->partitions : "",
    };
    size_t most_types = 1;
    for (size_t i = 0; i < job->n_parts; i++)
        most_types += job->parts[i]->n_devices;
    summary.gpus = ARENA_ARRAY(arena, struct gpu_amount, most_types);
    for (size_t i = 0; i < job->n_parts; i++)
        add_amounts(&summary, job->parts[i]);
    return summary;
}

/* Returns the end of the copy. */
static char *move_text(const char **text, char *to)
{
    const char *original = *text;
    *text = to;
    return stpcpy(to, original) + 1;
}

static struct summary *make_own(const struct summary *borrowed)
{
#define TEXT_AT(member) offsetof(struct summary, member)
    static const size_t texts[] = {TEXT_AT(label),   TEXT_AT(name),  TEXT_AT(user),
                                   TEXT_AT(account), TEXT_AT(qos),   TEXT_AT(partition),
                                   TEXT_AT(reason),  TEXT_AT(nodes), TEXT_AT(comment)};
    size_t types = borrowed->gpu_type_count;
    size_t size = sizeof *borrowed + types * sizeof *borrowed->gpus;
    for (size_t i = 0; i < types; i++)
        size += strlen(borrowed->gpus[i].type) + 1;
    for (size_t i = 0; i < ARRAY_LEN(texts); i++)
        size += strlen(*(const char *const *)((const char *)borrowed + texts[i])) + 1;

    struct summary *own = xmalloc(size);
    *own = *borrowed;
    own->gpus = memcpy(own + 1, borrowed->gpus, types * sizeof *own->gpus);
    char *next = (char *)(own->gpus + types);
    for (size_t i = 0; i < types; i++)
        next = move_text(&own->gpus[i].type, next);
    for (size_t i = 0; i < ARRAY_LEN(texts); i++)
        next = move_text((const char **)((char *)own + texts[i]), next);
    return own;
}

static const char *start_of_comment(const char *comment, struct arena *arena)
{
    size_t length = strnlen(comment, MOST_COMMENT_BYTES);
    while (length && (comment[length] & 0xc0) == 0x80)
        length--;
    return comment[length] ? arena_printf(arena, "%.*s...", (int)length, comment) : comment;
}

struct summary *summary_of(const JobRecord *job, const JobSpec *spec)
{
    static const struct display display = {.most_task_bytes = MOST_TASK_BYTES};
    struct arena arena = {0};
    struct summary summary = borrow_from(job, &arena);
    if (!spec)
        spec = MESSAGE_UNPACK(&arena, job_spec, job->spec.data, job->spec.len);
    summary.qos = spec ? spec->qos : "";
    summary.comment = spec ? start_of_comment(spec->comment, &arena) : "";

    struct row row = {&display, .job = job};
    struct buf label = {0}, reason = {0}, nodes = {0};
    row_label(&label, &row);
    row_reason_name(&reason, &row);
    for (size_t i = 0; i < job->n_parts; i++) {
        if (*job->parts[i]->nodelist)
            buf_separate(&nodes, ",");
        buf_puts(&nodes, job->parts[i]->nodelist);
    }
    summary.label = buf_text(&label);
    summary.reason = buf_text(&reason);
    summary.nodes = buf_text(&nodes);

    struct summary *own = make_own(&summary);
    buf_free(&label);
    buf_free(&reason);
    buf_free(&nodes);
    arena_free(&arena);
    return own;
}

const char *summary_state(const struct summary *job)
{
    return job->completing ? COMPLETING_NAME : job_state_name(job->state);
}

static json_t *word_or_null(const char *word)
{
    return word ? json_string(word) : json_null();
}

static json_t *gpu_types_to_json(const struct summary *job)
{
    struct buf types = {0};
    for (size_t i = 0; i < job->gpu_type_count; i++) {
        if (*job->gpus[i].type)
            buf_separate(&types, ",");
        buf_puts(&types, job->gpus[i].type);
    }
    json_t *text = json_text(buf_text(&types));
    buf_free(&types);
    return text;
}

json_t *summary_to_json(const struct summary *job)
{
    const char *holder = job->hold == JOB_RECORD__HOLD__BY_OPERATOR ? "operator" : "user";
    bool has_exited = job->has_started && job->end_time;
    return JSON_MEMBERS(
        {"id", json_integer(job->id)}, {"job", json_text(job->label)},
        {"attempt", json_integer(job->attempt)}, {"name", json_text(job->name)},
        {"user", json_text(job->user)}, {"uid", json_integer(job->uid)},
        {"account", json_text(job->account)}, {"qos", json_text(job->qos)},
        {"partition", json_text(job->partition)}, {"state", json_text(summary_state(job))},
        {"reason", json_text(job->reason)}, {"held", word_or_null(job->hold ? holder : NULL)},
        {"priority", json_integer(job->priority)}, {"submit_time", json_integer(job->submit_time)},
        {"start_time", json_moment(job->start_time)},
        {"expected_start", json_moment(job->expected_start)},
        {"end_time", json_moment(job->end_time)}, {"time_limit", json_moment(job->time_limit)},
        {"suspended_since", json_moment(job->suspended_since)},
        {"suspended_for", json_integer(job->suspended_for)}, {"nodes", json_text(job->nodes)},
        {"node_count", json_integer(job->node_count)}, {"cpus", json_milli(job->cpu_milli)},
        {"memory_mib", json_integer((json_int_t)job->memory_mib)},
        {"gpus", json_milli(job->gpu_milli)}, {"gpu_type", gpu_types_to_json(job)},
        {"gpu_percent",
         job->gpu_percent < 0 ? json_null() : json_integer(lround(job->gpu_percent))},
        {"idle", word_or_null(job->idle)},
        {"exit_code", has_exited ? json_integer(job->exit_code) : json_null()},
        {"comment", json_text(job->comment)});
}

json_t *change_to_json(const Change *change)
{
    const NodeRecord *node = change->node;
    const char *type = change->job ? "job" : "node";
    struct summary *job = change->job ? summary_of(change->job, NULL) : NULL;
    json_t *subject =
        job ? summary_to_json(job)
            : JSON_MEMBERS({"name", json_text(node->name)}, {"drain", json_boolean(node->drain)},
                           {"down", json_boolean(node->down)}, {"reason", json_text(node->reason)});
    free(job);
    return JSON_MEMBERS({"type", json_string(type)}, {"time", json_integer(change->time)},
                        {type, subject});
}
