/* The programs that a site has Berth run. docs/reference/hooks.md says when each does. */
#pragma once

#include "base/times.h"

enum health_states {
    HEALTH_IDLE = 1,
    HEALTH_MIXED = 2,
    HEALTH_ALLOC = 4,
    HEALTH_ANY = HEALTH_IDLE | HEALTH_MIXED | HEALTH_ALLOC,
    HEALTH_CYCLE = 8, /* not a state: the nodes take turns */
};

/* Zeroed runs nothing: a program that the site does not have is NULL. */
struct hook_settings {
    const char *prolog, *epilog; /* patterns of glob(7) */
    const char *controller_prolog, *controller_epilog;
    const char *task_prolog, *task_epilog, *srun_prolog, *srun_epilog;
    seconds time_limit; /* for each of those */
    bool serial, no_hold_on_failure;

    const char *health_check;
    seconds health_interval;
    unsigned health_states;

    const char *mail_program, *mail_domain;
};
