#include "etcd/lease.h"

#include <pthread.h>
#include <time.h>

#include "base/clock.h"

enum {
    RENEWALS_IN_LIFE = 8,
    LONGEST_PAUSE_MS = 1000,
    HUNG_AFTER_MS = 60000,
};

struct lease {
    struct etcd *etcd;
    seconds life;
    pthread_t thread;
    pthread_mutex_t mutex; /* over the rest */
    pthread_cond_t wanted;
    int64_t id, renewed_ms, reassured_ms;
    bool stopping;
};

int64_t lease_grant(struct etcd *etcd, seconds life, struct error *err)
{
    json_t *answer =
        etcd_call(etcd, "lease/grant", json_pack("{so}", "TTL", etcd_number(life)), err);
    int64_t id = answer ? etcd_number_in(answer, "ID") : -1;
    json_decref(answer);
    return id;
}

/* Returns the id that is good now; 0 if it has lapsed, and -1 if there is no telling. Whoever
 * needs the lease calls etcd too, and reports the cause. */
static int64_t renew(struct lease *lease, int64_t id)
{
    struct error ignored;
    if (!id)
        return lease_grant(lease->etcd, lease->life, &ignored);
    json_t *answer = etcd_call(lease->etcd, "lease/keepalive",
                               json_pack("{so}", "ID", etcd_number(id)), &ignored);
    const json_t *result = json_object_get(answer, "result");
    id = !result ? -1 : etcd_number_in(result, "TTL") ? id : 0;
    json_decref(answer);
    return id;
}

static void pause_until(struct lease *lease, int64_t steady_ms)
{
    struct timespec time = {steady_ms / 1000, steady_ms % 1000 * 1000000};
    while (!lease->stopping &&
           !pthread_cond_clockwait(&lease->wanted, &lease->mutex, CLOCK_MONOTONIC, &time))
        continue;
}

static void *keep(void *argument)
{
    struct lease *lease = argument;
    int64_t pause_ms = MIN(1000 * lease->life / RENEWALS_IN_LIFE, (int64_t)LONGEST_PAUSE_MS);
    pthread_mutex_lock(&lease->mutex);
    while (!lease->stopping) {
        int64_t id = lease->id;
        bool is_hung = clock_steady_ms() - lease->reassured_ms > HUNG_AFTER_MS;
        pthread_mutex_unlock(&lease->mutex);
        id = is_hung ? -1 : renew(lease, id);
        pthread_mutex_lock(&lease->mutex);
        if (id >= 0) {
            lease->id = id;
            lease->renewed_ms = clock_steady_ms();
        }
        if (id)
            pause_until(lease, clock_steady_ms() + pause_ms);
    }
    pthread_mutex_unlock(&lease->mutex);
    return NULL;
}

struct lease *lease_start(const struct etcd_settings *settings, seconds life, struct error *err)
{
    struct etcd *etcd = etcd_open(settings, err);
    if (!etcd)
        return NULL;
    struct lease *lease = NEW(struct lease);
    *lease = (struct lease){
        .etcd = etcd,
        .life = life,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .wanted = PTHREAD_COND_INITIALIZER,
        .reassured_ms = clock_steady_ms(),
    };
    if (pthread_create(&lease->thread, NULL, keep, lease))
        abort();
    return lease;
}

void lease_stop(struct lease *lease)
{
    if (!lease)
        return;
    pthread_mutex_lock(&lease->mutex);
    lease->stopping = true;
    pthread_cond_signal(&lease->wanted);
    pthread_mutex_unlock(&lease->mutex);
    pthread_join(lease->thread, NULL);
    if (lease_id(lease))
        json_decref(etcd_call(lease->etcd, "lease/revoke",
                              json_pack("{so}", "ID", etcd_number(lease->id)), &(struct error){0}));
    etcd_close(lease->etcd);
    free(lease);
}

int64_t lease_id(struct lease *lease)
{
    pthread_mutex_lock(&lease->mutex);
    int64_t id = clock_steady_ms() - lease->renewed_ms < 1000 * lease->life ? lease->id : 0;
    pthread_mutex_unlock(&lease->mutex);
    return id;
}

void lease_reassure(struct lease *lease)
{
    pthread_mutex_lock(&lease->mutex);
    lease->reassured_ms = clock_steady_ms();
    pthread_mutex_unlock(&lease->mutex);
}
