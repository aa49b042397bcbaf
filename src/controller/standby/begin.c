/* Beginning a log in etcd, from the primary's database. A crash may come between any two steps. */
#include <inttypes.h>
#include <sys/random.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "controller/standby/state.h"

static int write_head(struct store *store, struct etcd *etcd, struct store_position position,
                      struct error *err)
{
    LogHead head = LOG_HEAD__INIT;
    if (getrandom(&head.log, sizeof head.log, 0) != sizeof head.log)
        return fail_errno(err, "cannot get random bytes");
    head.log = (head.log >> 1) | 1;
    head.incarnation = store_incarnation(store);
    head.sequence = position.sequence;
    head.epoch = position.epoch;
    log_info("beginning a log in etcd under %s, after batch %" PRIu64, etcd_prefix(etcd),
             head.sequence);
    return log_begin(etcd, &head, err);
}

/* A leader with an empty database has the agents kill every job. So the other controllers get a
 * moment to say that they have one: with no log, those are stuck, and the rest await a copy.
 * Returns 1 if none has, and 0 if it is too soon to tell. */
static int may_begin_empty(const struct keeper *keeper, const Controllers *controllers,
                           struct error *err)
{
    size_t heard = 1;
    for (size_t i = 0; i < controllers->n_controllers; i++) {
        const ControllerInfo *other = controllers->controllers[i];
        if (!other->state || text_equal(other->name, keeper->name))
            continue;
        if (other->state != CONTROLLER_INFO__STATE__COPYING)
            return fail(err, ERR_STATE,
                        "its database is empty, and that of %s is not: make that the first "
                        "SlurmctldHost, or to start afresh move its berth.db* away",
                        other->name);
        heard++;
    }
    return heard >= keeper->hosts ||
           clock_steady_ms() - keeper->vacant_since_ms >= 1000 * keeper->timeout;
}

static int begin_anew(const struct keeper *keeper, const struct election *election,
                      struct store *store, struct store_position position, enum standing *standing,
                      struct error *err)
{
    const char *prefix = etcd_prefix(keeper->etcd);
    if (position.log)
        return fail(err, ERR_STATE,
                    "its database follows a log, up to batch %" PRIu64 ", but etcd has none under "
                    "%s. If that is lost, see `berthd --detach --force` in the manual",
                    position.sequence, prefix);
    if (keeper->rank && position.sequence)
        return fail(err, ERR_STATE,
                    "etcd has no log under %s yet. To begin it from this database, make this the "
                    "first SlurmctldHost",
                    prefix);
    int may = keeper->rank        ? 0
              : position.sequence ? 1
                                  : may_begin_empty(keeper, &election->controllers, err);
    if (!may)
        *standing = STANDING_NEEDS_COPY;
    return may > 0 ? write_head(store, keeper->etcd, position, err) : may;
}

int begin_log(const struct keeper *keeper, const struct election *election, struct store *store,
              enum standing *standing, struct error *err)
{
    const LogHead *head = election->head;
    struct store_position position;
    if (store_position(store, &position, err) < 0)
        return -1;
    *standing = STANDING_BEHIND;
    if (!head)
        return begin_anew(keeper, election, store, position, standing, err);
    if (!position.log && position.sequence == head->sequence && position.epoch == head->epoch &&
        store_incarnation(store) == head->incarnation)
        return store_set_log(store, head->log, err);
    /* The primary has changed since it began that one, which holds nothing. */
    if (!position.log && !keeper->rank && !election->leader)
        return log_destroy(keeper->etcd, head, err);
    return replica_follow(store, keeper->etcd, head, standing, err);
}
