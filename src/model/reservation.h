/* Nodes set aside for a time: for some users, or for maintenance. */
#pragma once

#include "model/cluster.h"

struct reservation {
    const char *name;
    seconds start_time, end_time; /* the end may be FOREVER */
    seconds period;               /* after which it comes again, or 0 */
    struct bitset nodes;
    /* Comma-separated names that may use it, or that may not if each starts with '-'. A job must
     * pass both lists, and "" passes everyone. */
    const char *users, *accounts;
    bool maintenance; /* Flags=MAINT: it may overlap other reservations, and prevails over them */
    bool ignore_jobs; /* Flags=IGNORE_JOBS: it may be made over running jobs, which run on */
};

bool reservation_admits(const struct reservation *reservation, const char *user,
                        const char *account);
