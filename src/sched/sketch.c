#include "sched/sketch.h"

#include "sched/scheduler.h"

enum {
    FIRST_WINDOW = 16,
    WIDENING = 8,
};

struct stroke {
    struct claim claim;
    struct request *request; /* which the claim borrows from */
};

struct sketch {
    struct sched *sched;
    bool is_idle;
    struct calendar calendar;
    struct bitset usable;
    VEC(struct stroke) strokes;
    int64_t work_ns;
};

struct sketch *sketch_idle(struct sched *sched)
{
    struct sketch *sketch = NEW(struct sketch);
    *sketch = (struct sketch){.sched = sched, .is_idle = true};
    calendar_init(&sketch->calendar, sched->cluster, sched->fleet.hosts);
    for (size_t node = 0; node < sched->fleet.count; node++)
        bitset_add(&sketch->usable, node);
    return sketch;
}

struct sketch *sketch_present(struct sched *sched)
{
    struct sketch *sketch = NEW(struct sketch);
    sketch->sched = sched;
    calendar_copy(&sketch->calendar, &sched->fleet.calendar);
    vec_each (booking, &sched->plan.bookings)
        calendar_hold(&sketch->calendar, -1, &booking->claim);
    bitset_copy(&sketch->usable, &sched->fleet.usable);
    return sketch;
}

void sketch_destroy(struct sketch *sketch)
{
    sketch_undo(sketch, 0);
    vec_free(&sketch->strokes);
    bitset_free(&sketch->usable);
    calendar_free(&sketch->calendar);
    free(sketch);
}

void sketch_lose_nodes(struct sketch *sketch, const struct bitset *nodes)
{
    bitset_subtract(&sketch->usable, nodes);
}

void sketch_release(struct sketch *sketch, const struct job *job)
{
    struct claim claim = ticket_claim(job->ticket);
    calendar_hold(&sketch->calendar, -1, &claim);
}

/* A partition that is down, or a limit on it, may change. Its hardware will not. */
static bool is_barred(const struct sketch *sketch, const struct ticket *ticket,
                      const struct demand *demand)
{
    if (!sketch->is_idle)
        return ticket_bar(ticket, demand);
    return demand->bar == REASON__BAD_CONSTRAINTS || demand->bar == REASON__PARTITION_CONFIG;
}

/* Where every node is idle, the first few will do, and ranking all the rest would be slow. */
static struct allocation *place_in_windows(struct view *view, struct demand *demand)
{
    const struct bitset *all = view->among;
    struct bitset window = {0};
    struct allocation *allocation = NULL;
    view->among = &window;
    size_t node = bitset_next(all, 0), count = 0;
    for (size_t size = FIRST_WINDOW; !allocation && node != BITSET_END; size *= WIDENING) {
        for (; count < size && node != BITSET_END; count++, node = bitset_next(all, node + 1))
            bitset_add(&window, node);
        allocation = place(view, demand);
    }
    view->among = all;
    bitset_free(&window);
    return allocation;
}

static const struct allocation *place_by(struct sketch *sketch, const struct ticket *ticket,
                                         struct demand *demand, const struct bitset *among)
{
    struct sched *sched = sketch->sched;
    struct view view = attempt_view(sched, ticket, demand);
    seconds duration = ticket_shortest(ticket, demand);
    view.calendar = &sketch->calendar;
    view.among = among;
    view.allowance = (struct allowance){0};
    view.span = (struct span){PRESENT, sched->now + duration};

    int64_t work = sched->fleet.work;
    struct allocation *allocation = (sketch->is_idle ? place_in_windows : place)(&view, demand);
    sketch->work_ns += sched->fleet.work - work;
    sched->fleet.work = work;
    if (!allocation)
        return NULL;
    struct claim claim = view_claim(&view, demand, allocation);
    calendar_hold(&sketch->calendar, 1, &claim);
    vec_push(&sketch->strokes, (struct stroke){claim, ticket_origin(ticket)});
    ticket_origin(ticket)->users++;
    return allocation;
}

const struct allocation *sketch_place(struct sketch *sketch, const struct job *job,
                                      const struct bitset *among)
{
    struct bitset nodes = {0};
    bitset_copy(&nodes, &sketch->usable);
    if (among)
        bitset_intersect(&nodes, among);
    const struct allocation *allocation = NULL;
    vec_each (demand, &job->ticket->request->demands)
        if (!allocation && !is_barred(sketch, job->ticket, *demand))
            allocation = place_by(sketch, job->ticket, *demand, &nodes);
    bitset_free(&nodes);
    return allocation;
}

size_t sketch_count(const struct sketch *sketch)
{
    return sketch->strokes.count;
}

void sketch_undo(struct sketch *sketch, size_t kept)
{
    while (sketch->strokes.count > kept) {
        struct stroke stroke = vec_pop(&sketch->strokes);
        calendar_hold(&sketch->calendar, -1, &stroke.claim);
        allocation_destroy(stroke.claim.allocation);
        request_drop(sketch->sched, stroke.request);
    }
}

int64_t sketch_work(const struct sketch *sketch)
{
    return sketch->work_ns / 1000;
}
