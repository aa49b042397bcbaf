/* What the files of why/ share. All text is in the core's scratch arena. */
#pragma once

#include "core/state.h"
#include "sched/inquiry.h"

enum {
    MOST_SETTINGS = 40
};

/* One option that the job could be given anew, and the values worth trying, the mildest first. */
struct lever {
    uint32_t part;
    const char *option;
    const char *key, *key_prefix; /* of `scontrol update`, and what its value starts with */
    const char *values[MOST_SETTINGS];
    size_t count;
    size_t modest; /* the rest give up so much that only a start at once is worth it */

    /* If its last value drops a rule: that rule as an option, and the level that it is about. */
    const char *rule, *level;
    bool spreads, is_soft;
};

struct pull {
    const struct lever *lever;
    size_t setting;
};

struct job_case {
    struct core *core;
    const struct call *call;
    const struct entry *entry;
    const JobSpec *spec;
    const JobRecord *record;
    struct arena *arena;
    Explanation *answer;

    /* While it waits. */
    struct inquiry *inquiry;
    VEC(struct lever) levers;
};

PRINTF(3, 4) void case_conclude(struct job_case *job, const char *cause, const char *format, ...);
PRINTF(2, 3) void case_note(struct job_case *job, const char *format, ...);
/* A time limit, as it is typed; and a wait, in words. */
NEVER_NULL const char *case_duration(const struct job_case *job, seconds duration);
NEVER_NULL const char *case_wait(const struct job_case *job, seconds wait);
NEVER_NULL const char *case_nodes(const struct job_case *job, const struct bitset *nodes);
/* As squeue has it: 7, 7_3 or 7_[4-9]. */
NEVER_NULL const char *case_name(const struct job_case *job, const struct entry *entry);

/* causes.c: the summary of a waiting job. */
void causes_find(struct job_case *job);
/* For a job of pods: what keeps it off each node. */
void causes_explain_pods(struct job_case *job, const char *cause);

/* service.c: the same, if it is a replica and its service is the cause. */
bool service_explain(struct job_case *job);

/* Whether nothing but room could keep the service from starting, were it submitted again. */
bool service_may_start_afresh(const struct job_case *job);
/* Whether all its replicas would then start at once, with this spec. */
bool service_starts_afresh(struct job_case *job, const JobSpec *spec);

/* room.c: the summary of a job that only lacks room or its turn; or whose nodes are down. */
void room_explain(struct job_case *job);
void room_explain_outage(struct job_case *job);

/* supplies.c: lists what is needed and free in each domain of the lever's level, or with NULL of
 * the level that says most. Returns the shortage in words, or NULL if the sums show none. */
const char *supplies_list(struct job_case *job, const struct lever *binding);
/* Adds one to the domain's row. */
void supplies_add(struct job_case *job, DomainSupply *row, const char *resource, Supply__Unit unit,
                  uint64_t needed, uint64_t free);

/* blockers.c: the first frees the rivals. */
void blockers_add_rivals(struct job_case *job, rival_vec *rivals);
void blockers_add(struct job_case *job, Blocker__Role role, const struct entry *entry);
/* Those that have the nodes which it is after, or will have them first. */
void blockers_find(struct job_case *job);

/* labels.c */
void labels_explain(struct job_case *job);

/* levers.c */
void levers_list(struct job_case *job);

/* stand_in.c */

/* The job's spec with those options added, if that would be accepted; else NULL. */
JobSpec *stand_in_spec(struct job_case *job, const struct pull *pulls, size_t count);
/* Adopts a job for the spec, to be forgotten by the caller. */
void stand_in_adopt(struct job_case *job, const JobSpec *spec, enum arrival arrival,
                    struct job *stand_in);
/* Appends those options, and the words of a `scontrol update` that is seen to do the same. */
void stand_in_spell(struct job_case *job, const struct pull *pulls, size_t count, Remedy *remedy);

/* remedies.c */
void remedies_find(struct job_case *job);

/* placed.c: a job that runs. */
void placed_explain(struct job_case *job);
