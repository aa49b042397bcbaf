/* Leaving etcd. The database then serves as an embedded store, or begins a new log. */
#include <inttypes.h>

#include "base/log.h"
#include "controller/standby/state.h"

/* Returns 1 if there is more to do. */
static int end_log(struct store *store, struct etcd *etcd, struct arena *arena, struct error *err)
{
    struct election election;
    enum standing standing;
    if (election_read(etcd, NULL, 0, arena, &election, err) < 0)
        return -1;
    if (!election.head)
        return replica_begin_log(store, etcd, false, err);
    if (election.leader)
        return fail(err, ERR_BUSY, "%s still leads: stop every controller first", election.leader);
    if (replica_follow(store, etcd, election.head, &standing, err) < 0)
        return -1;
    if (standing == STANDING_NEEDS_COPY)
        return fail(err, ERR_STATE,
                    "this database is too far behind to catch up from the log: detach that of the "
                    "controller which led last");
    return standing == STANDING_CURRENT ? log_destroy(etcd, election.head, err) : 1;
}

static int leave_etcd(struct store *store, const struct standby_settings *settings,
                      struct error *err)
{
    if (!settings->store)
        return fail(
            err, ERR_INVALID,
            "--detach takes the last batches from etcd, so keep StateStore until it is done");
    struct etcd *etcd = etcd_open(&settings->etcd, err);
    struct arena arena = {0};
    int result = etcd ? 1 : -1;
    for (; result > 0; arena_reset(&arena))
        result = end_log(store, etcd, &arena, err);
    arena_free(&arena);
    etcd_close(etcd);
    return result;
}

int standby_detach(struct store *store, const struct standby_settings *settings, bool force,
                   struct error *err)
{
    struct store_position position;
    if (store_position(store, &position, err) < 0)
        return -1;
    if (!position.log)
        return fail(err, ERR_STATE, "this database follows no log in etcd");
    if ((!force && leave_etcd(store, settings, err) < 0) || store_set_log(store, 0, err) < 0 ||
        store_position(store, &position, err) < 0)
        return -1;
    log_info("this database alone now holds the state, up to batch %" PRIu64, position.sequence);
    return 0;
}
