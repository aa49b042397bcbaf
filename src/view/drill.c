#include "view/drill.h"

#include "view/json.h"

static const struct drill_outcome outcomes[] = {
    [DRILLED_JOB__OUTCOME__UNHARMED] = {"unharmed", "none needed", true, true},
    [DRILLED_JOB__OUTCOME__REPLACED] = {"replaced", "fit", true, true},
    [DRILLED_JOB__OUTCOME__REPLACED_BY_RELAXING] = {"relaxed", "fit by relaxing", true, true},
    [DRILLED_JOB__OUTCOME__HELD_BY_RULES] = {"held_by_rules", "have room, and are held by", false,
                                             true},
    [DRILLED_JOB__OUTCOME__NO_ROOM] = {"no_room", "have no room", false, false},
    [DRILLED_JOB__OUTCOME__NO_VOLUME] = {"no_volume", "would lack their volume", false, false},
    [DRILLED_JOB__OUTCOME__NOT_REQUEUED] = {"not_requeued", "none: it is not requeued", false,
                                            false},
    [DRILLED_JOB__OUTCOME__UNTRIED] = {"untried", "not tried: the drill ran out of time", false,
                                       false},
};

const struct drill_outcome *drill_outcome_of(const DrilledJob *job)
{
    bool is_known = (size_t)job->outcome < ARRAY_LEN(outcomes);
    return &outcomes[is_known ? job->outcome : DRILLED_JOB__OUTCOME__UNTRIED];
}

bool drill_keeps_majority(const DrilledJob *job)
{
    return 2 * job->surviving > job->replicas;
}

bool drill_keeps_enough(const DrilledJob *job)
{
    return job->surviving >= job->needed;
}

static json_t *verdict(const DrilledJob *job, bool value)
{
    return drill_outcome_of(job) == &outcomes[DRILLED_JOB__OUTCOME__UNTRIED] ? json_null()
                                                                             : json_boolean(value);
}

static json_t *job_to_json(const DrilledJob *job)
{
    const struct drill_outcome *outcome = drill_outcome_of(job);
    return json_pack(
        "{sI so so so sb si si si sb si sb so so si so ss so}", "id", (json_int_t)job->id, "job",
        json_text(job->label), "name", json_text(job->name), "user", json_text(job->user),
        "service", job->is_service, "replicas", job->replicas, "lost", job->lost, "surviving",
        job->surviving, "majority", drill_keeps_majority(job), "needed", job->needed, "enough",
        drill_keeps_enough(job), "replaceable", verdict(job, outcome->is_replaceable), "room",
        verdict(job, outcome->has_room), "replacements", job->replacements, "replacement_nodes",
        json_text(job->nodes), "outcome", outcome->word, "rules", json_text(job->rules));
}

json_t *drill_to_json(const Drill *asked, const DrillReport *report)
{
    json_t *jobs = json_array();
    for (size_t i = 0; i < report->n_jobs; i++)
        json_array_append_new(jobs, job_to_json(report->jobs[i]));
    return json_pack("{so so so}", "failures", json_texts(asked->failures, asked->n_failures),
                     "nodes", json_text(report->nodes), "jobs", jobs);
}
