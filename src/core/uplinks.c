#include "core/uplinks.h"

#include "core/jobs.h"
#include "core/outbox.h"

/* The jobs on one uplink. Once there are two, all are marked, so only a lone one need be known. */
struct traffic {
    const struct domain *domain;
    uint32_t jobs;
    job_id ids; /* their exclusive or */
};

typedef VEC(const struct domain *) domain_vec;

static void list_crossed_in(const struct level *level, const struct allocation *allocation,
                            domain_vec *crossed)
{
    const struct domain *first = level->of_node[allocation->grants.at[0].node];
    bool is_split = false;
    vec_each (grant, &allocation->grants)
        is_split |= level->of_node[grant->node] != first;
    if (!is_split)
        return;
    struct bitset seen = {0};
    vec_each (grant, &allocation->grants) {
        const struct domain *domain = level->of_node[grant->node];
        if (domain && !bitset_has(&seen, domain->index)) {
            bitset_add(&seen, domain->index);
            vec_push(crossed, domain);
        }
    }
    bitset_free(&seen);
}

static bool has_uplinks(const struct cluster *cluster, const struct level *level)
{
    if (level->index + 1 < cluster->topology.ladder)
        return true;
    size_t length = strlen(level->name);
    vec_each (uplink, &cluster->uplinks)
        if (!strncmp(uplink->domain, level->name, length) && uplink->domain[length] == ':')
            return true;
    return false;
}

static domain_vec list_crossed(const struct cluster *cluster, const struct allocation *allocation)
{
    domain_vec crossed = {0};
    if (allocation->grants.count > 1)
        vec_each (level, &cluster->topology.levels)
            if (has_uplinks(cluster, *level))
                list_crossed_in(*level, allocation, &crossed);
    return crossed;
}

static void mark(struct core *core, struct entry *entry)
{
    if (!entry->run->shared_uplink)
        job_changed(core, entry);
    entry->run->shared_uplink = true;
}

void uplinks_join(struct core *core, struct entry *entry)
{
    domain_vec crossed = list_crossed(core->cluster, entry->job.allocation);
    vec_each (domain, &crossed) {
        struct traffic *traffic = map_get(&core->traffic, domain, sizeof(void *));
        if (traffic) {
            mark(core, entry);
            if (traffic->jobs == 1)
                mark(core, job_find(core, traffic->ids));
        } else {
            traffic = NEW(struct traffic);
            traffic->domain = *domain;
            map_put(&core->traffic, &traffic->domain, sizeof(void *), traffic);
        }
        traffic->jobs++;
        traffic->ids ^= entry->job.id;
    }
    vec_free(&crossed);
}

void uplinks_leave(struct core *core, const struct entry *entry)
{
    domain_vec crossed = list_crossed(core->cluster, entry->job.allocation);
    vec_each (domain, &crossed) {
        struct traffic *traffic = map_get(&core->traffic, domain, sizeof(void *));
        traffic->ids ^= entry->job.id;
        if (!--traffic->jobs)
            free(map_remove(&core->traffic, domain, sizeof(void *)));
    }
    vec_free(&crossed);
}
