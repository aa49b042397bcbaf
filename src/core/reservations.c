#include "core/reservations.h"

#include "base/hostlist.h"
#include "base/text.h"
#include "core/jobs.h"
#include "core/nodes.h"
#include "core/outbox.h"
#include "core/reservation_keys.h"
#include "core/run.h"
#include "core/suspend.h"

/* Nodes are kept by name, so that a reservation outlasts a change of configuration. */
struct kept_reservation {
    ReservationRecord *record;
    struct arena arena;
    struct timer end;
};

/* Free its `nodes`. Those that are no longer configured are left out. */
static struct reservation resolve(const struct core *core, const ReservationRecord *record)
{
    struct reservation reservation = {
        .name = record->name,
        .start_time = record->start_time,
        .end_time = record->end_time,
        .period = record->period,
        .users = record->users,
        .accounts = record->accounts,
        .maintenance = record->maintenance,
        .ignore_jobs = record->ignore_jobs,
    };
    nodes_find_known(core, record->nodes, &reservation.nodes);
    return reservation;
}

static void announce(struct core *core, struct kept_reservation *kept)
{
    struct reservation reservation = resolve(core, kept->record);
    sched_set_reservation(core->sched, &reservation);
    bitset_free(&reservation.nodes);
    timer_set(core, &kept->end, kept->record->end_time);
}

void reservations_announce(struct core *core)
{
    vec_each (kept, &core->reservations)
        announce(core, *kept);
}

static struct kept_reservation **find(const struct core *core, const char *name)
{
    vec_each (kept, &core->reservations)
        if (text_equal((*kept)->record->name, name))
            return kept;
    return NULL;
}

static void destroy(struct core *core, struct kept_reservation *kept)
{
    timer_set(core, &kept->end, FOREVER);
    arena_free(&kept->arena);
    free(kept);
}

static void drop(struct core *core, struct kept_reservation **place)
{
    struct kept_reservation *kept = *place;
    sched_remove_reservation(core->sched, kept->record->name);
    outbox_put_entry(core, RESERVATION_FAMILY, kept->record->name, NULL);
    vec_remove(&core->reservations, (size_t)(place - core->reservations.at));
    destroy(core, kept);
}

static void on_end(struct core *core, struct timer *timer)
{
    struct kept_reservation *kept = CONTAINER_OF(timer, struct kept_reservation, end);
    ReservationRecord *record = kept->record;
    if (!record->period) {
        drop(core, find(core, record->name));
        return;
    }
    seconds shift = ((core->now - record->end_time) / record->period + 1) * record->period;
    record->start_time += shift;
    record->end_time += shift;
    outbox_put_entry(core, RESERVATION_FAMILY, record->name, record);
    announce(core, kept);
}

/* They stay in order of name, however they were made or loaded. */
static const ReservationRecord *keep(struct core *core, const ReservationRecord *record)
{
    struct kept_reservation *kept = NEW(struct kept_reservation), **old = find(core, record->name);
    kept->record = message_copy(&kept->arena, record);
    kept->end.fire = on_end;
    if (old) {
        destroy(core, *old);
        *old = kept;
    } else {
        size_t place = 0;
        vec_each (other, &core->reservations)
            place += hostname_compare((*other)->record->name, record->name) < 0;
        vec_insert(&core->reservations, place, kept);
    }
    announce(core, kept);
    return kept->record;
}

void reservation_restore(struct core *core, const Entry *stored)
{
    const ReservationRecord *record =
        MESSAGE_UNPACK(&core->scratch, reservation_record, stored->value.data, stored->value.len);
    if (record)
        keep(core, record);
}

void reservations_free(struct core *core)
{
    vec_each (kept, &core->reservations)
        destroy(core, *kept);
    vec_free(&core->reservations);
}

void reservations_describe(struct core *core, Reply *reply)
{
    vec_each (kept, &core->reservations) {
        ReservationRecord *record = (*kept)->record;
        MESSAGE_APPEND(&core->scratch, reply, reservations, record);
        if (record->start_time > core->now || !reply->n_nodes)
            continue;
        struct reservation reservation = resolve(core, record);
        bitset_each (node, &reservation.nodes) {
            reply->nodes[node]->reserved = true;
            reply->nodes[node]->in_maintenance |= record->maintenance;
        }
        bitset_free(&reservation.nodes);
    }
}

/* ---- scontrol create, update and delete ---- */

/* As in Slurm: the first account or user, and a number. */
static const char *invent_name(struct core *core, const ReservationRecord *record)
{
    const char *holder = *record->accounts ? record->accounts : record->users;
    holder += *holder == '-';
    for (unsigned number = 1;; number++) {
        const char *name =
            arena_printf(&core->scratch, "%.*s_%u", (int)strcspn(holder, ","), holder, number);
        if (!find(core, name))
            return name;
    }
}

/* Settles which nodes it has. */
static int fit(struct core *core, struct reservation_draft *draft, struct error *err)
{
    struct reservation reservation = resolve(core, &draft->record);
    if (draft->chooses_nodes)
        bitset_copy(&reservation.nodes, &draft->candidates);
    int result = sched_fit_reservation(core->sched, &reservation, draft->node_count, err);
    draft->record.nodes = nodes_text(core, &reservation.nodes);
    bitset_free(&reservation.nodes);
    return result;
}

/* Running jobs end with their reservation: sooner if it shrinks, and later if it had cut them. */
static void retime_jobs(struct core *core, const ReservationRecord *record, seconds old_end)
{
    vec_each (slot, &core->slots) {
        struct entry *entry = slot->entry;
        if (!entry || !job_is_running(entry))
            continue;
        struct job *job = &entry->job;
        if (!sched_reserved_limit(job, record->name, 0))
            continue;
        seconds asked = spec_unpack(entry->spec, &core->scratch)->time_limit;
        seconds padding = job->time_limit - suspend_own_limit(core, entry);
        seconds limit =
            sched_reserved_limit(job, record->name, asked ? MIN(asked + padding, FOREVER) : 0);
        if (entry->spec->deadline)
            limit = MIN(limit, MAX(entry->spec->deadline - job->start_time, (seconds)1));
        bool was_cut = job->start_time + job->time_limit == old_end;
        if (limit < job->time_limit ||
            (limit > job->time_limit && was_cut && record->start_time <= core->now))
            run_set_time_limit(core, entry, MAX(limit - padding, (seconds)1));
    }
}

static int write_reservation(struct core *core, struct call *call, const ReservationRecord *old,
                             struct error *err)
{
    const ChangeReservation *change = call->request->change_reservation;
    struct reservation_draft draft;
    int result = reservation_draft_read(&draft, core, old, change, err);
    if (result == 0) {
        draft.record.name = *change->name ? change->name : invent_name(core, &draft.record);
        result = fit(core, &draft, err);
    }
    bitset_free(&draft.candidates);
    if (result < 0)
        return -1;

    seconds old_end = old ? old->end_time : draft.record.end_time;
    const ReservationRecord *record = keep(core, &draft.record);
    if (record->end_time != old_end)
        retime_jobs(core, record, old_end);
    outbox_put_entry(core, RESERVATION_FAMILY, record->name, record);
    outbox_log(core, "%s reserved %s as %s", call->origin->caller->user, record->nodes,
               record->name);
    MESSAGE_APPEND(&core->scratch, call->reply, reservations, (ReservationRecord *)record);
    return 0;
}

int handle_change_reservation(struct core *core, struct call *call, struct error *err)
{
    const ChangeReservation *change = call->request->change_reservation;
    struct kept_reservation **known = find(core, change->name);
    if (change->verb == CHANGE_RESERVATION__VERB__CREATE)
        return known ? fail(err, ERR_STATE, "Duplicate reservation name: %s exists", change->name)
                     : write_reservation(core, call, NULL, err);
    if (!known)
        return fail(err, ERR_INVALID, "Requested reservation is invalid: there is no %s",
                    change->name);
    if (change->verb == CHANGE_RESERVATION__VERB__UPDATE)
        return write_reservation(core, call, (*known)->record, err);
    outbox_log(core, "%s deleted the reservation %s", call->origin->caller->user, change->name);
    drop(core, known);
    return 0;
}
