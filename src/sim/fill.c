#include "sim/fill.h"

#include <math.h>

#include "base/sizes.h"
#include "base/text.h"
#include "sim/console.h"
#include "sim/rig.h"

/* The curve ends here, at a hundred times the cluster. */
enum {
    MOST_PERCENT = 10000
};

struct filling {
    const struct pod_lists *lists;
    struct packing *packing;
    struct rig rig;
    struct map features; /* by model */
    const struct pod *offered;
    bool started;
    uint64_t arrived_milli, placed_milli;
    size_t steps_at_percent; /* behind the curve's last point */
    struct arena scratch;
};

/* ---- The cluster ---- */

/* A list may spell its names in any way, so the cluster gets plain ones of its own. */
static const char *feature_of(struct filling *filling, const char *model, struct arena *arena)
{
    char *feature = map_get_text(&filling->features, model);
    if (!feature) {
        feature = arena_printf(arena, "model%zu", filling->features.count);
        map_put_text(&filling->features, model, feature);
    }
    return feature;
}

static struct cluster *build_cluster(struct filling *filling)
{
    struct cluster *cluster = cluster_create();
    cluster->default_partition = cluster_add_partition(cluster, "all");
    vec_each (listed, &filling->lists->nodes) {
        const char *feature = feature_of(filling, listed->model, &cluster->arena);
        struct node *node = cluster_add_node(
            cluster, arena_printf(&filling->scratch, "n%zu", cluster->nodes.count));
        node->cpus = node->cores_per_socket = listed->cpus;
        node->memory_mib = listed->memory_mib;
        vec_push(&node->features, feature);
        for (uint32_t i = 0; i < listed->gpus; i++)
            cluster_add_device(cluster, node, "gpu", feature);
        bitset_add(&cluster->default_partition->nodes, node->index);
    }
    return cluster;
}

/* ---- A pod as a job ---- */

/* NULL if no node has any of the models. */
static const char *constraint_for(struct filling *filling, const char *models)
{
    string_vec names = {0};
    struct buf constraint = {0};
    text_split(&filling->scratch, models, "|", &names);
    vec_each (name, &names) {
        const char *feature = map_get_text(&filling->features, text_trim((char *)*name));
        if (feature)
            buf_printf(&constraint, "%s%s", constraint.length ? "|" : "", feature);
    }
    bool is_possible = constraint.length || !names.count;
    vec_free(&names);
    const char *text = arena_take(&filling->scratch, &constraint);
    return is_possible ? text : NULL;
}

static JobSpec *spec_for(const struct pod *pod, const char *constraint, struct arena *arena)
{
    Part *part = MESSAGE_NEW(arena, part);
    part->constraint = constraint;
    part->cpu_milli_per_task = MAX(pod->cpu_milli, 1);
    /* No memory for each node would mean all of it. */
    part->memory_per = pod->memory_mib ? PART__MEMORY_PER__NODE : PART__MEMORY_PER__CPU;
    part->memory_mib = pod->memory_mib;
    if (pod_demand(pod)) {
        DeviceAsk *ask = MESSAGE_NEW(arena, device_ask);
        ask->kind = "gpu";
        ask->milli = pod_demand(pod);
        MESSAGE_APPEND(arena, part, devices, ask);
    }
    JobSpec *spec = MESSAGE_NEW(arena, job_spec);
    MESSAGE_APPEND(arena, spec, parts, part);
    return spec;
}

static void on_launch(void *context, const char *node, const Launch *launch)
{
    struct filling *filling = context;
    struct buf gpus = {0};
    for (size_t i = 0; i < launch->job_grant->n_devices; i++) {
        buf_separate(&gpus, "|");
        buf_put_number(&gpus, launch->job_grant->devices[i]->number, 1);
    }
    uint32_t index = cluster_find_node(core_cluster(filling->rig.core), node)->index;
    vec_push(&filling->packing->placed,
             (struct placed_pod){filling->offered, &filling->lists->nodes.at[index],
                                 arena_take(&filling->packing->arena, &gpus)});
    filling->placed_milli += pod_demand(filling->offered);
    filling->started = true;
}

static void offer(struct filling *filling, const struct pod *pod)
{
    static const struct submitter submitter = {1000, "pods", ""};
    arena_reset(&filling->scratch);
    filling->arrived_milli += pod_demand(pod);
    filling->offered = pod;
    filling->started = false;

    const char *constraint = constraint_for(filling, pod->models);
    if (!constraint)
        return;
    struct error refusal; /* of a pod that no empty node could hold */
    const JobSpec *spec = spec_for(pod, constraint, &filling->scratch);
    job_id id = rig_submit(&filling->rig, &submitter, spec, &refusal);
    rig_schedule(&filling->rig);
    if (id && !filling->started)
        rig_cancel(&filling->rig, id);
}

/* ---- The experiment ---- */

static void note_step(struct filling *filling)
{
    struct packing *packing = filling->packing;
    double capacity = (double)filling->lists->gpu_milli;
    packing->arrived = 100 * (double)filling->arrived_milli / capacity;
    packing->allocated = 100 * (double)filling->placed_milli / capacity;
    if (packing->arrived > MOST_PERCENT)
        return;
    while (packing->curve.count <= (size_t)lround(packing->arrived)) {
        vec_push(&packing->curve, NAN);
        filling->steps_at_percent = 0;
    }
    double steps = (double)++filling->steps_at_percent, *mean = &vec_last(&packing->curve);
    *mean = steps == 1 ? packing->allocated : *mean + (packing->allocated - *mean) / steps;
}

void fill_run(const struct pod_lists *lists, const char *placement, struct packing *packing)
{
    struct filling filling = {.lists = lists, .packing = packing};
    struct cluster *cluster = build_cluster(&filling);
    /* Only one pod ever waits, so there is nothing to order or to plan. */
    struct variant variant = {"fcfs", placement};
    packing->placement = variant_apply(variant, cluster, &packing->arena).placement;
    rig_open(&filling.rig, cluster, NULL, DAY,
             (struct rig_listener){on_launch, .context = &filling});

    struct progress progress = progress_begin(packing->placement, lists->pods.count, "pods");
    vec_each (pod, &lists->pods) {
        offer(&filling, pod);
        note_step(&filling);
        progress_update(&progress, (size_t)(pod - lists->pods.at));
    }
    progress_end(&progress);

    rig_close(&filling.rig);
    map_free(&filling.features);
    arena_free(&filling.scratch);
}

double packing_allocation(const struct packing *packing, double arrived)
{
    size_t percent = (size_t)lround(arrived);
    bool is_known = percent && percent < packing->curve.count && !isnan(packing->curve.at[percent]);
    return is_known ? packing->curve.at[percent] : packing->allocated;
}

void packing_free(struct packing *packing)
{
    vec_free(&packing->placed);
    vec_free(&packing->curve);
    arena_free(&packing->arena);
}
