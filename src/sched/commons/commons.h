/* How place() honours a demand's ties: it leaves out the nodes that tags forbid, takes no more
 * nodes than the volumes can feed, and tells the chooser what each uplink has room for. */
#pragma once

#include "sched/place.h"

/* A demand's ties, as they bear on one call of place(). */
struct tether {
    struct demand *demand;
    struct {
        struct bounds bounds;
        uint32_t max_nodes; /* the shape's own */
    } * parts;
    struct bitset among;
};

/* Readies a shape that has been read: its rates, and the nodes that reach its volumes and have the
 * labels of its --near. */
void commons_equip(struct shape *shape, const Part *part, const struct ties *ties,
                   const struct fleet *fleet);
/* Adds to a refusal of the shape what commons_equip() took away. */
void commons_annotate(const Part *part, const struct ties *ties, const struct shape *shape,
                      const struct cluster *cluster, struct error *err);

/* False if the demand cannot start then on any nodes: a volume is too busy, or there is nothing to
 * be near. It costs little. */
bool commons_are_open(const struct calendar *calendar, const struct demand *demand,
                      struct span span);
/* The first time after `time` at which the demand's ties may allow more, or NEVER. */
seconds commons_next_change(const struct calendar *calendar, const struct demand *demand,
                            seconds time);
/* Adds the nodes that --near keeps the demand off at present, whoever is preempted. */
void commons_close_the_far(const struct calendar *calendar, const struct demand *demand,
                           struct bitset *closed);

/* Binds the view until tether_release(). False, with nothing to release, if there is no hope. */
bool tether_bind(struct tether *tether, struct view *view, struct demand *demand);
void tether_release(struct tether *tether, struct view *view);
/* Whether the channels carry a whole allocation, which the limits on each part do not ensure. */
bool tether_admits(const struct view *view, const struct allocation *allocation);

/* The view's channels, by volume index or channels_uplink(), and what it leaves free on one. */
NEVER_NULL const struct channels *view_channels(const struct view *view);
amount view_channel_free(const struct view *view, const struct channel *channel);
