/* The Priority* keys of slurm.conf. */
#pragma once

#include "config/keyword.h"

value_parser conf_priority_type;               /* bool: whether it is multifactor */
value_parser conf_reset_period;                /* enum reset_period */
value_parser conf_half_life, conf_calc_period; /* seconds */
value_parser conf_priority_flags;              /* struct settings */

/* Warns of the keys that do nothing without priority/multifactor. */
void priority_check(struct reader *reader, const struct settings *settings,
                    const struct pair *pairs, size_t count);
/* Adds to the cluster's `settings_text`. */
void priority_describe(struct cluster *cluster, const struct settings *settings);
