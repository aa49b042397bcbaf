/* Starting shepherds, and watching them until their steps end.
 *
 * Only a step's claim says how it stands. The end of a lifeline, a broken link and the patrol are
 * just occasions to read it. */
#include "agent/agent.h"

#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "agent/inquest.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"

enum {
    PATROL_MS = 100
};

struct shepherd {
    struct step_id id;
    struct lifeline *lifeline; /* NULL if it has gone, or an earlier agent started it */
    struct shepherd_link *link;
    uint64_t inquest_until; /* by the loop's clock, or 0 */
};

struct shepherd_link {
    struct agent *agent;
    struct channel *channel;
    struct shepherd *shepherd; /* once it has said which it is */
};

struct lifeline {
    uv_poll_t poll;
    int fd;
    struct shepherd *shepherd;
};

static struct shepherd *add(struct agent *agent, struct step_id id)
{
    struct shepherd *shepherd = NEW(struct shepherd);
    shepherd->id = id;
    map_put(&agent->shepherds, &shepherd->id, sizeof id, shepherd);
    return shepherd;
}

static void free_lifeline(uv_handle_t *poll)
{
    free(CONTAINER_OF(poll, struct lifeline, poll));
}

static void cut_lifeline(struct shepherd *shepherd)
{
    uv_close((uv_handle_t *)&shepherd->lifeline->poll, free_lifeline);
    close(shepherd->lifeline->fd);
    shepherd->lifeline = NULL;
}

static void end(struct agent *agent, const StepResult *result)
{
    struct step_id id = step_id_of(result->key);
    if (*result->failure)
        log_warning("step %s: %s", step_name_of(id).text, result->failure);

    struct shepherd *shepherd = map_remove(&agent->shepherds, &id, sizeof id);
    if (shepherd && shepherd->lifeline)
        cut_lifeline(shepherd);
    free(shepherd);
    StepResult whole = *result;
    whole.usage = sampler_conclude(agent, result->key, result->usage);
    tunnel_shepherd_left(agent, id, &whole);
    ledger_ended(&agent->ledger, &whole);
}

static void end_in_failure(struct agent *agent, struct step_id id, StepResult__Cause cause,
                           const char *failure)
{
    StepKey key = step_key_of(id);
    StepResult result = STEP_RESULT__INIT;
    result.key = &key;
    result.cause = cause;
    result.exit_code = 1;
    result.end_time = clock_now();
    result.failure = failure;
    end(agent, &result);
}

/* For a claim that has ended. Returns whether its result is ready to be told. */
static bool is_settled(struct agent *agent, struct shepherd *shepherd, struct claim *claim)
{
    const Finding *found = agent->discovery.finding;
    if (!found || !found->survey->n_cards || !inquest_is_needed(claim))
        return true;
    if (!shepherd->inquest_until)
        shepherd->inquest_until = uv_now(agent->loop) + INQUEST_MS;
    if (uv_now(agent->loop) < shepherd->inquest_until)
        return false;
    inquest_conclude(&agent->gpus, agent->name, claim, &agent->scratch);
    return true;
}

/* A shepherd that cannot write its claim has no way to say so. */
static const char *why_unclaimed(const struct agent *agent)
{
    struct statvfs disk;
    bool is_full = fstatvfs(agent->spool.claims_fd, &disk) == 0 && disk.f_blocks && !disk.f_bavail;
    return is_full ? "the disk of its spool is full"
                   : "its shepherd died before starting it (see the agent's log)";
}

static void patrol(uv_timer_t *timer);

/* For a shepherd that has no link. Frees it if its step has ended. */
static void inspect(struct agent *agent, struct shepherd *shepherd)
{
    struct step_id id = shepherd->id;
    struct claim claim;
    struct error err;
    if (claim_read(&agent->spool, id, &claim, &agent->scratch, &err) < 0) {
        log_error("%s", err.message);
        claim.state = CLAIM_HELD;
    }

    if (claim.state == CLAIM_ENDED && is_settled(agent, shepherd, &claim))
        end(agent, claim.result);
    else if (claim.state == CLAIM_UNUSED)
        end_in_failure(agent, id, STEP_RESULT__CAUSE__NODE_FAULT, why_unclaimed(agent));
    else if (claim.state == CLAIM_LOST &&
             claim_sweep(&agent->spool, agent->premises.record->cgroups, id, &claim))
        end_in_failure(agent, id, STEP_RESULT__CAUSE__LOST, "its shepherd died");
    else if (!uv_is_active((uv_handle_t *)&agent->patrol))
        uv_timer_start(&agent->patrol, patrol, PATROL_MS, 0);
}

/* Visits the shepherds whose end nothing else would announce. */
static void patrol(uv_timer_t *timer)
{
    struct agent *agent = timer->data;
    VEC(struct shepherd *) strays = {0};
    map_each (slot, &agent->shepherds) {
        struct shepherd *shepherd = slot->value;
        if (!shepherd->link && !shepherd->lifeline)
            vec_push(&strays, shepherd);
    }
    vec_each (stray, &strays)
        inspect(agent, *stray);
    vec_free(&strays);
    agent_settle(agent);
}

static void on_lifeline(uv_poll_t *poll, UNUSED int status, UNUSED int events)
{
    struct agent *agent = poll->data;
    struct shepherd *shepherd = CONTAINER_OF(poll, struct lifeline, poll)->shepherd;
    cut_lifeline(shepherd);
    if (!shepherd->link) /* else its last frames are still to be read */
        inspect(agent, shepherd);
    agent_settle(agent);
}

static void hold_lifeline(struct agent *agent, struct shepherd *shepherd, int fd)
{
    struct lifeline *lifeline = shepherd->lifeline = NEW(struct lifeline);
    *lifeline = (struct lifeline){.poll.data = agent, .fd = fd, .shepherd = shepherd};
    uv_poll_init(agent->loop, &lifeline->poll, fd);
    uv_poll_start(&lifeline->poll, UV_READABLE, on_lifeline);
}

static void on_opened(struct channel *channel)
{
    struct shepherd_link *link = NEW(struct shepherd_link);
    *link = (struct shepherd_link){.agent = channel_context(channel), .channel = channel};
    channel_set_context(channel, link);
}

static void introduce(struct shepherd_link *link, const uint8_t *data, size_t length)
{
    struct agent *agent = link->agent;
    const StepKey *key = MESSAGE_UNPACK(&agent->scratch, step_key, data, length);
    struct step_id id = key ? step_id_of(key) : (struct step_id){0};
    struct shepherd *shepherd = map_get(&agent->shepherds, &id, sizeof id);
    if (!shepherd || shepherd->link) {
        channel_close(link->channel);
        return;
    }
    link->shepherd = shepherd;
    shepherd->link = link;
    tunnel_shepherd_linked(agent, id);
    ledger_set_linked(&agent->ledger, id, true, clock_now());
}

static void on_frame(struct channel *channel, const uint8_t *data, size_t length)
{
    struct shepherd_link *link = channel_context(channel);
    if (link->shepherd)
        tunnel_from_shepherd(link->agent, link->shepherd->id, data, length);
    else
        introduce(link, data, length);
    agent_settle(link->agent);
}

static void on_closed(struct channel *channel, UNUSED const char *why)
{
    struct shepherd_link *link = channel_context(channel);
    struct agent *agent = link->agent;
    if (link->shepherd) {
        struct step_id id = link->shepherd->id;
        link->shepherd->link = NULL;
        ledger_set_linked(&agent->ledger, id, false, clock_now());
        inspect(agent, link->shepherd);
        tunnel_shepherd_left(agent, id, NULL);
    }
    free(link);
    agent_settle(agent);
}

struct channel *shepherds_link(const struct agent *agent, struct step_id id)
{
    const struct shepherd *shepherd = map_get(&agent->shepherds, &id, sizeof id);
    return shepherd && shepherd->link ? shepherd->link->channel : NULL;
}

/* Returns a file in memory, so that the shepherd has all of it even if the agent dies now. */
static int write_charge(struct agent *agent, const Order *order, struct error *err)
{
    const Welcome *welcome = agent->welcome;
    Charge charge = CHARGE__INIT;
    charge.launch = order->launch;
    charge.payload = order->payload;
    charge.cluster = welcome->cluster;
    charge.node = welcome->node;
    charge.kill_wait = welcome->kill_wait;
    charge.run_dir = agent->run_dir;
    charge.bin_dir = agent->bin_dir;
    charge.spool_dir = agent->spool.directory;
    charge.host_cpus = agent->host.cpus.at;
    bool unbound = welcome->emulated || (welcome->containment && welcome->containment->unbound);
    charge.n_host_cpus = unbound ? 0 : agent->host.cpus.count;
    charge.containment = welcome->containment;
    charge.premises = (Premises *)agent->premises.record;

    ProtobufCBinaryData packed = message_pack(&agent->scratch, &charge);
    int fd = memfd_create("charge", MFD_CLOEXEC);
    if (fd >= 0 && write_all(fd, packed.data, packed.len) == 0)
        return fd;
    error_set_errno(err, "cannot pass the launch to a shepherd");
    if (fd >= 0)
        close(fd);
    return -1;
}

/* Returns its lifeline. */
static int start(struct agent *agent, const Order *order, struct error *err)
{
    struct step_id id = step_id_of(order->launch->key);
    if (!agent->welcome->node && !order->launch->hook)
        return fail(err, ERR_INVALID, "%s is a login host, and runs no jobs", agent->name);
    int charge_fd = write_charge(agent, order, err);
    if (charge_fd < 0)
        return -1;

    int lifeline = -1;
    int claim_fd = claim_create(&agent->spool, id, err);
    if (claim_fd >= 0) {
        lifeline = nursery_order(&agent->nursery, charge_fd, claim_fd, err);
        close(claim_fd);
    }
    close(charge_fd);
    return lifeline;
}

void shepherds_start(struct agent *agent, const Order *order)
{
    struct step_id id = step_id_of(order->launch->key);
    struct error err;
    sampler_watch(agent, id, order->launch);
    int lifeline = start(agent, order, &err);
    if (lifeline < 0)
        end_in_failure(agent, id, STEP_RESULT__CAUSE__NODE_FAULT, err.message);
    else
        hold_lifeline(agent, add(agent, id), lifeline);
}

static int recover(struct agent *agent, struct step_id id, struct error *err)
{
    struct claim claim;
    if (claim_read(&agent->spool, id, &claim, &agent->scratch, err) < 0)
        return -1;
    if (claim.state == CLAIM_UNUSED) {
        claim_erase(&agent->spool, id); /* the controller will send its launch again */
    } else {
        ledger_recover(&agent->ledger, id);
        sampler_watch(agent, id, NULL);
        inspect(agent, add(agent, id));
    }
    agent_settle(agent);
    return 0;
}

int shepherds_recover(struct agent *agent, struct error *err)
{
    static const struct channel_handlers handlers = {
        .opened = on_opened, .frame = on_frame, .closed = on_closed};
    uv_timer_init(agent->loop, &agent->patrol);
    agent->patrol.data = agent;

    step_id_vec steps = {0};
    int result = spool_list(&agent->spool, &steps, err);
    for (size_t i = 0; result == 0 && i < steps.count; i++)
        result = recover(agent, steps.at[i], err);
    vec_free(&steps);
    if (result < 0)
        return -1;

    /* Only the agent's own user can enter this directory. */
    const char *claims = arena_printf(&agent->scratch, "%s/" SPOOL_CLAIMS, agent->spool.directory);
    agent->shepherd_listener =
        listener_open_unix(agent->loop, claims, SHEPHERD_SOCKET, &handlers, agent, err);
    return agent->shepherd_listener ? 0 : -1;
}
