/* How a site wants usage to be remembered, and jobs to be ranked: the Priority* keys. */
#pragma once

#include "base/times.h"

enum factor {
    FACTOR_AGE,
    FACTOR_ASSOCIATION,
    FACTOR_FAIR_SHARE,
    FACTOR_JOB_SIZE,
    FACTOR_PARTITION,
    FACTOR_QOS,
    FACTOR_POLICY, /* the queue policy's opinion of the job */
    FACTOR_COUNT,
};

enum reset_period {
    RESET_NONE,
    RESET_NOW, /* at each start and reconfiguration */
    RESET_DAILY,
    RESET_WEEKLY,
    RESET_MONTHLY,
    RESET_QUARTERLY,
    RESET_YEARLY,
};

struct priority_settings {
    bool is_multifactor;
    uint32_t weights[FACTOR_COUNT];
    const char *tres_weights;
    seconds max_age, calc_period;
    bool favors_small;
    uint32_t dampening;

    seconds half_life; /* 0: usage does not decay */
    enum reset_period reset_period;

    /* PriorityFlags. */
    bool accrues_always, size_is_relative_to_time;
    bool without_fair_tree, is_depth_oblivious, by_dominant_resource;
    bool is_raw[FACTOR_COUNT], tres_is_raw; /* NO_NORMAL_* */
};
