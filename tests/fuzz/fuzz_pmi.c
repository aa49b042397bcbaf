/* What two ranks say on PMI_FD. A form feed passes the turn to the other. */
#include "fuzz.h"
#include "model/message.h"
#include "pmi/service.h"

void fuzz(char *text, size_t length, struct arena *arena)
{
    PmiWorld *map = MESSAGE_NEW(arena, pmi_world);
    map->name = "space";
    MESSAGE_APPEND(arena, map, nodes, MESSAGE_NEW(arena, pmi_node));
    for (uint32_t rank = 0; rank < 2; rank++)
        MESSAGE_APPEND(arena, map->nodes[0], ranks, rank);
    struct world world = {0};
    struct error err;
    REQUIRE(world_open(&world, map, 0, arena, &err) == 0);
    struct service service;
    service_open(&service, &world);

    for (size_t at = 0, turn = 0; at < length; turn++) {
        const char *end = memchr(text + at, '\f', length - at) ?: text + length;
        struct client *client = &service.clients[turn % 2];
        buf_add(&client->in, text + at, (size_t)(end - text) - at);
        service_read(&service, client);
        if (service.in_fence == service.client_count)
            service_fenced(&service, MESSAGE_NEW(arena, pmi_fence));
        at = (size_t)(end - text) + 1;
    }
    service_close(&service);
}
