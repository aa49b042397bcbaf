/* Cells: the parts of a node to which --within=numa and --within=island confine a job.
 *
 * A cell is a NUMA domain with its devices, or an island with the domains that it touches, or what
 * the two have in common. For a job with neither rule, the whole node is one. */
#pragma once

#include "sched/shape.h"

struct cell {
    numa_set numa;
    uint32_t island; /* NO_ISLAND: any */
};

/* Takes the hard rules of the part that apply within a node. */
void shape_read_cells(struct shape *shape, const Part *part);

static inline bool shape_is_confined(const struct shape *shape)
{
    return shape->within_numa || shape->within_island;
}

/* These take a host that has a layout. */
uint32_t cell_count(const struct shape *shape, const struct host *host);
struct cell cell_at(const struct shape *shape, const struct host *host, uint32_t index);
bool cell_has_device(struct cell cell, const struct shape *shape, const struct host *host,
                     uint32_t lane);
/* The CPUs that the room has free in those domains. */
amount numa_free_cpus(numa_set numa, const struct host *host, const amount *room);
bool cell_holds(struct cell cell, const struct shape *shape, const struct host *host,
                const amount *room, struct portion portion, amount cpu_milli);

/* For any host: whether one of its cells holds a portion that the room as a whole holds. */
bool cells_hold(const struct shape *shape, const struct host *host, const amount *room,
                struct portion portion, amount cpu_milli);

/* If the shape's rules are what keeps it off all of these nodes, fails and says what they lack. */
int cells_refuse(const struct shape *shape, const struct fleet *fleet, const struct bitset *nodes,
                 struct error *err);
