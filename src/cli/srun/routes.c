/* Asking the controller where a node's agent is now, since one may return at another address. */
#include "cli/srun/srun.h"

enum {
    FIRST_PAUSE_MS = 200,
    LONGEST_PAUSE_MS = 5000, /* every srun of a cluster may be asking */
};

void routes_doubt(struct srun *srun, const struct node_link *node)
{
    struct routes *routes = &srun->routes;
    if (routes->call.request || srun->now < routes->ask_at)
        return;
    int64_t outage_ms = srun->now - node->backoff.failing_since;
    routes->ask_at = srun->now + MIN(FIRST_PAUSE_MS + outage_ms / 4, (int64_t)LONGEST_PAUSE_MS);

    Request *request = MESSAGE_NEW(&routes->arena, request);
    request->body_case = REQUEST__BODY_LOCATE_STEP;
    request->locate_step = MESSAGE_NEW(&routes->arena, job_ref);
    request->locate_step->id = node->key->job;
    request->locate_step->has_step = true;
    request->locate_step->step = node->key->step;
    client_init(&routes->client);
    call_start(&routes->call, &routes->client, request, &routes->arena);
    routes->call.was_sent = true;
}

static void follow(struct srun *srun, const StepStarted *step)
{
    struct map by_node = {0};
    for (size_t i = 0; i < step->n_routes; i++)
        map_put_text(&by_node, step->routes[i]->node, step->routes[i]);
    vec_each (node, &srun->nodes) {
        const StepRoute *route = map_get_text(&by_node, node->route->node);
        if (!route || !message_equal(node->key, step->step->key) ||
            message_equal(route, node->route))
            continue;
        node->route = message_copy(&srun->arena, route);
        node->backoff.retry_at = srun->now;
    }
    map_free(&by_node);
}

void routes_serve(struct srun *srun)
{
    struct routes *routes = &srun->routes;
    call_serve(&routes->call, srun->now);
    if (routes->call.request)
        return;
    const StepStarted *step = routes->call.reply ? routes->call.reply->step_started : NULL;
    if (step && step->step && step->step->key)
        follow(srun, step);
    routes_free(routes);
}

void routes_free(struct routes *routes)
{
    if (routes->call.client)
        client_close(&routes->client);
    arena_free(&routes->arena);
    *routes = (struct routes){.ask_at = routes->ask_at};
}
