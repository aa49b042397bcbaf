#include "sched/timeline.h"

#include <assert.h>

static amount *room_at(const struct timeline *line, size_t step)
{
    return line->rooms.at + step * line->width;
}

static void summarise(struct timeline *line, size_t step)
{
    if (line->host)
        line->steps.at[step].gist = host_gist(line->host, room_at(line, step));
}

void timeline_init(struct timeline *line, const struct host *host, const amount *capacity,
                   uint32_t width)
{
    *line = (struct timeline){.host = host, .width = width};
    vec_push(&line->steps, (struct step){.time = PRESENT});
    vec_reserve(&line->rooms, width);
    for (uint32_t lane = 0; lane < width; lane++)
        vec_push(&line->rooms, capacity[lane]);
    summarise(line, 0);
}

#define vec_duplicate(vec)                                                                         \
    do {                                                                                           \
        (vec)->capacity = (vec)->count;                                                            \
        (vec)->at = (vec)->at ? xmemdup((vec)->at, (vec)->count * sizeof *(vec)->at) : NULL;       \
    } while (0)

void timeline_copy(struct timeline *copy, const struct timeline *line)
{
    *copy = *line;
    vec_duplicate(&copy->steps);
    vec_duplicate(&copy->rooms);
    vec_duplicate(&copy->tenancies);
}

void timeline_free(struct timeline *line)
{
    vec_free(&line->steps);
    vec_free(&line->rooms);
    vec_free(&line->tenancies);
}

/* The step that is in force at a time. */
static size_t step_at(const struct timeline *line, seconds time)
{
    size_t low = 0;
    for (size_t count = line->steps.count; count > 1; count -= count / 2)
        if (line->steps.at[low + count / 2].time <= time)
            low += count / 2;
    return low;
}

/* The step that begins at a time, made if need be. */
static size_t split(struct timeline *line, seconds time)
{
    size_t step = step_at(line, time);
    if (line->steps.at[step].time == time)
        return step;
    vec_reserve(&line->rooms, line->width);
    memmove(room_at(line, step + 1), room_at(line, step),
            (line->steps.count - step) * line->width * sizeof(amount));
    line->rooms.count += line->width;
    vec_insert(&line->steps, step + 1, (struct step){time, line->steps.at[step].gist});
    return step + 1;
}

/* Removes a step that changes nothing. */
static void merge(struct timeline *line, size_t step)
{
    size_t size = line->width * sizeof(amount);
    if (!step || memcmp(room_at(line, step - 1), room_at(line, step), size) != 0)
        return;
    memmove(room_at(line, step), room_at(line, step + 1), (line->steps.count - step - 1) * size);
    line->rooms.count -= line->width;
    vec_remove(&line->steps, step);
}

void timeline_hold(struct timeline *line, int sign, struct span span, const amount *taken)
{
    assert(span.from < span.until);
    size_t first = split(line, span.from);
    size_t end = split(line, span.until);
    for (size_t step = first; step < end; step++) {
        amount *room = room_at(line, step);
        for (uint32_t lane = 0; lane < line->width; lane++)
            room[lane] -= sign * taken[lane];
        summarise(line, step);
    }
    merge(line, end);
    merge(line, first);
    if (span.from != PRESENT)
        line->bookings += sign;
}

void timeline_resize(struct timeline *line, uint32_t lane, amount more)
{
    for (size_t step = 0; more && step < line->steps.count; step++) {
        room_at(line, step)[lane] += more;
        summarise(line, step);
    }
}

static bool tenancy_is(const struct tenancy *tenancy, struct span span, struct tenant tenant)
{
    return tenancy->span.from == span.from && tenancy->span.until == span.until &&
           tenancy->tenant.uid == tenant.uid && tenancy->tenant.sole == tenant.sole &&
           tenancy->tenant.is_reservation == tenant.is_reservation &&
           (!tenant.is_reservation || tenancy->tenant.reservation == tenant.reservation);
}

void timeline_settle(struct timeline *line, int sign, struct span span, struct tenant tenant)
{
    if (tenant.sole || tenant.is_reservation)
        line->fences += sign;
    if (sign > 0) {
        vec_push(&line->tenancies, (struct tenancy){tenant, span});
        return;
    }
    size_t place = line->tenancies.count - 1;
    while (!tenancy_is(&line->tenancies.at[place], span, tenant))
        place--;
    line->tenancies.at[place] = vec_pop(&line->tenancies);
}

const amount *timeline_room(const struct timeline *line, struct span span, amount *scratch)
{
    size_t step = span.from == PRESENT ? 0 : step_at(line, span.from);
    if (!line->bookings)
        return room_at(line, step);
    memcpy(scratch, room_at(line, step), line->width * sizeof(amount));
    while (++step < line->steps.count && line->steps.at[step].time < span.until) {
        const amount *room = room_at(line, step);
        for (uint32_t lane = 0; lane < line->width; lane++)
            scratch[lane] = MIN(scratch[lane], room[lane]);
    }
    return scratch;
}

bool timeline_covers(const struct timeline *line, struct span span, gist need)
{
    size_t step = span.from == PRESENT ? 0 : step_at(line, span.from);
    size_t end = line->bookings ? line->steps.count : step + 1;
    for (; step < end && line->steps.at[step].time < span.until; step++)
        if (!gist_covers(line->steps.at[step].gist, need))
            return false;
    return true;
}

bool timeline_promises(const struct timeline *line, seconds by, gist need)
{
    for (size_t step = 0; step < line->steps.count && line->steps.at[step].time <= by; step++)
        if (gist_covers(line->steps.at[step].gist, need))
            return true;
    return false;
}

static bool keeps_off(struct tenant resident, struct tenant newcomer)
{
    if (resident.is_reservation)
        return resident.reservation != newcomer.reservation && !newcomer.maintenance;
    return (resident.sole || newcomer.sole) && resident.uid != newcomer.uid;
}

static bool fences_off(const struct tenancy *tenancy, struct span span, struct tenant tenant)
{
    return tenancy->span.from < span.until && span.from < tenancy->span.until &&
           keeps_off(tenancy->tenant, tenant);
}

const struct tenancy *timeline_fence(const struct timeline *line, struct span span,
                                     struct tenant tenant)
{
    if (!line->fences && !tenant.sole)
        return NULL;
    vec_each (tenancy, &line->tenancies)
        if (fences_off(tenancy, span, tenant))
            return tenancy;
    return NULL;
}

bool timeline_is_reserved(const struct timeline *line, struct span span, struct tenant tenant)
{
    vec_each (tenancy, &line->tenancies)
        if (tenancy->tenant.is_reservation && fences_off(tenancy, span, tenant))
            return true;
    return false;
}

struct span timeline_opening(const struct timeline *line, seconds from, seconds duration, gist need)
{
    const struct step *step = line->steps.at + step_at(line, from);
    const struct step *end = line->steps.at + line->steps.count;
    for (;;) {
        while (step < end && !gist_covers(step->gist, need))
            step++;
        if (step == end)
            return (struct span){NEVER, NEVER};
        seconds start = MAX(from, step->time);
        while (step < end && gist_covers(step->gist, need))
            step++;
        if (step == end)
            return (struct span){start, NEVER};
        if (step->time - start >= duration)
            return (struct span){start, step->time - duration + 1};
    }
}

seconds timeline_next_change(const struct timeline *line, seconds time)
{
    size_t step = step_at(line, time) + 1;
    seconds next = step < line->steps.count ? line->steps.at[step].time : NEVER;
    vec_each (tenancy, &line->tenancies) {
        seconds edge = tenancy->span.from > time ? tenancy->span.from : tenancy->span.until;
        if (edge > time)
            next = MIN(next, edge);
    }
    return next;
}
