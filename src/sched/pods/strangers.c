#include "sched/pods/strangers.h"

#include "base/sizes.h"
#include "sched/pods/gang.h"
#include "sched/pods/pods.h"
#include "sched/scheduler.h"

/* Of any lane, so that the sum of a node's strangers does not overflow. */
#define MOST_TAKEN (UINT64_C(1) << 40)

struct stranger {
    struct link link;
    struct look *look; /* or NULL */
    uint32_t node;
    amount cpu_milli, memory_mib, tmp_mib, pod_milli, gpus;
};

struct strange_gpus {
    amount wanted;
    struct bitset lanes;
};

/* ---- GPUs ---- */

static void hold_gpu(struct timeline *line, struct strange_gpus *gpus, int sign, uint32_t lane)
{
    timeline_resize(line, lane, -sign * (amount)MILLI);
    (sign > 0 ? bitset_add : bitset_remove)(&gpus->lanes, lane);
}

/* Returns whether anything changed. GPUs that nobody has booked go first. */
static bool deal_gpus(struct fleet *fleet, uint32_t node)
{
    struct strange_gpus *gpus = &fleet->podland->gpus[node];
    struct timeline *line = &fleet->calendar.nodes[node];
    amount held = (amount)bitset_count(&gpus->lanes);
    bool has_changed = false;
    bitset_each (lane, &gpus->lanes) {
        if (line->rooms.at[lane] < 0 || held > gpus->wanted) {
            hold_gpu(line, gpus, -1, (uint32_t)lane);
            held--;
            has_changed = true;
        }
    }
    const seconds free_until[] = {NEVER, PRESENT + 1};
    for (size_t i = 0; i < ARRAY_LEN(free_until); i++) {
        struct span span = {PRESENT, free_until[i]};
        for (uint32_t lane = line->host->gpu_end;
             held < gpus->wanted && lane-- > line->host->gpu_lane;) {
            if (timeline_room(line, span, fleet->scratch[0])[lane] >= MILLI) {
                hold_gpu(line, gpus, 1, lane);
                held++;
                has_changed = true;
            }
        }
    }
    return has_changed;
}

/* Bookings there may no longer fit. */
static void note_change(struct fleet *fleet, uint32_t node, bool has_gained)
{
    fleet->upheavals += fleet->calendar.nodes[node].bookings != 0;
    if (has_gained)
        fleet_set_usable(fleet, node, bitset_has(&fleet->usable, node));
    else
        fleet_touch(fleet, node);
}

void strangers_follow(struct fleet *fleet, const struct allocation *allocation)
{
    if (!fleet->podland->gpus)
        return;
    vec_each (grant, &allocation->grants)
        if (fleet->podland->gpus[grant->node].wanted && deal_gpus(fleet, grant->node))
            note_change(fleet, grant->node, false);
}

/* ---- Coming and going ---- */

static void hold(struct sched *sched, int sign, const struct stranger *stranger)
{
    struct fleet *fleet = &sched->fleet;
    struct timeline *line = &fleet->calendar.nodes[stranger->node];
    timeline_resize(line, LANE_CPU, -sign * stranger->cpu_milli);
    timeline_resize(line, LANE_MEMORY, -sign * stranger->memory_mib);
    timeline_resize(line, LANE_TMP, -sign * stranger->tmp_mib);
    timeline_resize(line, line->host->device_end - 1, -sign * stranger->pod_milli);
    fleet->podland->gpus[stranger->node].wanted += sign * stranger->gpus;
    deal_gpus(fleet, stranger->node);
    note_change(fleet, stranger->node, sign < 0);
    if (stranger->look) {
        crowd_hold_one(&fleet->calendar.crowd, sign, stranger->look,
                       (struct pod_seat){{PRESENT, NEVER}, stranger->node});
        concern_set news = pods_news(fleet->podland, sign, stranger->look->shuns);
        if (news)
            fleet_announce(fleet, news);
    }
    sched_stir(sched);
}

struct stranger *sched_add_stranger(struct sched *sched, uint32_t node, const PodLook *pod,
                                    const PodAmounts *amounts)
{
    struct podland *land = podland_of(&sched->fleet);
    if (!land->gpus)
        land->gpus = NEW_ARRAY(struct strange_gpus, sched->fleet.count);
    struct stranger *stranger = NEW(struct stranger);
    *stranger = (struct stranger){
        .look = pod ? look_intern(land, pod) : NULL,
        .node = node,
        .cpu_milli = (amount)MIN(amounts->cpu_milli, MOST_TAKEN),
        .memory_mib = (amount)MIN(mib_rounded_up(amounts->memory_bytes), MOST_TAKEN),
        .tmp_mib = (amount)MIN(mib_rounded_up(amounts->storage_bytes), MOST_TAKEN),
        .pod_milli = pod ? MILLI : 0,
        .gpus = amounts->gpus,
    };
    list_append(&land->strangers, &stranger->link);
    hold(sched, 1, stranger);
    return stranger;
}

static void stranger_destroy(struct stranger *stranger)
{
    if (stranger->look)
        look_release(stranger->look);
    link_remove(&stranger->link);
    free(stranger);
}

void sched_remove_stranger(struct sched *sched, struct stranger *stranger)
{
    hold(sched, -1, stranger);
    stranger_destroy(stranger);
}

void strangers_free(struct podland *land)
{
    list_each (stranger, &land->strangers, struct stranger, link)
        stranger_destroy(stranger);
    for (size_t node = 0; land->gpus && node < land->node_count; node++)
        bitset_free(&land->gpus[node].lanes);
    free(land->gpus);
}

/* ---- What they do to a place that was given before they came ---- */

bool sched_is_overfull(const struct sched *sched, const struct grant *grant)
{
    const struct podland *land = sched->fleet.podland;
    const struct timeline *line = &sched->fleet.calendar.nodes[grant->node];
    const amount *room = line->rooms.at;
    const struct strange_gpus *gpus = land && land->gpus ? &land->gpus[grant->node] : NULL;
    bool has_gpus = grant->devices.count > 1; /* beside its place among the node's pods */
    return (grant->cpu_milli && room[LANE_CPU] < 0) ||
           (grant->memory_mib && room[LANE_MEMORY] < 0) || (grant->tmp_mib && room[LANE_TMP] < 0) ||
           room[line->host->device_end - 1] < 0 ||
           (has_gpus && gpus && gpus->wanted > (amount)bitset_count(&gpus->lanes));
}

static bool shuns(const struct look *owner, uint32_t node, const struct look *other,
                  uint32_t other_node)
{
    for (size_t i = 0; owner->shuns && i < owner->pod->n_terms; i++) {
        const PodTerm *term = owner->pod->terms[i];
        const uint32_t *domains = owner->levels[i]->of_node;
        if (term->is_anti && !term->weight && domains[node] &&
            domains[node] == domains[other_node] && look_selects(owner, term, other))
            return true;
    }
    return false;
}

bool sched_strangers_bar(const struct sched *sched, const struct job *job, size_t pod,
                         uint32_t node)
{
    const struct pod_role *role = gang_of(job->ticket->request->ties)->roles.at;
    for (; pod >= role->members.count; role++)
        pod -= role->members.count;
    const struct look *own = role->members.at[pod];
    list_each (stranger, &sched->fleet.podland->strangers, struct stranger, link) {
        const struct look *other = stranger->look;
        if (other &&
            ((stranger->node == node && pod_ports_clash(own->pod, other->pod)) ||
             shuns(own, node, other, stranger->node) || shuns(other, stranger->node, own, node)))
            return true;
    }
    return false;
}
