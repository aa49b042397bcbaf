/* The connection to the agent. The shepherd dials, so a restarted agent is found as the first was.
 */
#include <signal.h>

#include "ledger/step_id.h"
#include "shepherd/shepherd.h"

enum {
    FIRST_PAUSE_MS = 10,
    LONGEST_PAUSE_MS = 500,
    SCRIPT_PAUSE_MS = 100, /* a script that is over by then never needs the link */
};

static void dial_later(struct shepherd *shepherd)
{
    struct agent_link *link = &shepherd->link;
    link->dial_at = shepherd->now + link->pause_ms;
    link->pause_ms = MIN(link->pause_ms + link->pause_ms / 2, (int64_t)LONGEST_PAUSE_MS);
}

/* srun is waiting for a step. A script needs the link only for orders, which the agent keeps. */
void link_start(struct shepherd *shepherd)
{
    shepherd->link = (struct agent_link){.agent.fd = -1, .pause_ms = FIRST_PAUSE_MS};
    if (!shepherd->step.request)
        shepherd->link.dial_at = shepherd->now + SCRIPT_PAUSE_MS;
}

static void drop(struct shepherd *shepherd)
{
    connection_close(&shepherd->link.agent);
    shepherd->link.pause_ms = FIRST_PAUSE_MS;
    shepherd->stream.attached = false;
    dial_later(shepherd);
}

static void dial(struct shepherd *shepherd)
{
    struct connection *agent = &shepherd->link.agent;
    if (connection_dial(agent, shepherd->step.charge->spool_dir, SHEPHERD_SOCKET))
        frame_put(&agent->out, shepherd->step.launch->key);
    else
        dial_later(shepherd);
}

struct pollfd link_prepare(struct shepherd *shepherd)
{
    struct connection *agent = &shepherd->link.agent;
    if (agent->fd < 0 && shepherd->now >= shepherd->link.dial_at)
        dial(shepherd);
    while (connection_flush(agent)) {
        stream_produce(&shepherd->stream, &agent->out);
        if (!agent->out.length)
            break;
    }
    return connection_watch(agent);
}

static void obey_client(struct shepherd *shepherd, const ToStep *message)
{
    if (message->body_case == TO_STEP__BODY_ACKNOWLEDGED)
        stream_acknowledge(&shepherd->stream, message->acknowledged);
    else if (message->body_case == TO_STEP__BODY_INPUT)
        stream_add_input(&shepherd->stream, message->input);
    else if (message->body_case == TO_STEP__BODY_PMI)
        pmi_take(shepherd, message->pmi);
    else if (message->body_case == TO_STEP__BODY_SIGNAL && message->signal < NSIG)
        shepherd_signal(shepherd, (int)message->signal, false);
    else if (message->body_case == TO_STEP__BODY_RESIZE)
        terminal_resize(shepherd, message->resize);
    else if (message->body_case == TO_STEP__BODY_ABORT)
        shepherd_terminate(shepherd,
                           message->abort->is_cancellation ? STEP_RESULT__CAUSE__TERMINATED
                                                           : STEP_RESULT__CAUSE__EXITED,
                           "", false);
}

static void obey(struct shepherd *shepherd, const ShepherdOrder *order, struct arena *arena)
{
    const ToStep *message;
    switch (order->body_case) {
    case SHEPHERD_ORDER__BODY_TERMINATE:
        shepherd_terminate(shepherd, STEP_RESULT__CAUSE__TERMINATED, order->terminate->why,
                           order->terminate->at_once);
        break;
    case SHEPHERD_ORDER__BODY_SIGNAL:
        shepherd_signal(shepherd, (int)order->signal->signal, order->signal->shell_only);
        break;
    case SHEPHERD_ORDER__BODY_NOTIFY:
        shepherd_notify(shepherd, order->notify);
        break;
    case SHEPHERD_ORDER__BODY_RETIME:
        shepherd_suspend(shepherd, order->retime->suspended);
        timing_move(&shepherd->timing, order->retime->time_left, shepherd->now);
        break;
    case SHEPHERD_ORDER__BODY_ATTACH:
        stream_attach(&shepherd->stream, order->attach);
        break;
    case SHEPHERD_ORDER__BODY_DETACH:
        shepherd->stream.attached = false;
        break;
    case SHEPHERD_ORDER__BODY_FROM_CLIENT:
        message = MESSAGE_UNPACK(arena, to_step, order->from_client.data, order->from_client.len);
        if (message)
            obey_client(shepherd, message);
        break;
    case SHEPHERD_ORDER__BODY_GUEST:
        guests_admit(shepherd, order->guest);
        break;
    default: /* from a newer agent */
        break;
    }
}

static void take_order(void *shepherd, ProtobufCBinaryData frame, struct arena *arena)
{
    const ShepherdOrder *order = MESSAGE_UNPACK(arena, shepherd_order, frame.data, frame.len);
    if (order)
        obey(shepherd, order, arena);
}

void link_receive(struct shepherd *shepherd)
{
    if (!connection_receive(&shepherd->link.agent, take_order, shepherd))
        drop(shepherd);
}
