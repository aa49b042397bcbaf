#include "web/routes.h"

#include <stdio.h>

#include "base/text.h"

#define V1 "/api/v1"
#define FILTERS "state,user,account,partition,search,limit"

/* The first path that fits is the one, so /jobs/preview is before /jobs/{job}. */
static const struct route routes[] = {
    {"GET", V1 "/openapi.json", serve_description, ROUTE_OPEN, ""},
    {"GET", V1 "/health", serve_health, ROUTE_OPEN, ""},
    {"GET", V1 "/me", serve_me, ROUTE_OWN, ""},
    {"GET", V1 "/jobs", list_jobs, ROUTE_SHARED, FILTERS ",node,offset,sort"},
    {"POST", V1 "/jobs", submit_job, ROUTE_OWN, ""},
    {"POST", V1 "/jobs/preview", preview_job, ROUTE_OWN, ""},
    {"GET", V1 "/jobs/{job}", show_job, ROUTE_SHARED, ""},
    {"PATCH", V1 "/jobs/{job}", update_job, ROUTE_OWN, ""},
    {"DELETE", V1 "/jobs/{job}", cancel_job, ROUTE_OWN, ""},
    {"POST", V1 "/jobs/{job}/hold", hold_job, ROUTE_OWN, ""},
    {"POST", V1 "/jobs/{job}/release", release_job, ROUTE_OWN, ""},
    {"GET", V1 "/jobs/{job}/why", explain_job, ROUTE_OWN, ""},
    {"GET", V1 "/jobs/{job}/use", read_use, ROUTE_OWN, ""},
    {"GET", V1 "/jobs/{job}/log", read_log, ROUTE_OWN, "stream,offset,length"},
    {"GET", V1 "/history", list_history, ROUTE_SHARED, FILTERS ",since,until,cursor"},
    {"GET", V1 "/nodes", list_nodes, ROUTE_SHARED, ""},
    {"POST", V1 "/nodes/{node}/drain", drain_node, ROUTE_OWN, ""},
    {"POST", V1 "/nodes/{node}/resume", resume_node, ROUTE_OWN, ""},
    {"GET", V1 "/partitions", list_partitions, ROUTE_SHARED, ""},
    {"GET", V1 "/plan", show_plan, ROUTE_SHARED, "limit,partition"},
    {"GET", V1 "/accounts", list_accounts, ROUTE_SHARED, ""},
    {"GET", V1 "/drill", run_drill, ROUTE_SHARED, "fail"},
    {"GET", V1 "/events", stream_events, ROUTE_OWN, "digest"},
    {"GET", "/metrics", serve_metrics, ROUTE_SHARED, ""},
};

static bool path_fits(const char *pattern, const char *path, struct exchange *exchange)
{
    size_t fixed = strcspn(pattern, "{");
    if (!pattern[fixed])
        return text_equal(pattern, path);
    if (strncmp(pattern, path, fixed) != 0)
        return false;
    size_t length = strcspn(path + fixed, "/");
    if (!length || !text_equal(strchr(pattern, '}') + 1, path + fixed + length))
        return false;
    exchange->subject = arena_strndup(&exchange->arena, path + fixed, length);
    return true;
}

const struct route *route_find(const char *method, const char *path, struct exchange *exchange,
                               struct buf *allowed)
{
    const char *fitting = NULL;
    for (const struct route *route = routes; route < routes + ARRAY_LEN(routes); route++) {
        if (fitting ? !text_equal(fitting, route->path) : !path_fits(route->path, path, exchange))
            continue;
        fitting = route->path;
        if (text_equal(route->method, method))
            return route;
        buf_separate(allowed, ", ");
        buf_puts(allowed, route->method);
    }
    return NULL;
}

void routes_print(void)
{
    for (const struct route *route = routes; route < routes + ARRAY_LEN(routes); route++)
        printf("%-6s %-28s %-5s %s\n", route->method, route->path,
               route->access == ROUTE_OPEN ? "open" : "token", route->parameters);
}
