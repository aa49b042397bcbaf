/* Following one kind of object: a list in pages, and then a watch from where the list stood.
 *
 * A watch that ends is resumed from the last version or bookmark seen. When the server no longer
 * has that version (410), the list is made again. */
#pragma once

#include "kube/api.h"

struct watch_spec {
    const char *path; /* /api/v1/pods */
    /* Gives each object as it now is, or as it last was. It must not start or cancel calls. */
    void (*on_object)(void *context, json_t *object, bool is_deleted);
    /* A list is complete. An object last given before `watch->round` began is gone. */
    void (*on_listed)(void *context);
    void *context;
};

struct watch {
    struct watch_spec spec;
    unsigned round;  /* counts the lists begun */
    bool is_listed;  /* the last of them is complete */
    bool is_current; /* and the last call did not fail */

    struct api *api;
    struct call *call;
    struct buf version, next_page;
    unsigned failures;
    int64_t began_ms, rests_until_ms;
};

void watch_init(struct watch *watch, struct api *api, const struct watch_spec *spec);
/* Starts the next call, if one is due. */
void watch_tend(struct watch *watch, int64_t now_ms);
void watch_free(struct watch *watch);
