#include "agent/agent.h"

#include "base/file.h"
#include "base/text.h"

enum {
    FIRST_PAUSE_MS = 10,
    LONGEST_PAUSE_MS = 1000,
};

static void dial(uv_timer_t *timer);

/* The pause varies, so that a thousand agents do not all dial a restarted controller at once. */
static void dial_later(struct way *way)
{
    uint64_t pause = way->pause_ms;
    uv_timer_start(&way->redial, dial, pause - uv_hrtime() % (pause / 4), 0);
    way->pause_ms = MIN(pause + pause / 2, (uint64_t)LONGEST_PAUSE_MS);
}

static void take(struct way *way)
{
    struct channel *channel = way->channel;
    way->channel = NULL;
    way->is_open = false;
    uplink_greet(way->agent, channel);
}

static void on_opened(struct channel *channel)
{
    struct way *way = channel_context(channel);
    way->is_open = true;
    if (!way->agent->uplink.channel)
        take(way);
    agent_settle(way->agent);
}

static void on_frame(struct channel *channel, const uint8_t *data, size_t length)
{
    struct agent *agent = ((struct way *)channel_context(channel))->agent;
    const Order *order = MESSAGE_UNPACK(&agent->scratch, order, data, length);
    if (order && order->body_case == ORDER__BODY_NOT_LEADER)
        ways_note_excuse(agent, order->not_leader);
    if (channel == agent->uplink.channel)
        uplink_obey(agent, order);
    agent_settle(agent);
}

static void on_closed(struct channel *channel, const char *why)
{
    struct way *way = channel_context(channel);
    struct agent *agent = way->agent;
    why = why ? why : "it closed the connection";
    if (channel == agent->uplink.channel) {
        uplink_lose(agent, why);
    } else if (channel == way->channel) {
        way->channel = NULL;
        way->is_open = false;
        if (!agent->uplink.channel)
            uplink_complain(agent, why);
        dial_later(way);
    }
    agent_settle(agent);
}

static int locate(const struct way *way, const char **host, uint16_t *port, struct error *err)
{
    struct agent *agent = way->agent;
    const char *file = agent->uplink.address_file;
    *port = CONTROLLER_PORT;
    if (way->address)
        return address_parse(way->address, &agent->scratch, host, port, err);

    struct buf text = {0};
    int result = file_read(file, 4096, &text, err);
    if (result == 0)
        result = address_parse(text_trim(buf_text(&text)), &agent->scratch, host, port, err);
    if (result == 0 && !**host)
        result = fail(err, ERR_INVALID, "%s names no host", file);
    buf_free(&text);
    return result;
}

static void dial(uv_timer_t *timer)
{
    static const struct channel_handlers handlers = {
        .opened = on_opened, .frame = on_frame, .closed = on_closed};
    struct way *way = CONTAINER_OF(timer, struct way, redial);
    struct agent *agent = way->agent;
    struct error err;
    const char *host = "";
    uint16_t port;
    if (agent->ledger.stale) {
        dial_later(way);
    } else if (locate(way, &host, &port, &err) < 0) {
        uplink_complain(agent, err.message);
        dial_later(way);
    } else {
        way->channel =
            channel_dial_tls(agent->loop, host, port, agent->identity, &agent->key, &handlers, way);
    }
    agent_settle(agent);
}

void ways_add(struct agent *agent, const char *address)
{
    struct ways *ways = &agent->uplink.ways;
    const char *host = "";
    uint16_t port = CONTROLLER_PORT;
    if (address && address_parse(address, &agent->scratch, &host, &port, &(struct error){0}) < 0)
        return;
    address = address ? arena_printf(&agent->scratch, "[%s]:%u", host, port) : NULL;
    vec_each (known, &ways->all)
        if (address && (*known)->address && text_equal((*known)->address, address))
            return;
    struct way *way = NEW(struct way);
    *way = (struct way){agent, address ? xstrdup(address) : NULL, .pause_ms = FIRST_PAUSE_MS};
    uv_timer_init(agent->loop, &way->redial);
    vec_push(&ways->all, way);
}

void ways_seek(struct agent *agent)
{
    struct ways *ways = &agent->uplink.ways;
    struct way *open = NULL;
    vec_each (each, &ways->all) {
        struct way *way = *each;
        if (way->is_open)
            open = way;
        else if (!way->channel && !uv_is_active((uv_handle_t *)&way->redial))
            dial_later(way);
    }
    if (open)
        take(open);
}

void ways_hurry(struct agent *agent)
{
    vec_each (way, &agent->uplink.ways.all)
        (*way)->pause_ms = FIRST_PAUSE_MS;
}

void ways_settle(struct agent *agent)
{
    vec_each (each, &agent->uplink.ways.all) {
        struct way *way = *each;
        uv_timer_stop(&way->redial);
        if (way->channel)
            channel_close(way->channel);
        way->channel = NULL;
        way->is_open = false;
    }
    ways_hurry(agent);
    ways_note_excuse(agent, NULL);
}

void ways_note_excuse(struct agent *agent, const char *excuse)
{
    free(agent->uplink.ways.excuse);
    agent->uplink.ways.excuse = excuse ? xstrdup(excuse) : NULL;
}
