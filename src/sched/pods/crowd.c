#include "sched/pods/crowd.h"

#include "sched/pods/gang.h"

enum {
    NODES_IN_A_RUN = 128,
    KEY_BYTES = offsetof(struct throng, seats),
};

static struct throng *throng_create(struct crowd *crowd, struct look *look, size_t run)
{
    struct throng *throng = NEW(struct throng);
    throng->look = look;
    throng->run = run;
    look->references++;
    map_put(&crowd->throngs, throng, KEY_BYTES, throng);
    if (look->pod->n_terms)
        map_put(&crowd->opinionated, throng, KEY_BYTES, throng);
    return throng;
}

static void throng_destroy(struct throng *throng)
{
    look_release(throng->look);
    vec_free(&throng->seats);
    free(throng);
}

void crowd_copy(struct crowd *copy, const struct crowd *crowd)
{
    *copy = (struct crowd){0};
    map_each (entry, &crowd->throngs) {
        const struct throng *throng = entry->value;
        struct throng *twin = throng_create(copy, throng->look, throng->run);
        vec_each (seat, &throng->seats)
            vec_push(&twin->seats, *seat);
    }
}

void crowd_free(struct crowd *crowd)
{
    map_each (entry, &crowd->throngs)
        throng_destroy(entry->value);
    map_free(&crowd->throngs);
    map_free(&crowd->opinionated);
}

static bool seats_equal(struct pod_seat a, struct pod_seat b)
{
    return a.node == b.node && a.span.from == b.span.from && a.span.until == b.span.until;
}

void crowd_hold_one(struct crowd *crowd, int sign, struct look *look, struct pod_seat seat)
{
    struct throng key = {.look = look, .run = seat.node / NODES_IN_A_RUN};
    struct throng *throng = map_get(&crowd->throngs, &key, KEY_BYTES);
    throng = throng ? throng : throng_create(crowd, look, key.run);
    if (sign > 0) {
        vec_push(&throng->seats, seat);
        return;
    }
    for (size_t i = throng->seats.count; i--;) {
        if (seats_equal(throng->seats.at[i], seat)) {
            throng->seats.at[i] = vec_last(&throng->seats);
            throng->seats.count--;
            break;
        }
    }
    if (!throng->seats.count) {
        map_remove(&crowd->throngs, &key, KEY_BYTES);
        map_remove(&crowd->opinionated, &key, KEY_BYTES);
        throng_destroy(throng);
    }
}

void crowd_hold(struct crowd *crowd, int sign, const struct gang *gang,
                const struct allocation *allocation, struct span span)
{
    uint32_t part = 0;
    size_t next = 0;
    vec_each (grant, &allocation->grants) {
        const struct pod_role *role = &gang->roles.at[grant->part];
        next = grant->part == part ? next : 0;
        part = grant->part;
        for (uint32_t i = 0; i < grant->tasks && next < role->members.count; i++)
            crowd_hold_one(crowd, sign, role->members.at[next++],
                           (struct pod_seat){span, grant->node});
    }
}
