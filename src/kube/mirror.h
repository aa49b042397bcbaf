/* What Kubernetes has, kept as the messages that the controller is to get, and which of those it
 * has yet to get. Only a pod that waits for Berth is also kept whole. */
#pragma once

#include "kube/api.h"
#include "wire/kube.pb-c.h"

struct mirror_spec {
    const char *scheduler_name;
    /* Why a waiting pod cannot be offered to the controller, or NULL once it can. It must not start
     * or cancel calls. */
    void (*on_obstacle)(void *context, const char *uid, const char *obstacle);
    void *context;
};

NEVER_NULL struct mirror *mirror_open(struct api *api, const struct mirror_spec *spec);
void mirror_close(struct mirror *mirror);
/* Keeps the watches going. */
void mirror_tend(struct mirror *mirror, int64_t now_ms);
/* Whether every kind of object has been listed, and is being watched. */
bool mirror_is_current(const struct mirror *mirror);

/* Counts everything as changed, for a controller that must be told afresh. */
void mirror_restate(struct mirror *mirror);
bool mirror_has_changes(const struct mirror *mirror);
/* Moves the oldest changes, as many as one report should carry, into `report`. */
void mirror_take_changes(struct mirror *mirror, KubeReport *report, struct arena *arena);

/* The object of a pod that waits for Berth, or NULL. Valid until the next turn. */
const json_t *mirror_waiting_pod(const struct mirror *mirror, const char *uid);
/* Whether the pod waits, and has been offered to the controller. */
bool mirror_offers(const struct mirror *mirror, const char *uid);
/* While a binding may take effect the controller must keep the pod's place, so the pod stays on
 * offer whatever obstacle arises. */
void mirror_promise(struct mirror *mirror, const char *uid, bool is_promised);
