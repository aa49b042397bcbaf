/* The routes of openapi.json, which a test holds this table to. */
#pragma once

#include "web/exchange.h"

enum route_access {
    ROUTE_OPEN,   /* needs no token */
    ROUTE_SHARED, /* needs one, and has the same answer for every user: see sharing.h */
    ROUTE_OWN,
};

struct route {
    const char *method, *path;
    route_handler *handler;
    enum route_access access;
    const char *parameters; /* of the query, comma-separated */
};

/* NULL if there is none. `allowed` then has the path's methods, if it has any. */
const struct route *route_find(const char *method, const char *path, struct exchange *exchange,
                               struct buf *allowed);
/* A line for each: method, path, whether it needs a token, and parameters. */
void routes_print(void);

/* Each line is a file of routes/. */
route_handler serve_description, serve_health, serve_me;
route_handler list_jobs;
route_handler list_history;
route_handler submit_job, preview_job;
route_handler show_job, explain_job, read_use;
route_handler read_log;
route_handler update_job, cancel_job, hold_job, release_job, drain_node, resume_node;
route_handler list_nodes;
route_handler list_partitions;
route_handler show_plan;
route_handler list_accounts;
route_handler run_drill;
route_handler stream_events;
route_handler serve_metrics;
