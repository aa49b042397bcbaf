/* A small cluster's controller, so that what a parser accepts is also put to use. Its nodes n1 to
 * n4 are connected. Job 1 runs, job 2 is held, and job 3 is an array that waits for job 1. */
#pragma once

#include "core/core.h"
#include "fuzz.h"

enum {
    SITE_NOW = 1800000000,
    SITE_USER = 1001, /* owns those jobs */
};

struct site {
    struct core *core;
    peer_id last_peer;
    seconds now;
    struct arena *arena;
};

NEVER_NULL struct cluster *site_cluster(struct arena *arena);

void site_open(struct site *site, struct arena *arena);
/* Lets a day pass first, and asks about the jobs. */
void site_close(struct site *site);

/* Lets the core work on what it has been told, for a while. */
void site_settle(struct site *site);
void site_request(struct site *site, uid_t uid, const Request *request);
void site_submit(struct site *site, JobSpec *spec);
