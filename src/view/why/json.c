/* The answer for a program. docs/reference/why.md lists the keys. */
#include "view/json.h"

#include "base/text.h"
#include "view/record_json.h"
#include "view/why/answer.h"

static json_t *json_domains(const Explanation *why)
{
    json_t *list = json_array();
    for (size_t i = 0; i < why->n_domains; i++) {
        const DomainSupply *domain = why->domains[i];
        json_t *needed = json_object(), *free = json_object();
        for (size_t k = 0; k < domain->n_supplies; k++) {
            const Supply *supply = domain->supplies[k];
            json_object_set_new(needed, supply->resource, json_milli(supply->needed));
            json_object_set_new(free, supply->resource, json_milli(supply->free));
        }
        json_t *item = json_pack("{so so so}", "name", json_text(domain->name), "needed", needed,
                                 "free", free);
        if (*domain->note)
            json_object_set_new(item, "note", json_text(domain->note));
        json_array_append_new(list, item);
    }
    return list;
}

static json_t *json_blockers(const Explanation *why)
{
    static const char *const roles[] = {"running", "booked", "ahead", "preempted", "awaited"};
    json_t *list = json_array();
    for (size_t i = 0; i < why->n_blockers; i++) {
        const Blocker *job = why->blockers[i];
        json_array_append_new(
            list, json_pack("{sI so so ss so so so}", "id", (json_int_t)job->id, "job",
                            json_text(job->name), "user", json_text(job->user), "role",
                            (size_t)job->role < ARRAY_LEN(roles) ? roles[job->role] : "other",
                            "nodes", json_text(job->nodes), "from", json_moment(job->from), "until",
                            json_moment(job->until)));
    }
    return list;
}

static json_t *json_prospect(const Prospect *prospect, const char *key, json_t *words)
{
    return json_pack("{so sI sb sI}", key, words, "start_in", (json_int_t)prospect->start_in,
                     "backfills", prospect->backfills, "preempts", (json_int_t)prospect->victims);
}

/* Each of the two lists holds by itself, for its own way of making a change. */
static void set_remedies(json_t *object, const Explanation *why)
{
    json_t *remedies = json_array(), *updates = json_array();
    for (size_t i = 0; i < why->n_remedies; i++) {
        const Remedy *remedy = why->remedies[i];
        if (remedy->updated)
            json_array_append_new(updates,
                                  json_prospect(remedy->updated, "command",
                                                json_texts(remedy->command, remedy->n_command)));
        if (!remedy->resubmitted)
            continue;
        json_t *item = json_prospect(remedy->resubmitted, "options",
                                     json_texts(remedy->options, remedy->n_options));
        if (why->job->n_parts > 1)
            json_object_set_new(item, "component", json_integer(remedy->part));
        json_array_append_new(remedies, item);
    }
    json_object_set_new(object, "remedies", remedies);
    json_object_set_new(object, "updates", updates);
}

json_t *answer_to_json(const struct answer *answer)
{
    const Explanation *why = answer->why;
    const JobRecord *job = why->job;
    const struct json_member members[] = {
        {"id", json_integer(job->id)},
        {"job", json_text(answer->name)},
        {"state", json_text(answer->state)},
        {"reason", json_text(answer->reason)},
        {"cause", json_text(why->cause)},
        {"summary", json_text(why->summary)},
        {"notes", json_texts(why->notes, why->n_notes)},
        {"rules", json_texts(why->rules, why->n_rules)},
        {"limit", job->breach ? breach_to_json(job->breach) : json_null()},
        {"expected_start", json_moment(why->expected_start)},
        {"level", json_text(why->level)},
        {"domains", json_domains(why)},
        {"domain_count", json_integer(why->domain_count)},
        {"jobs", json_blockers(why)},
        {"job_count", json_integer(why->blocker_count)},
        {"span", json_text(job->span)},
        {"relaxed", json_text(job->relaxed)},
        {"nodes", placement_to_json(job)},
        {"trials", json_integer(why->trials)},
        {"cut_short", json_boolean(why->cut_short)},
        {0},
    };
    json_t *object = json_from_members(members);
    set_remedies(object, why);
    return object;
}
