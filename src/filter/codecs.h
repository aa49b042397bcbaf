/* How each kind of field looks to a script. */
#pragma once

#include "filter/fields.h"

/* One field of one job. */
struct slot {
    JobSpec *spec;
    Part *part;
    void *at;
    size_t variant; /* for memory and devices, in place of `at`: per what */
    struct arena *arena;
};

struct codec {
    /* Nil if it was not given. */
    struct value (*read)(const struct slot *slot);
    /* Fills in the assignment's value, and may change its key. */
    int (*spell)(const struct slot *slot, struct value value, Assignment *made, struct error *err);
    void (*clear)(const struct slot *slot);
    bool is_text;
};

extern const struct codec as_text, as_count, as_size, as_milli, as_flag, as_minutes, as_moment;
extern const struct codec as_fewest_nodes, as_most_nodes, as_all_cpus, as_cpus_per_gpu, as_devices;
extern const struct codec as_memory, as_either_memory, as_memory_per_gpu;
extern const struct codec as_nice, as_priority, as_requeue, as_sharing, as_mail_types;
extern const struct codec as_switches, as_switch_wait;
