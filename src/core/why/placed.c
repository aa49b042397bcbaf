/* Why a running job is where it is. */
#include "base/text.h"
#include "core/why/case.h"
#include "model/rule.h"

static bool was_relaxed(const struct job_case *job, const char *rule)
{
    size_t length = strlen(rule);
    for (const char *at = job->record->relaxed; (at = strstr(at, rule)); at += length)
        if (!at[length] || at[length] == ' ' || at[length] == '@')
            return true;
    return false;
}

static void add_rule(struct job_case *job, const char *rule)
{
    Explanation *answer = job->answer;
    if (!was_relaxed(job, rule) && !text_is_among(rule, answer->rules, answer->n_rules))
        MESSAGE_APPEND(job->arena, answer, rules, rule);
}

static void list_rules_met(struct job_case *job, const Part *part)
{
    for (size_t i = 0; i < part->n_rules; i++) {
        struct buf text = {0};
        rule_format(part->rules[i], &text);
        add_rule(job, arena_take(job->arena, &text));
    }
    const char *const others[][2] = {
        {"constraint", part->constraint},
        {"nodelist", part->nodelist},
        {"exclude", part->exclude},
        {"reservation", part->reservation},
    };
    for (size_t i = 0; i < ARRAY_LEN(others); i++)
        if (*others[i][1])
            add_rule(job, arena_printf(job->arena, "--%s=%s", others[i][0], others[i][1]));
    for (size_t i = 0; i < part->n_volumes; i++)
        add_rule(job, arena_printf(job->arena, "--volume=%s", part->volumes[i]->name));
    if (part->segment)
        add_rule(job, arena_printf(job->arena, "--segment=%u", part->segment));
    if (part->switches)
        add_rule(job, arena_printf(job->arena, "--switches=%u", part->switches));
}

static void note_rules(struct job_case *job)
{
    const JobRecord *record = job->record;
    for (size_t i = 0; i < job->spec->n_parts; i++)
        list_rules_met(job, job->spec->parts[i]);
    struct buf met = {0};
    text_join(&met, job->answer->rules, job->answer->n_rules, " ");
    if (met.length)
        case_note(job, "It meets %s.", buf_text(&met));
    buf_free(&met);
    if (*record->relaxed)
        case_note(job, "It does not meet %s, for which there was no room%s.", record->relaxed,
                  job->spec->relax_on_failure && job->entry->attempt
                      ? ": --on-failure=relax lets a replacement start all the same"
                      : " in time");
    if (record->topology_wait)
        case_note(job, "It waited %s longer than it had to, for what it prefers.",
                  case_wait(job, record->topology_wait));
}

static void note_range(struct job_case *job, uint32_t part)
{
    uint32_t nodes = job->record->parts[part]->nodes, most = job->spec->parts[part]->max_nodes;
    if (nodes < most)
        case_note(job, "It has %u of up to %u nodes.", nodes, most);
}

static void note_weights(struct job_case *job, uint32_t part)
{
    const struct allocation *allocation = job->entry->job.allocation;
    const struct partition *partition = allocation->partitions.at[part];
    if (!partition)
        return;
    uint32_t *weights = sched_weights_for(job->core->sched, &job->entry->job, partition);
    uint32_t heaviest = 0;
    vec_each (grant, &allocation->grants)
        if (grant->part == part)
            heaviest = MAX(heaviest, weights[grant->node]);
    struct bitset lighter = {0};
    bool has_heavier = false;
    bitset_each (node, &partition->nodes) {
        if (weights[node] < heaviest && !allocation_has_node(allocation, (uint32_t)node))
            bitset_add(&lighter, node);
        has_heavier |= weights[node] > heaviest;
    }
    if (bitset_count(&lighter))
        case_note(job, "It has nodes of weight %u. Lighter ones (%s) go first where they will do.",
                  heaviest, case_nodes(job, &lighter));
    else if (has_heavier)
        case_note(job, "It has the nodes of lowest weight (%u) in partition %s.", heaviest,
                  partition->name);
    bitset_free(&lighter);
    free(weights);
}

void placed_explain(struct job_case *job)
{
    const JobRecord *record = job->record;
    const struct allocation *allocation = job->entry->job.allocation;
    struct bitset nodes = {0};
    vec_each (grant, &allocation->grants)
        bitset_add(&nodes, grant->node);
    bool is_in_domain = strchr(record->span, ':') && bitset_count(&nodes) > 1;
    case_conclude(job, "running", "It runs on %s%s%s, in partition %s.", case_nodes(job, &nodes),
                  is_in_domain ? ", all in " : "", is_in_domain ? record->span : "",
                  record->parts[0]->partitions);
    bitset_free(&nodes);

    note_rules(job);
    for (uint32_t part = 0; part < allocation->partitions.count; part++) {
        note_range(job, part);
        note_weights(job, part);
    }
    const struct partition *partition = allocation->partitions.at[0];
    if (partition)
        case_note(job, "Among nodes that were equally good, %s%s chose.",
                  partition->least_loaded_first ? "LLN" : "PlacementPolicy=",
                  partition->least_loaded_first  ? ""
                  : *partition->placement_policy ? partition->placement_policy
                                                 : "fragment");
    if (record->preempted_by)
        case_note(job, "Job %u has preempted it, and it will be stopped in %s.",
                  record->preempted_by,
                  case_wait(job, MAX(record->preempt_deadline - job->core->now, 0)));
}
