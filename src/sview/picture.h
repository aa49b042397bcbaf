/* What sview knows of the cluster. The screen's thread owns it, and the watcher sends it news. */
#pragma once

#include <sys/types.h>

#include "base/map.h"
#include "base/vec.h"
#include "view/gpus.h"
#include "view/summary.h"

/* Listings that are replaced whole. The pointers are NULL until the first has come. */
struct site {
    struct arena arena;
    const Reply *reply;
    string_vec hidden; /* the partitions that this user does not see */
};

struct teams {
    struct arena arena;
    const Holders *holders;
    const ShareListing *shares;
};

/* Zeroed is none. */
struct news {
    VEC(struct summary *) jobs; /* oldest first */
    bool lists_all;             /* so that any job not among them is gone */
    struct site site;
    struct teams teams;
    struct display display;
    int64_t heard_ms; /* when the controller last answered, on the steady clock; or 0 */
    struct error trouble;
};

struct picture {
    uid_t uid;
    const char *user;
    struct map jobs; /* from the id to a struct summary */
    bool has_jobs;   /* the first listing has come */
    struct site site;
    struct teams teams;
    struct display display;
    int64_t heard_ms;
    struct error trouble; /* of the last attempt; the code is ERR_NONE if it went well */

    /* Sums over all that is in sight. An array counts for its tasks. */
    uint64_t running, waiting;
    int64_t gpu_milli, used_gpu_milli;
};

/* Each takes over what `news` owns, and leaves it zeroed. Of the picture, all pointers go stale. */
void news_append(struct news *earlier, struct news *news);
void picture_update(struct picture *picture, struct news *news);
void news_free(struct news *news);

/* The controller's time. It stands still when that has been silent for long. */
seconds picture_now(const struct picture *picture);
bool picture_hides_partition(const struct picture *picture, const char *name);
bool picture_hides_job(const struct picture *picture, const struct summary *job);

bool summary_has_ended(const struct summary *job);
