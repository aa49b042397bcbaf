#include "view/topology_fields.h"

#include "view/job_fields.h"
#include "view/json.h"
#include "view/record_json.h"

int64_t row_topology_wait(const struct row *row)
{
    return row_has_started(row) ? row->job->topology_wait : NO_NUMBER;
}

int64_t row_shared_uplink(const struct row *row)
{
    return row_has_started(row) ? row->job->shared_uplink : NO_NUMBER;
}

void row_metrics(struct buf *out, const struct row *row)
{
    for (size_t i = 0; i < row->job->n_metrics; i++) {
        buf_separate(out, ",");
        buf_printf(out, "%s=%.15g", row->job->metrics[i]->name, row->job->metrics[i]->value);
    }
}

int64_t row_replica(const struct row *row)
{
    return row->spec->replicas ? row_array_task(row) : NO_NUMBER;
}

static const struct column topology_members[] = {
    {"span", AT(job, span), .traits = OR_NULL},
    {"wait", NUMBER(row_topology_wait)},
    {"relaxed", AT(job, relaxed)},
};

static const struct column replica_members[] = {
    {"number", NUMBER(row_replica)},
    {"of", AT(spec, replicas)},
    {"needed", AT(spec, min_replicas), .traits = OR_NULL},
    {"crashes", AT(job, crashes)},
};

void topology_add_json(json_t *object, const struct row *row)
{
    const JobRecord *job = row->job;
    json_t *topology = json_from_columns(&(struct columns)COLUMNS(topology_members), row);
    json_object_set_new(topology, "shared_uplink", json_boolean(job->shared_uplink));
    json_object_set_new(object, "topology", topology);

    json_object_set_new(object, "metrics", metrics_to_json(job->metrics, job->n_metrics));
    if (row->spec->replicas)
        json_object_set_new(object, "replica",
                            json_from_columns(&(struct columns)COLUMNS(replica_members), row));
}
