/* One shape on one node: what a portion uses, and how large a portion a room can hold. */
#pragma once

#include "sched/shape.h"

struct usage {
    amount cpu_milli, memory_mib, tmp_mib;
};

/* As given, after rounding to cores and the partition's rules. It may be more than the node has. */
struct usage usage_given(const struct shape *shape, const struct host *host,
                         struct portion portion);

/* The thousandths of that device in one piece of the ask, or 0 if the device will not do. */
amount ask_piece_of(const struct ask *ask, const struct device *device);
/* How many pieces of the ask the room holds. */
amount ask_supply(const struct ask *ask, const struct host *host, const amount *room);

/* How many it must hold: the ask's own, and if any type will do those of the typed asks too. */
amount ask_wanted(const struct shape *shape, const struct ask *ask, struct portion portion);

/* The most memory that one job of the shape may have on the node. */
amount fit_memory_limit(const struct shape *shape, const struct host *host);
bool fit_has_layout(const struct shape *shape, const struct host *host);
bool fit_holds(const struct shape *shape, const struct host *host, const amount *room,
               struct portion portion);
/* The most of each that the room holds, up to `shape->most`; false if not even `shape->least`.
 * The room holds both at once. They compete only for a cell, and then the devices go first. */
bool fit_most(const struct shape *shape, const struct host *host, const amount *room,
              struct portion *most);
gist fit_gist(const struct shape *shape, const struct host *host, struct portion portion);

/* The least that a shape could get over all its nodes, as asked for. The devices are listed only if
 * there is an arena for them. */
PartTotals shape_least_totals(const struct shape *shape, struct arena *arena);
amount shape_least_pieces(const struct shape *shape, const struct ask *ask);
