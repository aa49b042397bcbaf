/* The connection to the agent. The shepherd dials, so a restarted agent is found as the first was.
 */
#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/unix_socket.h"
#include "ledger/step_id.h"
#include "shepherd/shepherd.h"
#include "wire/frame.h"

enum {
    FIRST_PAUSE_MS = 10,
    LONGEST_PAUSE_MS = 500,
    READ_BYTES = 64 << 10,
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
    shepherd->link = (struct agent_link){.fd = -1, .pause_ms = FIRST_PAUSE_MS};
    if (!shepherd->step.request)
        dial_later(shepherd);
}

static void drop(struct shepherd *shepherd)
{
    struct agent_link *link = &shepherd->link;
    close(link->fd);
    buf_free(&link->in);
    buf_free(&link->out);
    *link = (struct agent_link){.fd = -1, .pause_ms = FIRST_PAUSE_MS};
    shepherd->stream.attached = false;
    dial_later(shepherd);
}

static void dial(struct shepherd *shepherd)
{
    struct agent_link *link = &shepherd->link;
    char *claims = xasprintf("%s/" SPOOL_CLAIMS, shepherd->step.charge->spool_dir);
    link->fd = unix_connect(claims, SHEPHERD_SOCKET);
    free(claims);
    if (link->fd < 0)
        dial_later(shepherd);
    else
        frame_put(&link->out, shepherd->step.launch->key);
}

/* Returns false if the link has broken. */
static bool send_pending(struct agent_link *link, struct stream *stream)
{
    for (;;) {
        if (link->written == link->out.length) {
            buf_clear(&link->out);
            link->written = 0;
            stream_produce(stream, &link->out);
        }
        if (!link->out.length)
            return true;
        ssize_t length = send(link->fd, link->out.data + link->written,
                              link->out.length - link->written, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (length < 0)
            return errno == EAGAIN;
        link->written += (size_t)length;
    }
}

struct pollfd link_prepare(struct shepherd *shepherd)
{
    struct agent_link *link = &shepherd->link;
    if (link->fd < 0 && shepherd->now >= link->dial_at)
        dial(shepherd);
    /* A link that has broken is read to its end, where orders may still lie. */
    bool waits = link->fd >= 0 && send_pending(link, &shepherd->stream) && link->out.length;
    return (struct pollfd){.fd = link->fd, .events = POLLIN | (waits ? POLLOUT : 0)};
}

static void obey_client(struct shepherd *shepherd, const ToStep *message)
{
    if (message->body_case == TO_STEP__BODY_ACKNOWLEDGED)
        stream_acknowledge(&shepherd->stream, message->acknowledged);
    else if (message->body_case == TO_STEP__BODY_INPUT)
        stream_add_input(&shepherd->stream, message->input);
    else if (message->body_case == TO_STEP__BODY_SIGNAL && message->signal < NSIG)
        shepherd_signal(shepherd, (int)message->signal, false);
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
    case SHEPHERD_ORDER__BODY_RETIME:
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
    default: /* from a newer agent */
        break;
    }
}

void link_receive(struct shepherd *shepherd)
{
    struct buf *in = &shepherd->link.in;
    ssize_t length = recv(shepherd->link.fd, buf_reserve(in, READ_BYTES), READ_BYTES, MSG_DONTWAIT);
    if (length < 0 && errno == EAGAIN)
        return;
    in->length += (size_t)MAX(length, 0);

    struct arena arena = {0};
    struct error ignored;
    ProtobufCBinaryData body;
    size_t at = 0;
    int found;
    while ((found = frame_find(in->data + at, in->length - at, &body, &ignored)) > 0) {
        const ShepherdOrder *order = MESSAGE_UNPACK(&arena, shepherd_order, body.data, body.len);
        if (order)
            obey(shepherd, order, &arena);
        at += FRAME_HEADER_BYTES + body.len;
    }
    buf_drop(in, at);
    arena_free(&arena);
    if (length <= 0 || found < 0)
        drop(shepherd);
}
