#include "sched/commons/channels.h"

static void add_channel(struct channels *channels, struct channel channel, uint64_t bandwidth)
{
    channel.capacity = (amount)MIN(bandwidth, (uint64_t)MOST_RATE - 1);
    timeline_init(&channel.line, NULL, &channel.capacity, 1);
    vec_push(&channels->all, channel);
}

static struct metered_level *find_level(const struct channels *channels, const struct level *level)
{
    vec_each (metered, &channels->levels)
        if (metered->level == level)
            return metered;
    return NULL;
}

static void add_uplink(struct channels *channels, const struct domain *domain, uint64_t bandwidth)
{
    const struct level *level = domain->level;
    if (!find_level(channels, level))
        vec_push(&channels->levels,
                 (struct metered_level){level, NEW_ARRAY(uint32_t, level->domains.count)});
    add_channel(channels, (struct channel){.domain = domain}, bandwidth);
    find_level(channels, level)->channels[domain->index] = (uint32_t)channels->all.count;
}

void channels_init(struct channels *channels, const struct cluster *cluster)
{
    *channels = (struct channels){0};
    vec_each (volume, &cluster->volumes)
        add_channel(channels, (struct channel){.volume = volume}, volume->bandwidth);
    vec_each (uplink, &cluster->uplinks) {
        const struct domain *domain = topology_find_domain(&cluster->topology, uplink->domain);
        if (domain)
            add_uplink(channels, domain, uplink->bandwidth);
    }
}

void channels_copy(struct channels *copy, const struct channels *channels)
{
    *copy = (struct channels){0};
    vec_each (channel, &channels->all) {
        vec_push(&copy->all, *channel);
        timeline_copy(&vec_last(&copy->all).line, &channel->line);
    }
    vec_each (metered, &channels->levels) {
        size_t size = metered->level->domains.count * sizeof *metered->channels;
        vec_push(&copy->levels,
                 (struct metered_level){metered->level, xmemdup(metered->channels, size)});
    }
}

void channels_free(struct channels *channels)
{
    vec_each (channel, &channels->all)
        timeline_free(&channel->line);
    vec_each (metered, &channels->levels)
        free(metered->channels);
    vec_free(&channels->all);
    vec_free(&channels->levels);
}

const struct channel *channels_uplink(const struct channels *channels, const struct domain *domain)
{
    const struct metered_level *metered = find_level(channels, domain->level);
    uint32_t number = metered ? metered->channels[domain->index] : 0;
    return number ? &channels->all.at[number - 1] : NULL;
}

amount channel_free(const struct channel *channel, struct span span)
{
    amount scratch;
    return *timeline_room(&channel->line, span, &scratch);
}

/* ---- One job ---- */

static amount rate_sum(amount a, amount b)
{
    return MIN(a + b, MOST_RATE);
}

/* A job's nodes come domain by domain as a rule, so the load to add to is usually the last. */
static void add_load(load_vec *loads, size_t first, uint32_t channel, amount rate)
{
    for (size_t i = loads->count; i-- > first;) {
        if (loads->at[i].channel == channel) {
            loads->at[i].rate = rate_sum(loads->at[i].rate, rate);
            return;
        }
    }
    vec_push(loads, (struct load){channel, rate});
}

static void list_crossings(const struct metered_level *metered, const struct allocation *allocation,
                           load_vec *loads)
{
    size_t first = loads->count;
    amount total = 0;
    vec_each (grant, &allocation->grants) {
        const struct domain *domain = metered->level->of_node[grant->node];
        amount rate = rate_bounded(grant->bandwidth);
        total = MIN(total + rate, PLENTY);
        if (domain && metered->channels[domain->index])
            add_load(loads, first, metered->channels[domain->index] - 1, rate);
    }
    for (size_t i = loads->count; i-- > first;) {
        loads->at[i].rate = MIN(loads->at[i].rate, total - loads->at[i].rate);
        if (!loads->at[i].rate)
            vec_remove(loads, i);
    }
}

void channels_list_loads(const struct channels *channels, const struct ties *ties,
                         const struct allocation *allocation, load_vec *loads)
{
    size_t first = loads->count;
    bool has_traffic = false;
    vec_each (tie, &ties->all) {
        has_traffic |= tie->kind == TIE_UPLINKS;
        for (size_t i = 0; tie->kind == TIE_VOLUME && i < allocation->grants.count; i++)
            if (allocation->grants.at[i].part == tie->part)
                add_load(loads, first, tie->volume->index, tie->rate);
    }
    if (has_traffic && allocation->grants.count > 1)
        vec_each (metered, &channels->levels)
            list_crossings(metered, allocation, loads);
}

void channels_hold(struct channels *channels, int sign, const struct ties *ties,
                   const struct allocation *allocation, struct span span)
{
    load_vec loads = {0};
    channels_list_loads(channels, ties, allocation, &loads);
    vec_each (load, &loads)
        timeline_hold(&channels->all.at[load->channel].line, sign, span, &load->rate);
    vec_free(&loads);
}

bool channels_admit(const struct channels *channels, const struct ties *ties,
                    const struct allocation *allocation, struct span span)
{
    load_vec loads = {0};
    channels_list_loads(channels, ties, allocation, &loads);
    bool fits = true;
    vec_each (load, &loads)
        fits = fits && load->rate <= channel_free(&channels->all.at[load->channel], span);
    vec_free(&loads);
    return fits;
}

seconds channels_next_change(const struct channels *channels, const struct ties *ties, seconds time)
{
    seconds next = NEVER;
    vec_each (tie, &ties->all)
        for (size_t i = 0; tie->rate && i < channels->all.count; i++)
            if (channels->all.at[i].volume == tie->volume)
                next = MIN(next, timeline_next_change(&channels->all.at[i].line, time));
    return next;
}
