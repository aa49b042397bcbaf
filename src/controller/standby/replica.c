/* Keeping this controller's database a copy of what the log says. One that holds any other state is
 * never written over. */
#include "controller/standby/state.h"

#define REMEDY ". To have it copy the leader's, stop it and move its berth.db* away"

static int apply(struct store *store, struct etcd *etcd, const LogHead *head,
                 struct store_position position, enum standing *standing, struct error *err)
{
    struct arena arena = {0};
    batch_vec batches = {0};
    int result = log_read(etcd, position.sequence, position.epoch, &arena, &batches, err);
    if (result < 0 && err->code == ERR_NOT_FOUND)
        result = 0;
    if (result == 0 && batches.count)
        result = store_replay(store, batches.at, batches.count, err);
    if (result == 0)
        *standing = !batches.count                                   ? STANDING_NEEDS_COPY
                    : vec_last(&batches)->sequence >= head->sequence ? STANDING_CAUGHT_UP
                                                                     : STANDING_BEHIND;
    vec_free(&batches);
    arena_free(&arena);
    return result;
}

int replica_follow(struct store *store, struct etcd *etcd, const LogHead *head,
                   enum standing *standing, struct error *err)
{
    struct store_position position;
    if (store_position(store, &position, err) < 0)
        return -1;
    bool is_level = position.sequence == head->sequence && position.epoch == head->epoch;
    if (position.log != head->log && position.sequence)
        return fail(err, ERR_STATE,
                    "its database holds other state than the log in etcd under %s" REMEDY,
                    etcd_prefix(etcd));
    if (position.log != head->log || is_level) {
        *standing = position.log == head->log ? STANDING_CURRENT : STANDING_NEEDS_COPY;
        return 0;
    }
    if (position.sequence >= head->sequence)
        return fail(err, ERR_STATE,
                    "its database has batches that the log in etcd has not: was etcd restored from "
                    "a snapshot? Then see `berthd --detach --force` in the manual");
    return apply(store, etcd, head, position, standing, err);
}
