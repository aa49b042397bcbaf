#include "sched/calendar.h"

#include "sched/pods/bearings.h"

void calendar_init(struct calendar *calendar, const struct cluster *cluster,
                   const struct host *hosts)
{
    uint32_t license_count = (uint32_t)cluster->licenses.count;
    calendar->node_count = cluster->nodes.count;
    calendar->nodes = NEW_ARRAY(struct timeline, calendar->node_count);
    calendar->widest = license_count;
    for (size_t i = 0; i < calendar->node_count; i++) {
        timeline_init(&calendar->nodes[i], &hosts[i], hosts[i].capacity, hosts[i].width);
        calendar->widest = MAX(calendar->widest, hosts[i].width);
    }
    calendar->scratch = NEW_ARRAY(amount, calendar->widest);
    for (uint32_t i = 0; i < license_count; i++)
        calendar->scratch[i] = cluster->licenses.at[i].count;
    timeline_init(&calendar->licenses, NULL, calendar->scratch, license_count);
    channels_init(&calendar->channels, cluster);
    calendar->tags = (struct tags){0};
    calendar->crowd = (struct crowd){0};
}

void calendar_copy(struct calendar *copy, const struct calendar *calendar)
{
    *copy = *calendar;
    copy->nodes = NEW_ARRAY(struct timeline, calendar->node_count);
    for (size_t i = 0; i < calendar->node_count; i++)
        timeline_copy(&copy->nodes[i], &calendar->nodes[i]);
    timeline_copy(&copy->licenses, &calendar->licenses);
    channels_copy(&copy->channels, &calendar->channels);
    tags_copy(&copy->tags, &calendar->tags);
    crowd_copy(&copy->crowd, &calendar->crowd);
    copy->scratch = NEW_ARRAY(amount, calendar->widest);
}

void calendar_free(struct calendar *calendar)
{
    for (size_t i = 0; i < calendar->node_count; i++)
        timeline_free(&calendar->nodes[i]);
    timeline_free(&calendar->licenses);
    channels_free(&calendar->channels);
    tags_free(&calendar->tags);
    crowd_free(&calendar->crowd);
    free(calendar->nodes);
    free(calendar->scratch);
    *calendar = (struct calendar){0};
}

void calendar_hold(struct calendar *calendar, int sign, const struct claim *claim)
{
    vec_each (grant, &claim->allocation->grants) {
        struct timeline *line = &calendar->nodes[grant->node];
        memset(calendar->scratch, 0, line->width * sizeof(amount));
        host_add_grant(line->host, calendar->scratch, 1, grant,
                       claim->allocation->partitions.at[grant->part]);
        timeline_hold(line, sign, claim->span, calendar->scratch);
        timeline_settle(line, sign, claim->span, claim->tenant);
    }
    if (claim->licenses)
        timeline_hold(&calendar->licenses, sign, claim->span, claim->licenses);
    if (gang_of(claim->ties)) {
        crowd_hold(&calendar->crowd, sign, claim->ties->gang, claim->allocation, claim->span);
    } else if (claim->ties) {
        channels_hold(&calendar->channels, sign, claim->ties, claim->allocation, claim->span);
        tags_hold(&calendar->tags, sign, claim->ties, claim->allocation, claim->span);
    }
}

bool calendar_has_licenses(const struct calendar *calendar, const amount *licenses,
                           struct span span)
{
    if (!licenses)
        return true;
    const amount *room = timeline_room(&calendar->licenses, span, calendar->scratch);
    for (uint32_t lane = 0; lane < calendar->licenses.width; lane++)
        if (licenses[lane] && licenses[lane] > room[lane])
            return false;
    return true;
}

bool calendar_admits(const struct calendar *calendar, const struct claim *claim, struct span span)
{
    const struct allocation *allocation = claim->allocation;
    vec_each (grant, &allocation->grants) {
        const struct timeline *line = &calendar->nodes[grant->node];
        amount *room = calendar->scratch;
        memmove(room, timeline_room(line, span, room), line->width * sizeof(amount));
        for (uint32_t lane = 0; lane < line->width; lane++)
            room[lane] = MAX(room[lane], 0);

        bool parts_may_share = allocation->partitions.count > 1;
        const struct grant *last = parts_may_share ? &vec_last(&allocation->grants) : grant;
        for (const struct grant *other = grant; other <= last; other++)
            if (other->node == grant->node)
                host_add_grant(line->host, room, -1, other, allocation->partitions.at[other->part]);
        for (uint32_t lane = 0; lane < line->width; lane++)
            if (room[lane] < 0)
                return false;
        if (timeline_fence(line, span, claim->tenant))
            return false;
    }
    if (gang_of(claim->ties))
        return crowd_admits(&calendar->crowd, claim->ties->gang, allocation, span);
    if (claim->ties && (!channels_admit(&calendar->channels, claim->ties, allocation, span) ||
                        !tags_admit(&calendar->tags, claim->ties, allocation, span)))
        return false;
    return calendar_has_licenses(calendar, claim->licenses, span);
}

seconds calendar_first_clash(const struct calendar *calendar, const struct claim *claim,
                             seconds after)
{
    seconds fits = after, most = claim->span.until;
    while (fits < most) {
        seconds middle = most - (most - fits) / 2;
        if (calendar_admits(calendar, claim, (struct span){claim->span.from, middle}))
            fits = middle;
        else
            most = middle - 1;
    }
    return fits;
}
