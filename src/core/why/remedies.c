/* The search for remedies: each lever alone, and then in pairs.
 *
 * A lever is first pulled all the way. If that helps, bisection finds the mildest setting that does
 * as well. That assumes less is never harder to place, but no answer rests on it: only a setting
 * that was itself tried is offered. */
#include "base/text.h"
#include "core/array.h"
#include "core/jobs.h"
#include "core/why/case.h"

enum {
    MOST_TRIALS = 400,
    MOST_REMEDIES = 8,
    MOST_PAIRS = 2,
};

struct outcome {
    struct pull pulls[2];
    size_t count;
    struct prospect updated, resubmitted;
};

struct search {
    struct job_case *job;
    seconds worthwhile; /* a start after this is no gain */
    VEC(struct outcome) found;
};

static bool is_spent(struct search *search)
{
    Explanation *answer = search->job->answer;
    answer->cut_short |= answer->trials >= MOST_TRIALS || inquiry_is_spent(search->job->inquiry);
    return answer->cut_short;
}

static seconds start_of(const struct prospect *prospect)
{
    return prospect->start ? prospect->start : FOREVER;
}

/* ---- One trial ---- */

/* Whether something other than the scheduler would still hold the job. */
static bool is_gated(const struct job_case *job, const JobSpec *spec)
{
    const struct entry *entry = job->entry;
    return (entry->dependency && *spec->dependency) || spec->begin > job->core->now ||
           (entry->member &&
            (!array_has_room_for(entry) || entry->member->restart_time > job->core->now));
}

static struct prospect try_spec(struct search *search, const JobSpec *spec, enum arrival arrival)
{
    struct job_case *job = search->job;
    struct job stand_in;
    stand_in_adopt(job, spec, arrival, &stand_in);
    struct prospect prospect = inquiry_try(job->inquiry, &stand_in, arrival);
    sched_forget(job->core->sched, &stand_in);
    bool helps = prospect.start <= MIN(search->worthwhile, spec_latest_start(spec));
    return helps ? prospect : (struct prospect){0};
}

/* A job that is submitted again loses its age, and so does no better than one that is changed.
 * A trial of one replica says nothing of a whole service. */
static bool try_pulls(struct search *search, struct outcome *outcome)
{
    const JobSpec *spec = stand_in_spec(search->job, outcome->pulls, outcome->count);
    outcome->updated = outcome->resubmitted = (struct prospect){0};
    if (spec && !is_gated(search->job, spec))
        outcome->updated = try_spec(search, spec, IN_PLACE);
    if (outcome->updated.start && !spec->hold && !spec->replicas)
        outcome->resubmitted = try_spec(search, spec, AFRESH);
    return spec;
}

/* ---- Levers ---- */

static bool is_at_once(const struct search *search, const struct outcome *outcome)
{
    return outcome->updated.start == search->job->core->now || outcome->updated.victims;
}

static void ease(struct search *search, struct outcome *best, size_t pull)
{
    for (size_t low = 0; low < best->pulls[pull].setting && !is_spent(search);) {
        struct outcome milder = *best;
        milder.pulls[pull].setting = (low + best->pulls[pull].setting) / 2;
        try_pulls(search, &milder);
        if (start_of(&milder.updated) <= start_of(&best->updated) &&
            start_of(&milder.resubmitted) <= start_of(&best->resubmitted))
            *best = milder;
        else
            low = milder.pulls[pull].setting + 1;
    }
}

static void keep(struct search *search, struct outcome outcome)
{
    for (size_t pull = 0; pull < outcome.count; pull++)
        ease(search, &outcome, pull);
    vec_push(&search->found, outcome);
}

/* Shortens the lever to the settings that are accepted. */
static void try_alone(struct search *search, struct lever *lever)
{
    struct outcome outcome = {{{lever, lever->count - 1}}, .count = 1};
    while (!try_pulls(search, &outcome)) {
        if (!--lever->count || is_spent(search))
            return;
        outcome.pulls->setting--;
    }
    bool has_no_start = search->worthwhile == FOREVER;
    if (outcome.updated.start && !is_at_once(search, &outcome) && !has_no_start &&
        lever->modest < lever->count) {
        if (!lever->modest)
            return;
        outcome.pulls->setting = lever->modest - 1;
        try_pulls(search, &outcome);
    }
    if (outcome.updated.start)
        keep(search, outcome);
}

/* One `scontrol update` changes one part, and one option cannot say two things. */
static bool go_together(const struct lever *a, const struct lever *b)
{
    return a->count && b->count && a->part == b->part && !text_equal(a->option, b->option);
}

static void try_pairs(struct search *search)
{
    const struct job_case *job = search->job;
    const struct lever *end = job->levers.at + job->levers.count;
    size_t singles = search->found.count;
    for (const struct lever *b = job->levers.at; b < end; b++) {
        for (const struct lever *a = job->levers.at; a < b; a++) {
            if (!go_together(a, b))
                continue;
            if (search->found.count == singles + MOST_PAIRS || is_spent(search))
                return;
            struct outcome outcome = {{{a, a->count - 1}, {b, b->count - 1}}, .count = 2};
            try_pulls(search, &outcome);
            if (is_at_once(search, &outcome) ||
                (outcome.updated.start && !singles && search->worthwhile == FOREVER))
                keep(search, outcome);
        }
    }
}

/* A change that starts one replica may have to go further to start them all. */
static void try_for_all_replicas(struct search *search, size_t index)
{
    struct outcome outcome = search->found.at[index];
    struct pull *pull = outcome.pulls;
    const struct prospect at_once = {.start = search->job->core->now};
    for (; pull->setting < pull->lever->count && !is_spent(search); pull->setting++) {
        const JobSpec *spec = stand_in_spec(search->job, outcome.pulls, outcome.count);
        if (!spec || !service_starts_afresh(search->job, spec))
            continue;
        if (pull->setting == search->found.at[index].pulls->setting) {
            search->found.at[index].resubmitted = at_once;
        } else {
            outcome.updated = (struct prospect){0};
            outcome.resubmitted = at_once;
            vec_push(&search->found, outcome);
        }
        return;
    }
}

/* ---- The answer ---- */

static Prospect *describe(const struct job_case *job, const struct prospect *prospect)
{
    if (!prospect->start)
        return NULL;
    Prospect *described = MESSAGE_NEW(job->arena, prospect);
    described->start_in = prospect->start - job->core->now;
    described->backfills = prospect->backfills;
    described->victims = prospect->victims;
    return described;
}

static void offer(struct job_case *job, const struct outcome *outcome)
{
    Remedy *remedy = MESSAGE_NEW(job->arena, remedy);
    stand_in_spell(job, outcome->pulls, outcome->count, remedy);
    remedy->resubmitted = describe(job, &outcome->resubmitted);
    remedy->updated = remedy->n_command ? describe(job, &outcome->updated) : NULL;
    if ((remedy->resubmitted || remedy->updated) && job->answer->n_remedies < MOST_REMEDIES)
        MESSAGE_APPEND(job->arena, job->answer, remedies, remedy);
}

static void offer_release(struct search *search)
{
    struct job_case *job = search->job;
    const JobSpec *spec = stand_in_spec(job, NULL, 0);
    if (inquiry_refusal(job->inquiry))
        case_note(job, "It could not run if it were released: %s.", inquiry_refusal(job->inquiry));
    if (!spec || is_gated(job, spec))
        return;
    struct prospect prospect = try_spec(search, spec, IN_PLACE);
    Remedy *remedy = MESSAGE_NEW(job->arena, remedy);
    MESSAGE_APPEND(job->arena, remedy, command, "scontrol");
    MESSAGE_APPEND(job->arena, remedy, command, "release");
    MESSAGE_APPEND(job->arena, remedy, command, case_name(job, job->entry));
    remedy->updated = describe(job, &prospect);
    if (remedy->updated)
        MESSAGE_APPEND(job->arena, job->answer, remedies, remedy);
}

/* The soonest first, and then in the order of the levers, which is from the least sacrifice. */
static int compare_outcomes(const void *left, const void *right)
{
    const struct outcome *a = left, *b = right;
    const int by[] = {
        COMPARE(start_of(&a->updated), start_of(&b->updated)),
        COMPARE(start_of(&a->resubmitted), start_of(&b->resubmitted)),
        COMPARE(a->pulls[0].lever, b->pulls[0].lever),
        COMPARE(a->pulls[a->count - 1].lever, b->pulls[b->count - 1].lever),
    };
    for (size_t i = 0; i < ARRAY_LEN(by); i++)
        if (by[i])
            return by[i];
    return 0;
}

/* A remedy must cut a tenth off the wait, by the listing's estimate and by the inquiry's own. */
static seconds find_worthwhile(struct job_case *job)
{
    Explanation *answer = job->answer;
    seconds now = job->core->now;
    seconds own =
        job->entry->reason ? 0 : inquiry_try(job->inquiry, &job->entry->job, IN_PLACE).start;
    if (!answer->expected_start)
        answer->expected_start = own;
    if (!answer->expected_start)
        return FOREVER;
    seconds start = own ? MIN(own, answer->expected_start) : answer->expected_start;
    return start - DIV_CEIL(start - now + 1, 10);
}

void remedies_find(struct job_case *job)
{
    if (sched_pledged(&job->entry->job))
        return;
    struct search search = {job, .worthwhile = find_worthwhile(job)};
    if (job->entry->hold) {
        offer_release(&search);
        return;
    }
    bool has_quick_one = false;
    for (size_t i = 0; i < job->levers.count && !is_spent(&search); i++)
        try_alone(&search, &job->levers.at[i]);
    vec_each (outcome, &search.found)
        has_quick_one |= is_at_once(&search, outcome);
    if (!has_quick_one)
        try_pairs(&search);
    if (job->spec->replicas && service_may_start_afresh(job))
        for (size_t i = search.found.count; i--;)
            if (search.found.at[i].updated.start == job->core->now)
                try_for_all_replicas(&search, i);

    vec_sort(&search.found, compare_outcomes);
    vec_each (outcome, &search.found)
        offer(job, outcome);
    vec_free(&search.found);
    if (job->answer->n_remedies && *settings_of(job->core)->filter_script)
        case_note(job, "The site's job_submit.lua may still alter or refuse a change.");
}
