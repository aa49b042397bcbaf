/* Following one kind of object: a list in pages, and then a watch from where the list stood.
 *
 * A watch that ends is resumed from the last version or bookmark seen. When the server no longer
 * has that version (410), the list is made again. */
#pragma once

#include "kube/api.h"

struct watch_spec {
    const char *path; /* /api/v1/pods */
    bool is_optional; /* a custom resource: there are none while it is not installed */
    /* Gives each object as it now is, or as it last was. It must not start or cancel calls. */
    void (*on_object)(void *context, json_t *object, bool is_deleted);
    /* A list begins, and is complete. An object that was not given in between is gone. */
    void (*on_listing)(void *context);
    void (*on_listed)(void *context);
    void *context;
};

struct watch {
    struct watch_spec spec;
    bool is_current; /* as far as can be told, nothing has been missed */

    bool is_listed;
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
