/* Agents' links. The key that a link proved decides which host it speaks for. */
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "controller/standby/standby.h"

/* ---- Keys ---- */

static bool is_current(const struct controller *controller, const char *identity)
{
    uint32_t claimed, current;
    struct error err;
    char *host = host_identity_parse(identity, &claimed);
    if (!host)
        return false;
    int result = key_generation_read(controller->options.key_file, host, &current, &err);
    if (result < 0)
        log_error("no agent can connect: %s", err.message);
    else if (claimed != current)
        log_warning("a key of %s that is not its current one was refused", host);
    free(host);
    return result == 0 && claimed == current;
}

static const char *standby_named(const char *identity)
{
    return text_starts_with(identity, CONTROLLER_IDENTITY) ? identity + strlen(CONTROLLER_IDENTITY)
                                                           : NULL;
}

static bool find_key(void *context, const char *identity, struct key *key)
{
    struct controller *controller = context;
    *key = key_derive(&controller->master, identity);
    return standby_named(identity) ? controller->standby != NULL : is_current(controller, identity);
}

ProtobufCBinaryData links_step_key(void *context, const char *node, const StepKey *step,
                                   struct arena *arena)
{
    struct controller *controller = context;
    const struct host_key *host = map_get_text(&controller->host_keys, node);
    uint32_t generation = 0;
    struct error ignored; /* the node could not connect either */
    if (!host)
        key_generation_read(controller->options.key_file, node, &generation, &ignored);

    char *agent = host_identity(node, generation), *identity = step_identity(step);
    struct key parent = host ? host->key : key_derive(&controller->master, agent);
    struct key key = key_derive_step(&parent, store_incarnation(controller->store), identity);
    free(agent);
    free(identity);
    return (ProtobufCBinaryData){sizeof key.bytes,
                                 arena_memdup(arena, key.bytes, sizeof key.bytes)};
}

/* Spares each step a look at the file of generations. */
static void remember_key(struct controller *controller, const char *name, const char *identity)
{
    struct host_key *host = map_get_text(&controller->host_keys, name);
    if (!host) {
        size_t size = strlen(name) + 1;
        host = xmalloc(sizeof *host + size);
        map_put_text(&controller->host_keys, memcpy(host->name, name, size), host);
    }
    host->key = key_derive(&controller->master, identity);
}

void links_review(struct controller *controller)
{
    map_each (known, &controller->peers) {
        struct peer *link = known->value;
        if (!link->host || link->is_standby)
            continue;
        bool is_node = cluster_find_agents_node(core_cluster(controller->core), link->host) != NULL;
        if (is_node != link->is_node || !is_current(controller, channel_identity(link->channel)))
            peer_drop(link);
    }
}

/* ---- Silence ---- */

static bool is_a_controllers_host(const struct controller *controller, const char *name)
{
    vec_each (host, &core_cluster(controller->core)->settings.standby.hosts)
        if (text_equal(host->name, name))
            return true;
    return false;
}

bool links_are_silent(struct controller *controller)
{
    size_t linked = 0, heard = 0;
    map_each (known, &controller->peers) {
        struct peer *link = known->value;
        if (!link->is_node || is_a_controllers_host(controller, link->host))
            continue;
        linked++;
        heard += link->was_heard;
        link->was_heard = false;
    }
    return linked && !heard;
}

/* ---- Reports ---- */

static void take_request(struct peer *link, const RelayedRequest *request)
{
    struct peer *client = map_get(&link->relayed, &request->client, sizeof request->client);
    if (!client) {
        client = peer_add(link->controller, NULL);
        client->link = link;
        client->number = request->client;
        map_put(&link->relayed, &client->number, sizeof client->number, client);
    }
    if (request->caller)
        client_request(client, request->caller, request->request.data, request->request.len);
}

static void end_relayed(struct peer *client, bool hung_up)
{
    if (!client)
        return;
    core_client_left(controller_core(client->controller), client->id, hung_up);
    peer_remove(client);
}

static void take_report(struct peer *link, const Report *report)
{
    struct core *core = controller_core(link->controller);
    Order pong = ORDER__INIT;
    switch (report->body_case) {
    case REPORT__BODY_HELLO:
        link->is_node = cluster_find_agents_node(core_cluster(core), link->host) != NULL;
        core_hello(core, link->id, link->host, channel_peer_address(link->channel), report->hello);
        break;
    case REPORT__BODY_HEARTBEAT:
        core_heartbeat(core, link->host, report->heartbeat);
        pong.body_case = ORDER__BODY_HEARTBEAT;
        pong.heartbeat = &(Empty)EMPTY__INIT;
        channel_send(link->channel, &pong);
        break;
    case REPORT__BODY_SAMPLE:
        core_sample(core, link->host, report->sample);
        break;
    case REPORT__BODY_ENDED:
        core_step_ended(core, link->host, report->ended);
        break;
    case REPORT__BODY_GPU_FAULT:
        core_gpu_failed(core, link->host, report->gpu_fault);
        break;
    case REPORT__BODY_LOG:
        logs_relay(link, report->log);
        break;
    case REPORT__BODY_REQUEST:
        take_request(link, report->request);
        break;
    case REPORT__BODY_READ_DATABASE:
        if (link->is_standby)
            copy_serve_standby(link, report->read_database);
        break;
    case REPORT__BODY_CLIENT_HUNG_UP:
        end_relayed(map_remove(&link->relayed, &report->client_hung_up, sizeof(uint64_t)), true);
        break;
    default:
        break; /* from a newer agent */
    }
}

static void turn_away(struct peer *link)
{
    Order order = ORDER__INIT;
    order.body_case = ORDER__BODY_NOT_LEADER;
    order.not_leader = standby_excuse(link->controller->standby);
    channel_send(link->channel, &order);
    peer_drop(link);
}

static void on_opened(struct channel *channel)
{
    uint32_t generation;
    struct peer *link = peer_add(channel_context(channel), channel);
    const char *identity = channel_identity(channel), *standby = standby_named(identity);
    if (!link->controller->leads) {
        turn_away(link);
        return;
    }
    link->is_standby = standby != NULL;
    link->host =
        standby ? xasprintf("controller %s", standby) : host_identity_parse(identity, &generation);
    if (!standby)
        remember_key(link->controller, link->host, identity);
    log_info("%s connected from %s", link->host, channel_peer_address(channel));
}

static void on_frame(struct channel *channel, const uint8_t *data, size_t length)
{
    struct peer *link = channel_context(channel);
    struct arena arena = {0};
    const Report *report = MESSAGE_UNPACK(&arena, report, data, length);
    if (!report) {
        log_warning("%s sent a malformed report", link->host);
        peer_drop(link);
    } else if (!link->dropped) {
        link->was_heard = true;
        take_report(link, report);
    }
    arena_free(&arena);
}

static void on_closed(struct channel *channel, const char *why)
{
    struct peer *link = channel_context(channel);
    if (link->host && link->controller->leads && !link->controller->stopping)
        log_info("%s disconnected%s%s", link->host, why ? ": " : "", why ? why : "");
    map_each (client, &link->relayed)
        end_relayed(client->value, false);
    if (link->host)
        core_link_lost(controller_core(link->controller), link->id, link->host);
    peer_remove(link);
}

/* ---- Listening ---- */

/* A personal cluster has no fixed port, so its agents read this. */
static int publish_address(const struct controller *controller, const char *address,
                           struct error *err)
{
    char *path = xasprintf("%s/controller.address", controller->options.run_dir);
    char *text = xasprintf("%s:%u\n", address, listener_port(controller->remote));
    int result = file_replace(path, text, strlen(text), 0644, err);
    free(text);
    free(path);
    return result;
}

int links_listen(struct controller *controller, struct error *err)
{
    static const struct channel_handlers handlers = {
        .opened = on_opened, .frame = on_frame, .closed = on_closed};
    const struct controller_options *options = &controller->options;
    const char *address = options->listen ? options->listen : options->personal ? "127.0.0.1" : "";
    uint16_t port =
        options->personal ? 0 : core_cluster(controller->core)->settings.controller_port;
    controller->remote =
        listener_open_tls(controller->loop, address, port, find_key, &handlers, controller, err);
    if (!controller->remote)
        return -1;
    log_info("listening for agents on port %u", listener_port(controller->remote));
    return options->personal ? publish_address(controller, address, err) : 0;
}
