/* The fair-share factor of each association: by Fair Tree, or by the classic formulas.
 * docs/reference/priority.md gives them. */
#pragma once

#include "sched/meters.h"

struct fair_share {
    bool has_jobs; /* for the caller to set: one that is not listed counts only if it is active */
    bool counts;
    double usage;                          /* billing seconds, or its dominant share */
    double normal_shares, effective_usage; /* Fair Tree's are among siblings */
    double level;                          /* Fair Tree's Level FS */
    double factor;                         /* Fair Tree gives an account its best user's */
};

/* By the index of each association that the roster had then. */
typedef VEC(struct fair_share) fair_shares;

/* Blanks the table, and gives it a row for each association. */
void fair_shares_prepare(fair_shares *shares, const struct roster *roster);
/* `capacity` is the cluster's, for dominant shares. */
void fair_shares_compute(fair_shares *shares, const struct roster *roster, struct meters *meters,
                         const struct priority_settings *settings, const tres_vec *capacity);

/* One that did not count when the table was made has the factor of the nearest above it. */
double fair_share_factor(const fair_shares *shares, const struct association *association);
