/* A step's processes: they work for a while and exit, unless their time runs out or they are
 * stopped. They need no agent for any of that. */
#include <signal.h>

#include "audit/audit.h"
#include "describe.h"
#include "host.h"
#include "srun.h"

#define ENDLESS MINUTES(1000000)

struct shepherd *shepherd_find(const struct host *host, struct step_id id)
{
    vec_each (shepherd, &host->spool)
        if (memcmp(&(*shepherd)->id, &id, sizeof id) == 0)
            return *shepherd;
    return NULL;
}

/* Leaves the result in the spool, and tells the agent if there is one. */
static void record_end(struct world *world, struct shepherd *shepherd, StepResult__Cause cause)
{
    struct host *host = shepherd->host;
    StepResult *result = MESSAGE_NEW(&world->arena, step_result);
    result->key = shepherd->launch->key;
    result->cause = cause;
    result->end_time = host_clock(world, host);
    if (cause == STEP_RESULT__CAUSE__EXITED)
        result->exit_code = !world->is_calm && one_in(world, shepherd->launch->hook ? 150 : 6);
    else if (cause == STEP_RESULT__CAUSE__TERMINATED || cause == STEP_RESULT__CAUSE__TIME_LIMIT)
        result->exit_signal = SIGTERM;
    else
        result->failure = "its shepherd died";
    shepherd->result = result;
    TRACE(world, "%s: %s", host->name, result_text(world, result));
    audit_result(world, result);

    alarm_stop(world, &shepherd->end);
    alarm_stop(world, &shepherd->link);
    alarm_stop(world, &shepherd->srun);
    if (shepherd->client)
        client_kill(world, shepherd->client);
    if (host->has_agent)
        ledger_ended(&host->ledger, result);
}

void shepherd_end(struct world *world, struct shepherd *shepherd, StepResult__Cause cause)
{
    if (shepherd->result)
        return;
    record_end(world, shepherd, cause);
    if (shepherd->host->has_agent)
        agent_settle(world, shepherd->host);
}

static void on_end(struct world *world, struct alarm *alarm)
{
    struct shepherd *shepherd = CONTAINER_OF(alarm, struct shepherd, end);
    shepherd_end(world, shepherd,
                 shepherd->is_doomed                    ? STEP_RESULT__CAUSE__TERMINATED
                 : shepherd->work > shepherd->allowance ? STEP_RESULT__CAUSE__TIME_LIMIT
                                                        : STEP_RESULT__CAUSE__EXITED);
}

static void retime(struct world *world, struct shepherd *shepherd, seconds left, bool suspends)
{
    if (!shepherd->is_suspended)
        shepherd->work -= world->now - shepherd->reckoned_at;
    shepherd->reckoned_at = world->now;
    shepherd->allowance = left >= FOREVER ? ENDLESS : SECONDS(left);
    shepherd->is_suspended = suspends;
    if (suspends)
        alarm_stop(world, &shepherd->end);
    else
        alarm_set(world, &shepherd->end, MIN(shepherd->work, shepherd->allowance), on_end);
}

static void terminate(struct world *world, struct shepherd *shepherd, bool at_once)
{
    if (at_once || !shepherd->is_doomed)
        alarm_set(world, &shepherd->end, between(world, 1, at_once ? 50 : SECONDS(KILL_WAIT)),
                  on_end);
    shepherd->is_doomed = true;
}

void shepherd_obey(struct world *world, struct shepherd *shepherd, const ShepherdOrder *order)
{
    EXPECT(world, shepherd && shepherd->is_linked, "an order goes to a shepherd that has no link");
    if (order->body_case == SHEPHERD_ORDER__BODY_TERMINATE)
        terminate(world, shepherd, order->terminate->at_once);
    else if (order->body_case == SHEPHERD_ORDER__BODY_RETIME && !shepherd->is_doomed)
        retime(world, shepherd, order->retime->time_left, order->retime->suspended);
}

static void on_link(struct world *world, struct alarm *alarm)
{
    struct shepherd *shepherd = CONTAINER_OF(alarm, struct shepherd, link);
    struct host *host = shepherd->host;
    shepherd->is_linked = true;
    ledger_set_linked(&host->ledger, shepherd->id, true, host_clock(world, host));
    agent_settle(world, host);
}

void shepherd_link(struct world *world, struct shepherd *shepherd)
{
    alarm_set(world, &shepherd->link, between(world, 1, 100), on_link);
}

static void on_srun(struct world *world, struct alarm *alarm)
{
    struct shepherd *shepherd = CONTAINER_OF(alarm, struct shepherd, srun);
    const JobRecord *job = shepherd->launch->job;
    shepherd->client = srun_in_job(world, job->uid, job->id);
}

static millis some_work(struct world *world, const Launch *launch)
{
    if (launch->hook)
        return between(world, 1, SECONDS(2));
    if (!world->is_calm && sometimes(world, TIME_LIMITS, 8))
        return ENDLESS;
    return between(world, 1, SECONDS(launch->step || world->is_calm ? 30 : 150));
}

void shepherd_start(struct world *world, struct host *host, const Order *order)
{
    const Launch *launch = order->launch;
    struct shepherd *shepherd = ARENA_NEW(&world->arena, struct shepherd);
    *shepherd = (struct shepherd){host, step_id_of(launch->key), launch, .reckoned_at = world->now};
    if (host->is_broken) { /* so there is no claim either */
        record_end(world, shepherd, STEP_RESULT__CAUSE__NODE_FAULT);
        return;
    }
    audit_launch(world, host, order);
    vec_push(&host->spool, shepherd);
    shepherd->work = some_work(world, launch);
    retime(world, shepherd, launch->hook ? FOREVER : launch->time_left, false);
    shepherd_link(world, shepherd);
    if (shepherd->id.step == STEP_SCRIPT && sometimes(world, STEPS, 3))
        alarm_set(world, &shepherd->srun, between(world, 0, SECONDS(10)), on_srun);
}
