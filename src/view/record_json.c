#include "view/record_json.h"

#include "base/text.h"
#include "model/breach.h"

json_t *breach_to_json(const Breach *breach)
{
    Limit__Kind kind = breach->kind;
    bool is_known = breach->wanted && breach->wanted < BREACH_ENDLESS;
    return JSON_MEMBERS(
        {"name", json_string(kind ? limit_name(kind, *breach->qos) : "")},
        {"tres", json_text(breach->tres)}, {"qos", json_text(breach->qos)},
        {"account", json_text(breach->account)}, {"user", json_text(breach->user)},
        {"partition", json_text(breach->partition)},
        {"limit", json_milli(limit_milli(kind, breach->limit))},
        {"in_use", json_milli(limit_milli(kind, breach->in_use))},
        {"needed", is_known ? json_milli(limit_milli(kind, breach->wanted)) : json_null()});
}

static json_t *gpu_numbers_to_json(const NodeGrant *grant)
{
    json_t *numbers = json_array();
    for (size_t i = 0; i < grant->n_devices; i++)
        if (text_equal(grant->devices[i]->kind, "gpu"))
            json_array_append_new(numbers, json_integer(grant->devices[i]->number));
    return numbers;
}

json_t *placement_to_json(const JobRecord *job)
{
    json_t *list = json_array();
    for (size_t i = 0; i < job->n_grants; i++) {
        const NodeGrant *grant = job->grants[i];
        json_t *gpus = gpu_numbers_to_json(grant);
        json_array_append_new(
            list, JSON_MEMBERS(
                      {"node", json_text(grant->node)}, {"cpus", json_milli(grant->cpu_milli)},
                      {"cpu_ids", json_text(grant->cpu_ids)},
                      {"memory_mib", json_integer((json_int_t)grant->memory_mib)}, {"gpus", gpus}));
    }
    return list;
}

json_t *metrics_to_json(Metric *const *metrics, size_t count)
{
    json_t *object = json_object();
    for (size_t i = 0; i < count; i++) {
        json_t *value = json_real(metrics[i]->value);
        json_object_set_new(object, metrics[i]->name, value ? value : json_null());
    }
    return object;
}
