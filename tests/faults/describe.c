#include "describe.h"

#include "ledger/step_id.h"
#include "model/states.h"

const char *enum_text(struct world *world, const ProtobufCEnumDescriptor *type, int value)
{
    return text_lower(&world->scratch, protobuf_c_enum_descriptor_get_value(type, value)->name);
}

const char *key_text(struct world *world, const StepKey *key)
{
    return arena_strdup(&world->scratch, step_name_of(step_id_of(key)).text);
}

const char *result_text(struct world *world, const StepResult *result)
{
    return TEXT(world, "%s ends: %s, %u", key_text(world, result->key),
                enum_text(world, &step_result__cause__descriptor, result->cause),
                result->exit_code);
}

static void print_grants(struct buf *text, const char *lead, const JobRecord *job)
{
    for (size_t i = 0; i < job->n_grants; i++) {
        const NodeGrant *grant = job->grants[i];
        buf_printf(text, "%s%s:%s", i ? " " : lead, grant->node, grant->cpu_ids);
        for (size_t k = 0; k < grant->n_devices; k++)
            buf_printf(text, "%c%u", k ? ',' : '/', grant->devices[k]->number);
    }
}

const char *job_text(struct world *world, const JobRecord *job)
{
    struct buf text = {0};
    buf_printf(&text, "job %u.%u (%s", job->id, job->attempt, job->name);
    if (*job->array_tasks)
        buf_printf(&text, "_[%s]", job->array_tasks);
    else if (job->array_id)
        buf_printf(&text, "_%u", job->array_task);
    buf_printf(&text, ") %s%s%s%s", job_state_name(job->state),
               job->completing ? " completing" : "", job->requeue_follows ? " to be requeued" : "",
               job->hold ? " held" : "");
    if (job->reason)
        buf_printf(&text, " %s", reason_name(job->reason));
    if (job->preempted_by)
        buf_printf(&text, " for %u", job->preempted_by);
    print_grants(&text, " on ", job);
    if (job->pledge)
        print_grants(&text, " pledged ", job->pledge);
    return arena_take(&world->scratch, &text);
}

void trace_report(struct world *world, const struct connection *from, const Report *report)
{
    if (report->body_case == REPORT__BODY_ENDED)
        TRACE(world, "%s -> %s", from->host, result_text(world, report->ended));
    if (report->body_case != REPORT__BODY_HELLO || !world->is_traced)
        return;
    struct buf held = {0};
    for (size_t i = 0; i < report->hello->n_running; i++)
        buf_printf(&held, "; %s runs", key_text(world, report->hello->running[i]));
    for (size_t i = 0; i < report->hello->n_ended; i++)
        buf_printf(&held, "; %s", result_text(world, report->hello->ended[i]));
    TRACE(world, "%s -> hello on link %ju, %s%s", from->host, from->id, report->hello->boot_id,
          buf_text(&held));
    buf_free(&held);
}

void trace_order(struct world *world, const char *host, const Order *order)
{
    if (order->body_case == ORDER__BODY_WELCOME)
        TRACE(world, "%s <- welcome", host);
    else if (order->body_case == ORDER__BODY_LAUNCH)
        TRACE(world, "%s <- launch %s", host, key_text(world, order->launch->key));
    else if (order->body_case == ORDER__BODY_TERMINATE)
        TRACE(world, "%s <- %s %s", host, order->terminate->at_once ? "kill" : "terminate",
              key_text(world, order->terminate->key));
    else if (order->body_case == ORDER__BODY_RETIME)
        TRACE(world, "%s <- %s has %jd s left%s", host, key_text(world, order->retime->key),
              order->retime->time_left, order->retime->suspended ? ", suspended" : "");
    else if (order->body_case == ORDER__BODY_FORGET)
        TRACE(world, "%s <- forget %s", host, key_text(world, order->forget));
    else if (order->body_case == ORDER__BODY_VACATE)
        TRACE(world, "%s <- vacate %u.%u", host, order->vacate->job, order->vacate->attempt);
}

void trace_reply(struct world *world, const char *command, const Reply *reply)
{
    TRACE(world, "%.32s <- %s", command,
          !reply              ? "no answer"
          : reply->error      ? reply->error->message
          : reply->n_refusals ? reply->refusals[0]->message
          : reply->submitted  ? TEXT(world, "job %u", reply->submitted->id)
                              : "done");
}

void trace_batch(struct world *world, const Batch *batch)
{
    if (!world->is_traced)
        return;
    for (size_t i = 0; i < batch->n_jobs; i++)
        TRACE(world, "stored: %s", job_text(world, batch->jobs[i]));
    for (size_t i = 0; i < batch->n_steps; i++)
        TRACE(world, "stored: step %s %s on %s%s", key_text(world, batch->steps[i]->key),
              job_state_name(batch->steps[i]->state), batch->steps[i]->nodelist,
              batch->steps[i]->end_time ? ", ended" : "");
    for (size_t i = 0; i < batch->n_nodes; i++)
        TRACE(world, "stored: node %s%s%s %s", batch->nodes[i]->name,
              batch->nodes[i]->down ? " down" : "", batch->nodes[i]->drain ? " drained" : "",
              batch->nodes[i]->reason);
}
