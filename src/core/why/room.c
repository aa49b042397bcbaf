/* A job that lacks room, or its turn. A rule binds if the job would fit without it. */
#include "base/sizes.h"
#include "base/text.h"
#include "core/jobs.h"
#include "core/pods/pods.h"
#include "core/why/case.h"
#include "model/breach.h"

enum {
    MOST_COUNTED = 1000,
    MOST_RULES = 16,
    MOST_OUTAGES = 3,
};

typedef bool fit_test(struct job_case *job, const struct job *stand_in);

static bool fits_now(struct job_case *job, const struct job *stand_in)
{
    return inquiry_fit(job->inquiry, stand_in, job->arena).fits;
}

static bool fits_idle(struct job_case *job, const struct job *stand_in)
{
    return inquiry_fit_idle(job->inquiry, stand_in);
}

static bool fits_without(struct job_case *job, const struct pull *pulls, size_t count,
                         fit_test *fits)
{
    const JobSpec *spec = stand_in_spec(job, pulls, count);
    if (!spec)
        return false;
    struct job stand_in;
    stand_in_adopt(job, spec, IN_PLACE, &stand_in);
    bool result = fits(job, &stand_in);
    sched_forget(job->core->sched, &stand_in);
    return result;
}

/* Lists each rule that binds alone, or else all if they do together. Returns the first. */
static const struct lever *find_binding(struct job_case *job, fit_test *fits)
{
    Explanation *answer = job->answer;
    const struct lever *first = NULL;
    struct pull all[MOST_RULES];
    size_t count = 0;
    vec_each (lever, &job->levers) {
        if (!lever->rule || count == MOST_RULES || inquiry_is_spent(job->inquiry))
            continue;
        all[count] = (struct pull){lever, lever->count - 1};
        if (fits_without(job, &all[count++], 1, fits)) {
            MESSAGE_APPEND(job->arena, answer, rules, lever->rule);
            first = first ? first : lever;
        }
    }
    if (first || count < 2 || !fits_without(job, all, count, fits))
        return first;
    for (size_t i = 0; i < count; i++)
        MESSAGE_APPEND(job->arena, answer, rules, all[i].lever->rule);
    return all->lever;
}

static const char *binding_rules(const struct job_case *job)
{
    struct buf text = {0};
    text_join(&text, job->answer->rules, job->answer->n_rules, " and ");
    return arena_take(job->arena, &text);
}

static void note_queue(struct job_case *job)
{
    size_t ahead = inquiry_count_ahead(job->inquiry, MOST_COUNTED);
    if (ahead)
        case_note(job, "%zu%s waiting job%s ahead of it.", ahead,
                  ahead == MOST_COUNTED ? " or more" : "", ahead == 1 ? " is" : "s are");
}

/* There is room now. */
static void explain_turn(struct job_case *job)
{
    const Blocker *first = job->answer->n_blockers ? job->answer->blockers[0] : NULL;
    if (!first)
        case_conclude(job, "turn", "There is room for it, and it waits only for its turn.");
    else if (first->role == BLOCKER__ROLE__AHEAD)
        case_conclude(
            job, "queue",
            "There is room for it, but job %s is ahead, and this cluster does not backfill.",
            first->name);
    else
        case_conclude(
            job, "booking",
            "There is room for it now, but with a time limit of %s it would delay job %s, "
            "which is booked to start %s%s.",
            case_duration(job, job->record->time_limit), first->name,
            first->from ? "in " : "after a job that has no time limit",
            first->from ? case_wait(job, first->from - job->core->now) : "");
}

/* Lists the volumes and uplinks that are too full, and the jobs that use them or have a tag in the
 * way. Returns the first of those troubles in words, or NULL. */
static const char *list_hitches(struct job_case *job)
{
    Explanation *answer = job->answer;
    hitch_vec hitches = {0};
    inquiry_find_hitches(job->inquiry, job->arena, &hitches);
    vec_each (hitch, &hitches) {
        if (hitch != hitches.at)
            case_note(job, "Also, %s.", hitch->sentence);
        for (size_t i = 0; i < hitch->job_count; i++) {
            const struct entry *holder = job_find(job->core, hitch->jobs[i]);
            if (holder && holder->run)
                blockers_add(job, BLOCKER__ROLE__RUNNING, holder);
        }
        if (!hitch->channel)
            continue;
        DomainSupply *row = MESSAGE_NEW(job->arena, domain_supply);
        row->name = hitch->channel;
        supplies_add(job, row, "bandwidth", SUPPLY__UNIT__BITS, (uint64_t)hitch->needed * MILLI,
                     (uint64_t)hitch->free * MILLI);
        MESSAGE_APPEND(job->arena, answer, domains, row);
        answer->level = arena_strndup(job->arena, row->name, strcspn(row->name, ":"));
        answer->domain_count++;
    }
    const char *first = hitches.count ? hitches.at->sentence : NULL;
    vec_free(&hitches);
    return first;
}

static void explain_shortage(struct job_case *job)
{
    const struct lever *binding = find_binding(job, fits_now);
    const char *hitch = list_hitches(job);
    const char *shortage = job->answer->n_domains ? NULL : supplies_list(job, binding);
    shortage = hitch ? hitch : shortage;
    seconds patience = inquiry_holds_out_until(job->inquiry) - job->core->now;
    if (patience > 0 && !(binding && binding->is_soft))
        case_note(job, "It holds out for what it prefers for another %s.",
                  case_wait(job, patience));
    if (binding && binding->is_soft)
        case_conclude(job, "preference",
                      "There is room for it, but it holds out for %s for another %s%s%s.",
                      binding_rules(job), case_wait(job, patience), shortage ? ": " : "",
                      shortage ? shortage : "");
    else if (hitch)
        case_conclude(job, "rule", "%s%s.", binding ? "There is room for it, but " : "Its ", hitch);
    else if (binding)
        case_conclude(job, "rule", "There is room for it, but not with %s%s%s.", binding_rules(job),
                      shortage ? ": " : "", shortage ? shortage : "");
    else if (shortage)
        case_conclude(job, "resources", "There is no room for it: %s.", shortage);
    else
        case_conclude(job, "resources", "There is enough in sum, but not laid out as it needs%s.",
                      job->spec->n_parts > 1 ? " for all of its parts at once" : "");
}

void room_explain(struct job_case *job)
{
    struct fitting fitting = inquiry_fit(job->inquiry, &job->entry->job, job->arena);
    blockers_find(job);
    if (fitting.fits) {
        supplies_list(job, NULL);
        explain_turn(job);
    } else if (fitting.denial) {
        struct buf text = {0};
        breach_describe(&text, fitting.denial);
        supplies_list(job, NULL);
        case_conclude(job, "limit", "A limit keeps it from the room that is free: %s.",
                      arena_take(job->arena, &text));
    } else if (job_is_pods(job->entry)) {
        supplies_list(job, NULL);
        causes_explain_pods(job, "resources");
    } else {
        explain_shortage(job);
    }
    if (fitting.given_up)
        case_note(job, "The search for a placement reached its bound, so there may be one that was "
                       "not found. It is tried again as room is freed.");
    note_queue(job);
}

static bool lacks_only_devices(const NodeRecord *node)
{
    return node->n_drained_devices && !node->down && !node->drain;
}

/* Notes what is wrong with the first few. Returns whether any has only lost devices. */
static bool note_outages(struct job_case *job, const char *names)
{
    struct bitset nodes = {0};
    struct error ignored;
    bool has_devices = false;
    size_t count = 0;
    cluster_select_nodes(job->core->cluster, names, &nodes, &ignored);
    bitset_each (index, &nodes) {
        const NodeRecord *node = job->core->hosts.at[index]->record;
        has_devices |= lacks_only_devices(node);
        if (++count > MOST_OUTAGES)
            continue;
        struct buf devices = {0};
        for (size_t i = 0; i < node->n_drained_devices; i++) {
            buf_separate(&devices, ", ");
            buf_printf(&devices, "%s %u", node->drained_devices[i]->kind,
                       node->drained_devices[i]->number);
        }
        if (lacks_only_devices(node))
            case_note(job, "%s has these drained: %s.", node->name, buf_text(&devices));
        else if (*node->reason)
            case_note(job, "%s is out for the reason '%s'.", node->name, node->reason);
        buf_free(&devices);
    }
    bitset_free(&nodes);
    return has_devices;
}

void room_explain_outage(struct job_case *job)
{
    const char *detail = job->record->reason_detail, *colon = strchr(detail, ':');
    const char *nodes = colon ? colon + 1 : detail;
    const struct lever *binding = find_binding(job, fits_idle);
    supplies_list(job, binding);
    case_conclude(job, "down", "%s%s needs %s that are down or drained: %s.",
                  binding ? "With " : "",
                  binding ? arena_printf(job->arena, "%s it", binding_rules(job)) : "It",
                  note_outages(job, nodes) ? "nodes or devices" : "nodes", nodes);
}
