/* A stand-in for berth-kube and the API server behind it, on a yard. It obeys orders at once, and
 * fails the test if a binding over-commits a node. An evicted pod terminates until it is removed.
 */
#pragma once

#include "yard.h"

#define ZONE "topology.kubernetes.io/zone"
#define RACK "topology.kubernetes.io/rack"
#define HOSTNAME "kubernetes.io/hostname"

/* Namespaces a and b have accounts of their own names. */
#define TWO_TEAMS "NamespaceName=a Account=a\nNamespaceName=b Account=b\n"

struct fake_pod {
    KubePod report;
    uint32_t job;
    const char *note, *evicted_for; /* the last, or "" */
    unsigned evictions;             /* that were ordered */
    bool is_protected;              /* by a disruption budget */
    bool is_unbindable;             /* a webhook refuses its binding */
};

struct bridge {
    struct yard *yard;
    struct arena *arena;
    VEC(KubeNode *) nodes;
    VEC(KubeNamespace *) namespaces;
    VEC(struct fake_pod *) pods;
    VEC(const KubeOrder *) orders; /* received, and not yet obeyed */
    uint64_t session;
    bool is_polling;
    void (*on_bind)(struct bridge *bridge, const struct fake_pod *pod); /* optional */
    bool is_stuck;                                                      /* it obeys nothing */
};

/* It has a session, and no nodes. Requests are an administrator's. */
struct bridge *bridge_create(const char *conf);
void bridge_destroy(struct bridge *bridge);
/* Reports everything as it now is, and obeys until there are no more orders. */
void bridge_sync(struct bridge *bridge);
void bridge_pass(struct bridge *bridge, seconds time);
void bridge_hang_up(struct bridge *bridge);
/* A new session. Orders that were not obeyed are lost. */
void bridge_connect(struct bridge *bridge);
void bridge_restart_controller(struct bridge *bridge);

/* These are reported by the next bridge_sync(). Labels are KEY=VALUE,... A node has 64 CPUs, 256
 * GiB and room for 110 pods, and a pod asks for a CPU and a GiB. */
KubeNode *add_node(struct bridge *bridge, const char *name, uint32_t gpus, const char *labels);
void add_namespace(struct bridge *bridge, const char *name, const char *labels);
/* NAMESPACE/NAME */
struct fake_pod *add_pod(struct bridge *bridge, const char *name, uint32_t gpus,
                         const char *labels);
/* `count` of the group's `size` pods, named after it. Returns the first; the rest follow it. */
struct fake_pod *add_group(struct bridge *bridge, const char *name, uint32_t count, uint32_t size,
                           uint32_t gpus);
void set_labels(struct bridge *bridge, PodLabel ***labels, size_t *count, const char *text);
void end_pod(struct bridge *bridge, struct fake_pod *pod, KubePod__Phase phase);

/* The last stored record of the job that the pod's orders have named. */
const JobRecord *job_of(struct bridge *bridge, const struct fake_pod *pod);

#define assert_on(pod, name) assert_string_equal((pod)->report.node, name)
#define assert_waits(pod) assert_on(pod, "")
