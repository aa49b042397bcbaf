/* What the files of preempt/ share. */
#pragma once

#include "sched/preempt/preempt.h"
#include "sched/scheduler.h"

/* What it costs to preempt some jobs: sums over them, of which each outweighs all that follow. */
enum {
    TOLL_VICTIMS,
    TOLL_CLASS,
    TOLL_FIRST, /* size, then age; or with youngest_first, age and then size */
    TOLL_SECOND,
    TOLL_PARTS,
};

struct toll {
    int64_t of[TOLL_PARTS];
};

/* A running job, as a possible victim. */
struct resident {
    struct ticket *ticket;
    struct team *team; /* or NULL */
    uint32_t class, priority;
    struct preempt_mode mode;
    seconds grace, exempt_until;
    seconds spared_until; /* its eviction was refused */
    struct toll toll;
    job_id preemptor; /* once it has been chosen */
    struct heap_node by_exemption;
    struct link licensed, tied, leaving;
    bool is_lent;   /* for being idle: any job may take it */
    bool is_lifted; /* in a search */
};

typedef VEC(struct resident *) resident_vec;

/* An association that has a guarantee. */
struct team {
    const struct association *association;
    struct team *parent; /* the next above it, or NULL */
    tres_vec guaranteed;
    tres_vec used;        /* by the jobs beneath it that run and are staying, or have pledges */
    uint64_t refunds;     /* counts the times that `used` fell */
    bool has_shielded;    /* a job from a claim, since `used` last grew */
    struct list claiming; /* hunts that have jobs waiting */
};

/* A waiting job, as far as that decides whom it may preempt. */
struct hunter {
    struct demand *demand;
    const struct qos *qos;
    struct tenant tenant;
    uint32_t priority;
    job_id only_before;      /* unless 0, WITHIN reaches only lower ids */
    const struct team *team; /* whose guarantee it claims, or NULL */
};

/* What preemption could do for a demand on one node, bookings aside. */
struct appraisal {
    struct portion most;
    int32_t toll[TOLL_PARTS]; /* for that much */
};

/* How hard a try is. A node that failed one fails all that are no easier. */
struct stringency {
    seconds duration;
    size_t bookings;
    uint32_t priority;
};

/* A failure that was due to one payer's limits, and says nothing of other jobs. */
struct denial {
    const struct association *payer;
    seconds duration;
    uint64_t easings; /* of its limits, by then */
};

/* What is known of a demand's chances, kept up from the fleet's journal. */
struct hunt {
    struct demand *demand;
    struct team *team;  /* NULL, or the hunt is for the demand's jobs beneath that team */
    struct queue queue; /* of those jobs' stakes */
    tres_vec least;     /* that any of them is charged */
    struct link claiming, appraised;

    struct hunter hunter; /* for whom the nodes were appraised: none of its jobs does better */
    struct appraisal *nodes;
    struct bitset open;  /* hold some of it with no victim */
    struct bitset worth; /* hold more with some */
    struct bitset shielded;
    int64_t holders, sums[DEALT_KINDS]; /* over all appraisals */
    uint64_t seen, lendings;

    struct stringency terms;
    struct bitset spoilt; /* hold none of it on those terms */
    struct bitset hemmed; /* held less than was appraised */

    seconds too_long;
    uint64_t failed_with;       /* a hash of whatever else could change that */
    VEC(struct denial) denials; /* since a node last came to offer more */
};

struct pledge {
    struct tenure tenure;
    struct claim claim;
    struct demand *demand;
    struct team *team;
    struct link link;
    uint64_t availability, revisions, seen; /* of nodes, limits and the fleet, at the last check */
    bool was_usable;
    bool awaits_limit; /* its limits allow it only once the leavers have gone */
};

/* The first job that waits in a hunt. */
struct contestant {
    struct key key;
    struct hunt *hunt;
};

struct qos_rule {
    struct preempt_mode mode;
    struct bitset prey; /* by index */
    uint8_t height;
    bool is_measured;
};

struct preemption {
    VEC(struct qos_rule) rules; /* by the index of the QOS */
    bool goes_by_priority;
    bool lends;  /* every demand is equipped to preempt the residents that are lent */
    size_t lent; /* how many those are */
    seconds longest_grace;
    struct buf described; /* all that was last read from the roster */

    resident_vec *residents; /* by node */
    struct list licensed;    /* the residents that hold licences */
    struct list tied;        /* and those that have ties */
    struct list leaving;     /* the residents that are on their way out */
    struct heap exemptions;  /* the residents that are still protected */
    struct list appraised;   /* hunts that have appraisals */

    struct list pledges;
    seconds patience_ends; /* for a pledge whose nodes have not appeared */
    VEC(job_id) lapsed;
    VEC(struct victim) victims; /* of the last decision */

    VEC(struct team *) teams;
    VEC(struct team *) teams_by_association;
    struct map stakes;                /* by entry */
    uint64_t lendings;                /* changes when a job that was shielded may be so no longer */
    VEC(struct contestant) claimants; /* in this walk, last first */

    /* Scratch. */
    resident_vec prey, choices[2];
    tres_vec bill;
};

/* Makes `sched->preemption`, if there is none. */
void preempt_arm(struct sched *sched);
/* A free start or a preemption, for a job that claims that team's guarantee. */
bool preempt_claim(struct sched *sched, struct hunt *hunt, struct entry *entry,
                   const struct team *team, struct turn turn);

/* When the last victim on its nodes, or in the way of its ties, must be gone. */
seconds pledge_due_time(const struct sched *sched, const struct allocation *allocation,
                        const struct ties *ties);

/* ---- residents.c ---- */

void residents_init(struct sched *sched);
/* Makes each running job a resident under the present rules, once the teams have been made anew. */
void residents_judge_all(struct sched *sched);

/* ---- prey.c: who may preempt whom ---- */

void rules_read(struct sched *sched);
void rules_free(struct preemption *preemption);
/* Works out the resident's class, mode, times and toll. */
void resident_judge(struct sched *sched, struct resident *resident);
struct hunter hunter_of(struct sched *sched, const struct entry *entry, const struct team *team);

enum leave {
    MAY_NOT,
    MAY_IF_BORROWED,
    MAY,
};

enum leave hunter_may_take(const struct sched *sched, const struct hunter *hunter,
                           const struct resident *resident);
/* The same, by what the teams use at this moment. */
bool hunter_can_take(const struct sched *sched, const struct hunter *hunter,
                     const struct resident *resident);
/* Whether the job would be its prey once it had started. */
bool hunter_outclasses(const struct sched *sched, const struct hunter *hunter,
                       const struct entry *entry);

static inline bool resident_is_leaving(const struct resident *resident)
{
    return resident->ticket->tenure->is_leaving;
}

static inline void toll_add(struct toll *sum, int sign, const struct toll *toll)
{
    for (int part = 0; part < TOLL_PARTS; part++)
        sum->of[part] += sign * toll->of[part];
}

int toll_compare(const struct toll *a, const struct toll *b);
/* Sorts a resident_vec, cheapest first. */
int residents_compare(const void *left, const void *right);

/* ---- team.c: guarantees, and how much of them is used ---- */

bool guarantees_exist(const struct roster *roster);
/* A text that differs whenever they do. */
void guarantees_describe(struct roster *roster, struct buf *out);
/* Makes the teams anew. They use nothing. */
void teams_read(struct sched *sched);
void teams_free(struct preemption *preemption);
struct team *team_of(const struct sched *sched, const struct association *association);
/* For real, as opposed to team_count(), which is for what-ifs. Both take NULL. */
void team_charge(struct sched *sched, struct team *team, int sign, const tres_vec *tres);
void team_count(struct team *team, int sign, const tres_vec *tres);
/* Whether the guarantee has room for this much more, and is about any of it. */
bool team_covers(const struct team *team, const tres_vec *tres);
/* Whether the rule is a GrpTRES that other teams draw on too. `team` may be NULL. */
bool team_shares_limit(const struct team *team, const struct rule *rule);
/* The hunt's team, or the first above it, that might cover one of its jobs; or NULL. */
const struct team *team_to_claim(const struct sched *sched, const struct hunt *hunt);
/* Adds the nodes whose type of GPU the guarantee does not cover. */
void team_close_nodes(struct sched *sched, const struct team *team, const struct hunt *hunt,
                      struct bitset *closed);
/* Whether every team of the resident's that the claimant is outside of keeps its guarantee without
 * that job. `claimant` may be NULL. */
bool resident_is_borrowed(const struct resident *resident, const struct team *claimant);

/* ---- guarantee.c: the jobs that wait within a guarantee ---- */

struct team *team_of_entry(struct sched *sched, const struct entry *entry);
void stakes_free(struct sched *sched);
void stakes_rebuild(struct sched *sched);
bool guarantee_covers(const struct sched *sched, struct entry *entry);

/* ---- hunt.c ---- */

NEVER_NULL struct hunt *hunt_of(struct sched *sched, struct demand *demand, struct team *team);
/* One that is not the demand's, and so teaches its jobs nothing. */
NEVER_NULL struct hunt *hunt_create(struct sched *sched, struct demand *demand, struct team *team);
void hunt_destroy(struct hunt *hunt);
/* Drops all that it has learnt. */
void hunt_reset(struct hunt *hunt);
seconds hunt_too_long(struct sched *sched, struct hunt *hunt);
void hunt_note_failure(struct sched *sched, struct hunt *hunt, seconds duration);
void hunt_note_denial(struct sched *sched, struct hunt *hunt, const struct entry *entry);
bool hunt_denies(struct sched *sched, const struct hunt *hunt, const struct entry *entry);
/* Brings the appraisals up to date. Returns whether they add up to enough for the job. */
bool hunt_prepare(struct sched *sched, struct hunt *hunt, const struct hunter *hunter);
/* The victims with which the node holds most of the demand: few, and no more than their teams can
 * spare. Residents that are lifted count as gone. Valid until the next call. */
NEVER_NULL const resident_vec *hunt_pick_victims(struct sched *sched, const struct hunter *hunter,
                                                 uint32_t node);

/* ---- victims.c ---- */

struct search {
    struct sched *sched;
    struct hunt *hunt;
    const struct hunter *hunter;
    const struct ticket *ticket;
    struct view view;
    struct stringency terms;
    bool weight_first; /* a node of lower weight is worth a victim */
    bool may_spoil;    /* its terms are the hunt's */
    bool is_held;      /* by a limit that its team shares, which victims can ease */
    bool was_denied;   /* somewhere, by a limit */
};

/* A claim holds only for an allocation that the guarantee covers. */
bool search_accepts(const struct search *search, const struct allocation *allocation);

/* An allocation for the caller to destroy, and in `victims` those who must go for it; or NULL. The
 * calendar is left as it was. */
struct allocation *victims_search(struct search *search, resident_vec *victims);
