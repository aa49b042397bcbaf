/* What the files of pods/ share. */
#pragma once

#include "core/pods/pods.h"
#include "model/mirror.h"
#include "sched/pods/pods.h"

#define KUBE_NODE_FAMILY "kube_node"
#define DOOMED_POD_FAMILY "doomed_pod"

enum {
    /* Before an order that was refused, or a submission, is tried again. */
    RETRY_PERIOD = 30,
    /* Most pods start at once, and need no note. */
    FIRST_NOTE_DELAY = 2,
};

/* A pod that has been reported, or that a stored job names. */
struct pod {
    char *uid;
    struct buf report; /* its last KubePod, packed; empty until there is one */
    uint64_t listing;  /* the last in which it was seen */
    uint32_t group_size;
    bool is_bound, is_terminating;
    bool is_doomed; /* its job was cancelled while it waited, so it is to be deleted */

    /* It waits in a pool, or has a place in a job, or is on a node and is neither. */
    struct pool *pool;
    struct troupe *troupe;
    uint32_t place;
    struct stranger *stranger; /* all that it holds; in a job, what it has grown by */

    unsigned due, told; /* sets of verbs; the second in this session */
    char *note;
    seconds noted_at;
    uint32_t refusals; /* of its binding */
    struct timer rest; /* until its eviction is ordered again, or it may wait again */
    struct link all, in_pool, in_due;
};

/* One pod's part of a job, which outlasts the pod. */
struct place {
    struct pod *pod; /* or NULL */
    uint64_t ask_hash, labels_hash;
    PodAmounts amounts;
};

/* An unfinished job of pods. */
struct troupe {
    struct entry *entry;
    char *group;          /* its pool's key, or NULL for a lone pod */
    struct troupe *elder; /* the group's job before this one */
    VEC(struct place) places;
    size_t present;
    bool was_whole;     /* every pod has been seen on its node */
    bool is_asked_out;  /* it is a victim, and its evictions have been ordered */
    bool was_deleted;   /* the last pod to go, as opposed to having ended */
    bool is_dissolved;  /* it ends because its pods have changed, and they may wait again */
    uint32_t reprieves; /* from preemption, because an eviction was refused */
    seconds spared_until;
    struct timer review;
    seconds review_period;
};

/* Pods that wait to become a job: those of one group, or a lone one. */
struct pool {
    char *key;
    struct list pods;
    size_t count;
    struct timer review;
    struct link in_due;
};

struct kube_node {
    KubeNode *node;
    uint64_t listing;
    bool is_outdated;  /* in the cluster */
    struct host *host; /* within pods_impose() */
    struct arena arena;
};

struct kube_namespace {
    KubeNamespace *space;
    uint64_t listing;
    struct arena arena;
};

struct session {
    uint64_t id; /* 0 if there is none */
    bool is_complete;
    uid_t uid;
    gid_t gid;
    peer_id poller;
    struct timer timer; /* to answer the poll, or without one to give up */
};

struct pods {
    struct session session;
    uint64_t listing; /* counts the sessions */

    struct map nodes, namespaces; /* by name */
    struct map read_keys;         /* as in struct mirror; it owns them */
    bool mirror_is_outdated;
    bool keys_are_outdated;       /* so that the scheduler must follow before it decides again */
    bool namespaces_are_outdated; /* new jobs wait for the next scheduler */
    struct timer mirror_timer;
    seconds mirror_quiet_until;

    struct map by_uid, pools, troupes;
    struct map groups; /* a pool's key to its latest troupe */
    struct list all;   /* pods, in the order in which they came */
    struct list due;   /* pods that have orders due */
    struct list due_pools;
    seconds explained_at;
    int64_t explaining_ns; /* in that second */
};

/* ---- mirror.c ---- */

int mirror_check_node(const KubeNode *node, struct error *err);
void mirror_take_node(struct core *core, const KubeNode *reported);
void mirror_drop_unlisted(struct core *core);
/* Lets go of what a node kept only for its jobs, if it has none. */
void mirror_review(struct core *core, const char *name);
/* Has the scheduler made anew, soon. */
void mirror_outdate(struct core *core);
void mirror_offer_all(struct core *core);
void mirror_restore(struct core *core, const Entry *entry);
void mirror_forget(struct core *core);
/* Whether a pod with these rules may still be bound to the node of that place. */
bool mirror_accepts(struct core *core, const struct troupe *troupe, uint32_t place,
                    const PodRules *rules);

/* ---- names.c ---- */

void names_take_namespace(struct core *core, const KubeNamespace *reported);
/* Notes the labels that its selectors read. */
void names_take_rules(struct core *core, const PodRules *rules);
void names_drop_unlisted(struct core *core);
void names_furnish(const struct pods *pods, struct cluster *cluster);
void names_forget(struct core *core);

/* ---- loads.c ---- */

/* The pod must be bound. */
void pod_add_stranger(struct core *core, struct pod *pod, const KubePod *report,
                      struct arena *arena);
void pod_drop_stranger(struct core *core, struct pod *pod);

/* ---- pod.c ---- */

NEVER_NULL struct pod *pod_intern(struct core *core, const char *uid);
void pod_destroy(struct core *core, struct pod *pod);
/* In the scratch arena. It must have been reported. */
NEVER_NULL KubePod *pod_unpack(struct core *core, const struct pod *pod);
void pod_take_report(struct core *core, const KubePod *reported);
void pod_take_refusal(struct core *core, const KubeRefusal *refusal);
/* Puts the pod where its last report says, and orders what is missing. */
void pod_review(struct core *core, struct pod *pod);
void pod_doom(struct core *core, struct pod *pod);
/* At the end of a listing. */
void pods_drop_unlisted(struct core *core);
void pods_review_all(struct core *core);

/* ---- pools.c ---- */

void pool_join(struct core *core, struct pod *pod, const KubePod *report);
void pool_leave(struct core *core, struct pod *pod);
/* Has the pool of that key served, if there is one. */
void pool_stir(struct core *core, const char *key);
/* Makes jobs of the pools that have changed, if they are full. */
void pools_serve(struct core *core);
/* In the arena; NULL for a lone pod. */
char *pool_key_of_group(const char *namespace_name, const char *group, struct arena *arena);

/* ---- spec.c ---- */

typedef VEC(KubePod *) report_vec;

/* The job of these pods, in the scratch arena; or NULL. */
JobSpec *spec_of_pods(struct core *core, const report_vec *reports, struct error *err);
/* The place that the pod would have in a job, or that one of a part has. */
struct place place_of_report(struct core *core, const KubePod *report);
struct place place_of_member(const Part *part, size_t member);
NEVER_NULL PodLabels *spec_labels_at(const JobSpec *spec, size_t place);

/* ---- troupe.c ---- */

/* Gives its pods their places. */
void troupe_create(struct core *core, struct entry *entry, const JobSpec *spec);
void troupe_destroy(struct core *core, struct troupe *troupe);
NEVER_NULL struct troupe *troupe_of(const struct core *core, const struct entry *entry);
/* The job must hold an allocation. */
NEVER_NULL const struct grant *troupe_grant(const struct troupe *troupe, uint32_t place);
/* These two change the spec as well. */
void troupe_seat(struct core *core, struct troupe *troupe, uint32_t place, struct pod *pod);
void troupe_expel(struct core *core, struct pod *pod);
void troupe_leave(struct pod *pod);
/* Other pods' rules go by the labels that a running pod has now. */
void troupe_relabel(struct core *core, struct pod *pod, const KubePod *report);
void troupe_note_whole(struct core *core, struct troupe *troupe);
/* Whether the pod's namespace still has the job's account. */
bool troupe_is_payable_by(const struct core *core, const struct troupe *troupe,
                          const KubePod *report);
/* Tells the scheduler for how long nobody may preempt it. */
void troupe_recall_reprieve(struct core *core, const struct troupe *troupe);

/* ---- fates.c ---- */

/* Ends a waiting job that no longer says what its pods want. They wait to become another. */
void troupe_dissolve(struct core *core, struct troupe *troupe);
/* Follows a new report of one of its pods. False if the pod has lost its place by it. */
bool troupe_follow(struct core *core, struct pod *pod, const KubePod *report);
void troupe_note_end(struct core *core, struct pod *pod, const KubePod *report);
void troupe_note_refused_eviction(struct core *core, struct troupe *troupe, const char *message);
/* The pod cannot be bound, so it leaves its job, which fails. */
void troupe_fail(struct core *core, struct pod *pod, const char *cause);

/* ---- groups.c ---- */

/* The newest unfinished job of the group with that pool's key, or NULL. */
struct troupe *group_latest(const struct core *core, const char *key);
void group_enter(struct core *core, struct troupe *troupe);
void group_leave(struct core *core, struct troupe *troupe);
/* Gives a pod of a pool the place of one like it that has gone from a running job, if it can. */
void group_offer_place(struct core *core, struct pod *pod);
/* How many pods such as this must start together, beside those of the group that run. */
size_t group_shortfall(const struct core *core, const char *key, const KubePod *report);
/* Whether a waiting job, of which this is a pod, may still start with as few pods as it has. */
bool group_backs(struct core *core, const struct troupe *waiting, const KubePod *report);
/* After one of its pods has been bound, has begun to go, or has gone. */
void group_review(struct core *core, const char *key);

/* ---- orders.c ---- */

/* Once in a session, until it is called off. */
void order_pod(struct core *core, struct pod *pod, KubeOrder__Verb verb);
void order_call_off(struct pod *pod, KubeOrder__Verb verb);
/* Orders a note, if it is news. */
void order_note(struct core *core, struct pod *pod, const char *text);
void orders_answer_poll(struct core *core);

/* ---- notes.c ---- */

/* From now on, tells the pods of a waiting job why they wait. */
void notes_begin(struct core *core, struct troupe *troupe);
