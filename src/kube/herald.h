/* What `kubectl describe pod` shows: the condition that says why a pod waits, and events.
 *
 * All of it gives way to bindings and evictions, and is held to a rate. A pod's first explanation
 * goes before any pod's second, and one that is overtaken before its turn is never written. */
#pragma once

#include "kube/mirror.h"

struct pod_ref {
    const char *namespace, *name, *uid;
};

struct event {
    struct pod_ref pod;
    bool is_warning;
    const char *action, *reason, *message;
};

NEVER_NULL struct herald *herald_open(struct api *api, const char *scheduler_name);
void herald_close(struct herald *herald);

/* These two copy what they are given, and start no call. With NULL, there is nothing to explain. */
void herald_explain(struct herald *herald, const char *uid, const char *text);
void herald_announce(struct herald *herald, const struct event *event);
/* The pod is about to be placed, so an explanation that has not been written is out of date. */
void herald_withdraw(struct herald *herald, const char *uid);

/* Starts the calls that are due. */
void herald_tend(struct herald *herald, const struct mirror *mirror, int64_t now_ms);

/* The path of one of a pod's subresources. To free(). */
NEVER_NULL char *pod_path(const struct pod_ref *pod, const char *subresource);
