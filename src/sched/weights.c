#include "sched/weights.h"

#include "model/node_weights.h"
#include "sched/inquiry.h"
#include "sched/scheduler.h"

struct ranking {
    struct buf key;
    uint32_t ranks[]; /* by node: dense, from 0, and equal for equal weights */
};

static int compare_weights(const void *a, const void *b)
{
    return COMPARE(**(uint32_t *const *)a, **(uint32_t *const *)b);
}

static void replace_by_ranks(uint32_t *weights, size_t count)
{
    VEC(uint32_t *) sorted = {0};
    for (size_t i = 0; i < count; i++)
        vec_push(&sorted, &weights[i]);
    vec_sort(&sorted, compare_weights);
    uint32_t place = 0, previous = count ? *sorted.at[0] : 0;
    vec_each (weight, &sorted) {
        place += **weight != previous;
        previous = **weight;
        **weight = place;
    }
    vec_free(&sorted);
}

static const char *text_of(const struct qos *qos)
{
    return qos ? qos->record->node_weights : "";
}

enum {
    LAYERS = 3
};

static void list_layers(const struct sched *sched, const struct partition *partition,
                        const struct qos *qos, const char *layers[LAYERS])
{
    layers[0] = partition->node_weights;
    layers[1] = text_of(roster_find_qos(sched->roster, partition->qos));
    layers[2] = text_of(qos);
}

uint32_t *sched_weights_for(const struct sched *sched, const struct job *job,
                            const struct partition *partition)
{
    const char *layers[LAYERS];
    list_layers(sched, partition, job->ticket->sponsor->qos, layers);
    uint32_t *weights = xmemdup(sched->weights.of_nodes, sched->fleet.count * sizeof *weights);
    for (size_t i = 0; i < LAYERS; i++)
        node_weights_apply(sched->cluster, layers[i], weights);
    return weights;
}

void weights_assign(struct sched *sched, struct shape *shape, const struct qos *qos)
{
    const char *layers[LAYERS];
    list_layers(sched, shape->partition, qos, layers);
    struct buf key = {0};
    for (size_t i = 0; i < ARRAY_LEN(layers); i++)
        buf_add(&key, layers[i], strlen(layers[i]) + 1);

    struct ranking *ranking = map_get(&sched->weights.rankings, key.data, key.length);
    if (ranking) {
        buf_free(&key);
    } else {
        size_t size = sched->fleet.count * sizeof *ranking->ranks;
        ranking = xmalloc(sizeof *ranking + size);
        ranking->key = key;
        memcpy(ranking->ranks, sched->weights.of_nodes, size);
        for (size_t i = 0; i < ARRAY_LEN(layers); i++)
            node_weights_apply(sched->cluster, layers[i], ranking->ranks);
        replace_by_ranks(ranking->ranks, sched->fleet.count);
        map_put(&sched->weights.rankings, key.data, key.length, ranking);
    }
    shape->weight_ranks = ranking->ranks;
}

static void forget_rankings(struct weights *weights)
{
    map_each (entry, &weights->rankings) {
        struct ranking *ranking = entry->value;
        buf_free(&ranking->key);
        free(ranking);
    }
    map_free(&weights->rankings);
}

void weights_init(struct sched *sched)
{
    sched->weights.of_nodes = NEW_ARRAY(uint32_t, sched->fleet.count);
    vec_each (node, &sched->cluster->nodes)
        sched->weights.of_nodes[(*node)->index] = (*node)->weight;
    weights_follow_roster(sched);
}

void weights_free(struct sched *sched)
{
    forget_rankings(&sched->weights);
    buf_free(&sched->weights.of_qos);
    free(sched->weights.of_nodes);
}

void weights_follow_roster(struct sched *sched)
{
    struct weights *weights = &sched->weights;
    struct buf texts = {0};
    vec_each (qos, &sched->roster->qos)
        if (*text_of(*qos))
            buf_printf(&texts, "%u=%s\n", (*qos)->index, text_of(*qos));
    weights->are_stale |= strcmp(buf_text(&texts), buf_text(&weights->of_qos)) != 0;
    buf_free(&weights->of_qos);
    weights->of_qos = texts;
}

void sched_set_weight(struct sched *sched, uint32_t node, uint32_t weight)
{
    if (sched->weights.of_nodes[node] == weight)
        return;
    sched->weights.of_nodes[node] = weight;
    sched->weights.are_stale = true;
    sched_stir(sched);
}

void weights_refresh(struct sched *sched)
{
    if (!sched->weights.are_stale)
        return;
    sched->weights.are_stale = false;
    forget_rankings(&sched->weights);
    map_each (entry, &sched->requests) {
        const struct request *request = entry->value;
        vec_each (demand, &request->demands) {
            vec_each (shape, &(*demand)->shapes) {
                weights_assign(sched, shape, request->qos);
                census_unrank(&shape->census);
            }
        }
    }
    sched->fleet.upheavals++;
}
