/* What is held on a node beside any job: others' pods, growth in place, and GPUs that have gone. */
#include "core/pods/state.h"

static uint64_t excess(uint64_t asked, uint64_t given)
{
    return asked - MIN(asked, given);
}

/* A pod may be resized where it runs. */
static void add_growth(struct core *core, struct pod *pod, const PodAmounts *asked, uint32_t node)
{
    const PodAmounts *given = &pod->troupe->places.at[pod->place].amounts;
    PodAmounts growth = POD_AMOUNTS__INIT;
    growth.cpu_milli = excess(asked->cpu_milli, given->cpu_milli);
    growth.memory_bytes = excess(asked->memory_bytes, given->memory_bytes);
    if (growth.cpu_milli || growth.memory_bytes)
        pod->stranger = sched_add_stranger(core->sched, node, NULL, &growth);
}

void pod_add_stranger(struct core *core, struct pod *pod, const KubePod *report,
                      struct arena *arena)
{
    const struct node *node = cluster_find_node(core->cluster, report->node);
    if (!node || !node->mirrored)
        return;
    if (pod->troupe) {
        add_growth(core, pod, report->requests, node->index);
        return;
    }
    PodLabels read = mirror_read_labels(core->cluster->mirror, LABELS_OF(report), arena);
    PodLook look = POD_LOOK__INIT;
    look.namespace_name = report->namespace_name;
    look.labels = read.all;
    look.n_labels = read.n_all;
    look.terms = report->rules->terms;
    look.n_terms = report->rules->n_terms;
    look.ports = report->rules->ports;
    look.n_ports = report->rules->n_ports;
    look.is_terminating = report->is_terminating;
    pod->stranger = sched_add_stranger(core->sched, node->index, &look, report->requests);
}

static void add_lost_gpus(struct core *core, const struct node *node)
{
    PodAmounts lost = POD_AMOUNTS__INIT;
    lost.gpus = node->mirrored ? node->mirrored->lost_gpus : 0;
    if (lost.gpus)
        sched_add_stranger(core->sched, node->index, NULL, &lost);
}

void pods_follow_scheduler(struct core *core)
{
    struct arena arena = {0};
    for (size_t i = 0; core->cluster->mirror && i < core->cluster->nodes.count; i++)
        add_lost_gpus(core, core->cluster->nodes.at[i]);
    list_each (pod, &core->pods->all, struct pod, all) {
        pod->stranger = NULL;
        if (pod->is_bound)
            pod_add_stranger(core, pod,
                             MESSAGE_UNPACK(&arena, kube_pod, pod->report.data, pod->report.length),
                             &arena);
        arena_reset(&arena);
    }
    arena_free(&arena);
    map_each (known, &core->pods->troupes)
        troupe_recall_reprieve(core, known->value);
}

void pod_drop_stranger(struct core *core, struct pod *pod)
{
    if (pod->stranger)
        sched_remove_stranger(core->sched, pod->stranger);
    pod->stranger = NULL;
}
