/* Keeping etcd small. A batch leaves the log only when two controllers have it on their disks, and
 * not while a standby that could catch up from the log still needs it. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "controller/standby/state.h"

enum {
    TRIM_MS = 2000,
    COMPACT_MS = 10000,
    WARN_MS = 600000,
    TIMEOUTS_AWAITED = 15, /* a standby that restarts within so many needs no new copy */
    MANY_BATCHES = 20000,
    BATCHES_A_TRIM = 1000, /* etcd serves nobody while it deletes */
};

void trim_forget(struct keeper *keeper)
{
    vec_each (sighting, &keeper->sightings)
        free(sighting->name);
    vec_free(&keeper->sightings);
    keeper->knows_trimmed = false;
}

static bool is_awaited(struct keeper *keeper, const ControllerInfo *standby, int64_t now)
{
    struct sighting *found = NULL;
    vec_each (sighting, &keeper->sightings)
        if (text_equal(sighting->name, standby->name))
            found = sighting;
    if (!found) {
        vec_push(&keeper->sightings, (struct sighting){xstrdup(standby->name), now});
        found = &vec_last(&keeper->sightings);
    }
    if (standby->state == CONTROLLER_INFO__STATE__READY ||
        standby->state == CONTROLLER_INFO__STATE__COPYING)
        found->up_ms = now;
    return now - found->up_ms < 1000 * keeper->timeout * TIMEOUTS_AWAITED;
}

/* The leader's own disk has every batch but perhaps the last. */
static uint64_t last_needless(struct keeper *keeper, const struct election *election, int64_t now)
{
    uint64_t furthest = 0, needless = MAX(election->head->sequence, (uint64_t)1) - 1;
    for (size_t i = 0; i < election->controllers.n_controllers; i++) {
        const ControllerInfo *standby = election->controllers.controllers[i];
        if (text_equal(standby->name, keeper->name))
            continue;
        furthest = MAX(furthest, standby->applied);
        if (is_awaited(keeper, standby, now))
            needless = MIN(needless, standby->applied);
    }
    return MIN(needless, furthest);
}

static void warn_of_length(struct keeper *keeper, const LogHead *head, int64_t now)
{
    uint64_t length = head->sequence - keeper->trimmed;
    if (length < MANY_BATCHES || (keeper->warned_ms && now - keeper->warned_ms < WARN_MS))
        return;
    keeper->warned_ms = now;
    log_warning("etcd keeps %" PRIu64 " batches for a standby that is down or does not catch up: "
                "see `scontrol ping` before etcd is full",
                length);
}

/* To the revision of the time before, which spares whatever else watches this etcd. */
static int compact(struct keeper *keeper, int64_t revision, struct error *err)
{
    int64_t due = keeper->next_compaction;
    keeper->next_compaction = revision;
    if (due <= keeper->last_compaction)
        return 0;
    keeper->last_compaction = due;
    return log_compact(keeper->etcd, due, err);
}

static int trim_some(struct keeper *keeper, const struct election *election, int64_t now,
                     struct error *err)
{
    if (!keeper->knows_trimmed &&
        log_find_trimmed(keeper->etcd, election->head, &keeper->trimmed, err) < 0)
        return -1;
    keeper->knows_trimmed = true;
    uint64_t needless = last_needless(keeper, election, now);
    uint64_t until = MIN(needless, keeper->trimmed + BATCHES_A_TRIM);
    if (until > keeper->trimmed && log_trim(keeper->etcd, election->term, until, err) < 0)
        return -1;
    keeper->trimmed = MAX(keeper->trimmed, until);
    if (until < needless)
        keeper->trimmed_ms = 0; /* so the next round goes on */
    return 0;
}

int trim_log(struct keeper *keeper, const struct election *election, struct error *err)
{
    int64_t now = clock_steady_ms();
    if (now - keeper->trimmed_ms < TRIM_MS)
        return 0;
    keeper->trimmed_ms = now;
    keeper->applied = MAX(keeper->applied, MAX(election->head->sequence, (uint64_t)1) - 1);
    if (trim_some(keeper, election, now, err) < 0)
        return -1;
    warn_of_length(keeper, election->head, now);
    if (now - keeper->compacted_ms < COMPACT_MS)
        return 0;
    keeper->compacted_ms = now;
    return compact(keeper, election->revision, err);
}
