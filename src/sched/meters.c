#include "sched/meters.h"

#include <math.h>
#include <time.h>

#include "model/message.h"
#include "sched/scheduler.h"

/* A meter has a dial for wall time, and then one for each TRES. */
enum {
    WALL_DIAL,
    FIRST_TRES_DIAL,
    WALL_RATE = 1,
    MOST_PAYING = 3,
};

struct dial {
    double reading;
    int64_t rate; /* whole, so that it is exactly 0 again when the last job has ended */
};

struct meter {
    const struct association *association; /* or */
    const struct qos *qos;
    seconds as_of;
    seconds stored_at; /* the time of the record that it was restored from */
    bool no_decay;
    VEC(struct dial) dials;
    struct link changed;
};

typedef VEC(struct meter *) meter_vec;

struct meters {
    struct roster *roster;
    const struct priority_settings *configured_by; /* only to compare */
    seconds now, half_life;
    enum reset_period reset_period;
    seconds period_start, period_end; /* nothing from before the start counts */
    uint64_t layout, resets;
    meter_vec of_associations, of_qos; /* by index; NULL until it is first needed */
    struct list changed;
};

static struct meter *meter_at(meter_vec *all, uint32_t index)
{
    while (all->count <= index)
        vec_push(all, NULL);
    if (!all->at[index])
        all->at[index] = NEW(struct meter);
    return all->at[index];
}

struct meter *association_meter(struct meters *meters, const struct association *association)
{
    struct meter *meter = meter_at(&meters->of_associations, association->index);
    meter->association = association;
    return meter;
}

struct meter *qos_meter(struct meters *meters, const struct qos *qos)
{
    struct meter *meter = meter_at(&meters->of_qos, qos->index);
    if (!meter->qos)
        meter->no_decay = qos->record->no_decay;
    meter->qos = qos;
    return meter;
}

static struct dial *dial_at(struct meter *meter, size_t index)
{
    while (meter->dials.count <= index)
        vec_push(&meter->dials, (struct dial){0});
    return &meter->dials.at[index];
}

static void note_change(struct meters *meters, struct meter *meter)
{
    if (!link_is_listed(&meter->changed))
        list_append(&meters->changed, &meter->changed);
}

/* ---- Time ---- */

/* What has become, by now, of a reading of 1 and of a rate of 1 at some earlier time. */
struct passage {
    double kept, gained;
};

static struct passage passage_since(const struct meters *meters, const struct meter *meter,
                                    seconds since)
{
    bool was_reset = !meter->no_decay && since < meters->period_start;
    double elapsed = (double)MAX(meters->now - (was_reset ? meters->period_start : since), 0);
    if (meter->no_decay || !meters->half_life)
        return (struct passage){!was_reset, elapsed};
    double mean_life = (double)meters->half_life / M_LN2, lost = -expm1(-elapsed / mean_life);
    return (struct passage){was_reset ? 0 : 1 - lost, lost * mean_life};
}

/* A meter stands still while the clock, having been set back, catches up with it. */
static void settle(const struct meters *meters, struct meter *meter)
{
    if (meter->as_of >= meters->now)
        return;
    struct passage passage = passage_since(meters, meter, meter->as_of);
    vec_each (dial, &meter->dials)
        dial->reading = dial->reading * passage.kept + (double)dial->rate * passage.gained;
    meter->as_of = meters->now;
}

/* The local midnight that begins the present period, or one of those after it. */
static seconds period_boundary(const struct meters *meters, int later)
{
    static const struct {
        int days, months;
    } lengths[] = {
        [RESET_DAILY] = {.days = 1},     [RESET_WEEKLY] = {.days = 7},
        [RESET_MONTHLY] = {.months = 1}, [RESET_QUARTERLY] = {.months = 3},
        [RESET_YEARLY] = {.months = 12},
    };
    int days = lengths[meters->reset_period].days, months = lengths[meters->reset_period].months;
    time_t now = meters->now;
    struct tm date;
    localtime_r(&now, &date);
    struct tm boundary = {.tm_year = date.tm_year, .tm_mon = date.tm_mon, .tm_isdst = -1};
    boundary.tm_mday = days ? date.tm_mday - date.tm_wday % days + later * days : 1;
    boundary.tm_mon += months ? later * months - date.tm_mon % months : 0;
    return mktime(&boundary);
}

static void find_period(struct meters *meters)
{
    bool recurs = meters->reset_period >= RESET_DAILY;
    meters->period_start = recurs ? period_boundary(meters, 0) : -FOREVER;
    meters->period_end = recurs ? period_boundary(meters, 1) : FOREVER;
}

void meters_set_time(struct meters *meters, seconds now)
{
    meters->now = now;
    if (now >= meters->period_end) {
        find_period(meters);
        meters->resets++;
    }
}

double meter_used(const struct meters *meters, struct meter *meter, tres_id tres)
{
    settle(meters, meter);
    size_t index = FIRST_TRES_DIAL + (size_t)tres;
    return index < meter->dials.count ? meter->dials.at[index].reading : 0;
}

double meter_wall(const struct meters *meters, struct meter *meter)
{
    settle(meters, meter);
    return dial_at(meter, WALL_DIAL)->reading;
}

bool meter_is_running(const struct meter *meter)
{
    return meter->dials.count && meter->dials.at[WALL_DIAL].rate;
}

/* ---- The tree ---- */

/* Jobs are charged to users, so only their meters, and those of QOS, are stored. */
static bool is_sum(const struct meter *meter)
{
    return meter->association && !*meter->association->record->user;
}

static struct meter *meter_above(struct meters *meters, const struct meter *meter)
{
    const struct association *parent = meter->association ? meter->association->parent : NULL;
    return parent ? association_meter(meters, parent) : NULL;
}

static struct meter *sum_up(struct meters *meters, const struct association *association)
{
    struct meter *meter = association_meter(meters, association);
    if (is_sum(meter))
        meter->dials.count = 0;
    settle(meters, meter);
    vec_each (child, &association->children) {
        const struct meter *part = sum_up(meters, *child);
        for (size_t i = 0; i < part->dials.count; i++) {
            dial_at(meter, i)->reading += part->dials.at[i].reading;
            dial_at(meter, i)->rate += part->dials.at[i].rate;
        }
    }
    return meter;
}

void meters_follow_roster(struct meters *meters)
{
    if (meters->layout != meters->roster->layout)
        sum_up(meters, meters->roster->root);
    meters->layout = meters->roster->layout;
    vec_each (qos, &meters->roster->qos) {
        struct meter *meter = qos_meter(meters, *qos);
        if (meter->no_decay != (*qos)->record->no_decay) {
            settle(meters, meter);
            meter->no_decay = (*qos)->record->no_decay;
            note_change(meters, meter);
        }
    }
}

/* ---- Resetting ---- */

static void clear(struct meters *meters, struct meter *meter)
{
    settle(meters, meter);
    vec_each (dial, &meter->dials)
        dial->reading = 0;
    if (meter->dials.count && !is_sum(meter))
        note_change(meters, meter);
    meters->resets++;
}

static void clear_beneath(struct meters *meters, const struct association *association)
{
    clear(meters, association_meter(meters, association));
    vec_each (child, &association->children)
        clear_beneath(meters, *child);
}

void meters_reset_association(struct meters *meters, const struct association *association)
{
    struct meter *meter = association_meter(meters, association);
    settle(meters, meter);
    for (struct meter *sum = meter_above(meters, meter); sum; sum = meter_above(meters, sum)) {
        settle(meters, sum);
        for (size_t i = 0; i < meter->dials.count; i++) {
            struct dial *dial = dial_at(sum, i);
            dial->reading = MAX(dial->reading - meter->dials.at[i].reading, 0);
        }
    }
    clear_beneath(meters, association);
}

void meters_reset_qos(struct meters *meters, const struct qos *qos)
{
    clear(meters, qos_meter(meters, qos));
}

uint64_t meters_resets(const struct meters *meters)
{
    return meters->resets;
}

static void reset_if_asked(struct meters *meters)
{
    if (meters->reset_period != RESET_NOW)
        return;
    clear_beneath(meters, meters->roster->root);
    vec_each (qos, &meters->roster->qos)
        if (!(*qos)->record->no_decay)
            meters_reset_qos(meters, *qos);
}

static void close_readings(struct meters *meters, const meter_vec *all)
{
    vec_each (meter, all) {
        if (!*meter)
            continue;
        settle(meters, *meter);
        if ((*meter)->dials.count && !is_sum(*meter))
            note_change(meters, *meter);
    }
}

void meters_configure(struct meters *meters, const struct priority_settings *settings)
{
    if (meters->half_life != settings->half_life ||
        meters->reset_period != settings->reset_period) {
        close_readings(meters, &meters->of_associations);
        close_readings(meters, &meters->of_qos);
    }
    meters->half_life = settings->half_life;
    meters->reset_period = settings->reset_period;
    find_period(meters);
    /* Only when the files were read, and not when just a partition changed. */
    if (meters->configured_by != settings)
        reset_if_asked(meters);
    meters->configured_by = settings;
}

/* ---- Charging ---- */

struct paying {
    struct meter *at[MOST_PAYING];
    size_t count;
};

/* The meters that a tenure is charged to, apart from sums. */
static struct paying paying_for(struct meters *meters, const struct tenure *tenure)
{
    const struct payer *payer = &tenure->payer;
    struct paying paying = {
        {association_meter(meters, payer->association), qos_meter(meters, payer->qos)}, 2};
    if (payer->partition_qos && payer->partition_qos != payer->qos)
        paying.at[paying.count++] = qos_meter(meters, payer->partition_qos);
    return paying;
}

static void turn(struct dial *dial, int64_t rate, int sign, double duration)
{
    dial->rate += sign * rate;
    dial->reading = MAX(dial->reading + (double)rate * duration, 0);
}

/* Adds the tenure's rate `sign` times, and its use over `duration`, to the meter and its sums. */
static void charge(struct meters *meters, struct meter *meter, const struct tenure *tenure,
                   int sign, double duration)
{
    /* Low enough for millions of jobs to add up. */
    const double highest_rate = 0x1p42;
    for (; meter; meter = meter_above(meters, meter)) {
        settle(meters, meter);
        turn(dial_at(meter, WALL_DIAL), WALL_RATE, sign, duration);
        vec_each (count, &tenure->tres)
            turn(dial_at(meter, FIRST_TRES_DIAL + (size_t)count->id),
                 (int64_t)MIN((double)count->milli * tenure->usage_factor + 0.5, highest_rate),
                 sign, duration);
    }
}

void meters_start(struct meters *meters, const struct tenure *tenure)
{
    struct paying paying = paying_for(meters, tenure);
    for (size_t i = 0; i < paying.count; i++) {
        charge(meters, paying.at[i], tenure, 1, 0);
        /* Or a restart would charge it for the time before. */
        if (tenure->ticket->job->start_time < meters->now)
            note_change(meters, paying.at[i]);
    }
}

void meters_stop(struct meters *meters, const struct tenure *tenure)
{
    struct paying paying = paying_for(meters, tenure);
    for (size_t i = 0; i < paying.count; i++) {
        charge(meters, paying.at[i], tenure, -1, 0);
        note_change(meters, paying.at[i]);
    }
}

void meters_refund(struct meters *meters, const struct tenure *tenure, seconds since)
{
    if (since >= meters->now)
        return;
    struct paying paying = paying_for(meters, tenure);
    for (size_t i = 0; i < paying.count; i++)
        charge(meters, paying.at[i], tenure, 0, -passage_since(meters, paying.at[i], since).gained);
}

/* ---- Storing ---- */

MeterRecord *meters_take_changed(struct meters *meters, struct arena *arena)
{
    struct meter *meter = LIST_FIRST_ITEM(&meters->changed, struct meter, changed);
    if (!meter)
        return NULL;
    link_remove(&meter->changed);
    MeterRecord *record = MESSAGE_NEW(arena, meter_record);
    if (meter->qos) {
        record->qos = meter->qos->name;
    } else {
        record->account = meter->association->record->account;
        record->user = meter->association->record->user;
        record->partition = meter->association->record->partition;
    }
    record->wall_seconds = meter_wall(meters, meter);
    record->as_of = meter->as_of;
    record->no_decay = meter->no_decay;
    for (size_t i = FIRST_TRES_DIAL; i < meter->dials.count; i++) {
        if (meter->dials.at[i].reading <= 0)
            continue;
        TresUse *use = MESSAGE_NEW(arena, tres_use);
        use->tres = meters->roster->tres.by_id.at[i - FIRST_TRES_DIAL];
        use->milli_seconds = meter->dials.at[i].reading;
        MESSAGE_APPEND(arena, record, used, use);
    }
    return record;
}

void meters_restore(struct meters *meters, const MeterRecord *record)
{
    struct roster *roster = meters->roster;
    struct meter *meter =
        *record->qos
            ? qos_meter(meters, roster_qos(roster, record->qos))
            : association_meter(meters, roster_association(roster, record->account, record->user,
                                                           record->partition));
    meter->as_of = meter->stored_at = record->as_of;
    meter->no_decay = record->no_decay;
    dial_at(meter, WALL_DIAL)->reading = record->wall_seconds;
    for (size_t i = 0; i < record->n_used; i++) {
        size_t index = FIRST_TRES_DIAL + (size_t)tres_intern(&roster->tres, record->used[i]->tres);
        dial_at(meter, index)->reading = record->used[i]->milli_seconds;
    }
}

void meters_catch_up(struct meters *meters, const struct tenure *tenure)
{
    struct paying paying = paying_for(meters, tenure);
    for (size_t i = 0; i < paying.count; i++) {
        struct meter *meter = paying.at[i];
        seconds since = MAX(tenure->ticket->job->start_time, meter->stored_at);
        charge(meters, meter, tenure, 0, passage_since(meters, meter, since).gained);
    }
}

void meters_restore_done(struct meters *meters)
{
    sum_up(meters, meters->roster->root);
    reset_if_asked(meters);
}

/* ---- The whole ---- */

struct meters *meters_create(struct roster *roster)
{
    struct meters *meters = NEW(struct meters);
    meters->roster = roster;
    find_period(meters);
    return meters;
}

static void free_all(meter_vec *all)
{
    vec_each (meter, all) {
        if (*meter)
            vec_free(&(*meter)->dials);
        free(*meter);
    }
    vec_free(all);
}

void meters_destroy(struct meters *meters)
{
    if (!meters)
        return;
    free_all(&meters->of_associations);
    free_all(&meters->of_qos);
    free(meters);
}
