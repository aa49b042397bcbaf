#include "network.h"

struct packet {
    struct alarm arrival;
    struct link_end *to;
    ProtobufCBinaryData bytes;
    bool hangs_up;
};

struct connection *connection_create(struct world *world)
{
    struct connection *connection = ARENA_NEW(&world->arena, struct connection);
    connection->near = connection->far =
        (struct link_end){.connection = connection, .is_open = true};
    return connection;
}

static struct link_end *other_end(const struct link_end *end)
{
    struct connection *connection = end->connection;
    return end == &connection->near ? &connection->far : &connection->near;
}

static void on_message(struct world *world, struct alarm *alarm)
{
    struct packet *packet = CONTAINER_OF(alarm, struct packet, arrival);
    if (!packet->to->is_open || packet->to->connection->is_severed)
        return;
    world_digest(world, packet->bytes);
    packet->to->receive(world, packet->to, packet->bytes);
}

static void on_reset(struct world *world, struct alarm *alarm)
{
    struct packet *packet = CONTAINER_OF(alarm, struct packet, arrival);
    if (!packet->to->is_open)
        return;
    packet->to->is_open = false;
    packet->to->lost(world, packet->to, packet->hangs_up);
}

static void on_close(struct world *world, struct alarm *alarm)
{
    if (!CONTAINER_OF(alarm, struct packet, arrival)->to->connection->is_severed)
        on_reset(world, alarm);
}

static struct packet *post(struct world *world, struct link_end *to,
                           void (*arrive)(struct world *world, struct alarm *alarm))
{
    struct packet *packet = ARENA_NEW(&world->arena, struct packet);
    packet->to = to;
    link_stall(world, to, between(world, 1, 5));
    alarm_set(world, &packet->arrival, to->quiet_until - world->now, arrive);
    return packet;
}

void connection_sever(struct world *world, struct connection *connection, bool tells_ends)
{
    TRACE(world, "link %ju of %s breaks%s", connection->id,
          connection->host ? connection->host : "a client", tells_ends ? "" : " silently");
    connection->is_severed = true;
    if (!tells_ends)
        return;
    link_stall(world, one_in(world, 2) ? &connection->near : &connection->far, SECONDS(3));
    post(world, &connection->near, on_reset);
    post(world, &connection->far, on_reset);
}

void link_stall(struct world *world, struct link_end *to, millis duration)
{
    to->quiet_until = MAX(to->quiet_until, world->now + duration);
}

void link_send(struct world *world, struct link_end *from, ProtobufCBinaryData bytes,
               bool may_repeat)
{
    if (!from->is_open || from->connection->is_severed)
        return;
    struct link_end *to = other_end(from);
    bool is_client = from->connection->caller != NULL;
    if (!world->is_calm && sometimes(world, LOST_MESSAGES, is_client ? 12 : 100)) {
        connection_sever(world, from->connection, true);
        return;
    }
    if (!world->is_calm && sometimes(world, LATE_MESSAGES, 30))
        link_stall(world, to, between(world, 0, SECONDS(15)));

    bytes.data = arena_memdup(&world->arena, bytes.data, bytes.len);
    post(world, to, on_message)->bytes = bytes;
    if (may_repeat && !world->is_calm && sometimes(world, REPEATED_MESSAGES, 8))
        post(world, to, on_message)->bytes = bytes;
}

void link_close(struct world *world, struct link_end *end, bool hangs_up)
{
    if (end->is_open)
        post(world, other_end(end), on_close)->hangs_up = hangs_up;
    end->is_open = false;
}
