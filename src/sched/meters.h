/* What each association and QOS has used: TRES and wall time, decayed, up to this very second.
 *
 * A meter holds a reading and the rate at which running jobs add to it, so nothing has to tick. An
 * account's meter is the sum of those beneath it. Meters outlive a scheduler.
 *
 * To be durable, store what meters_take_changed() gives in the same commit as the end of each job.
 * A start needs no record: the job's own says since when it has run. */
#pragma once

#include "model/meter.pb-c.h"
#include "model/priority.h"
#include "sched/bill.h"

struct meters;
struct meter;

NEVER_NULL struct meters *meters_create(struct roster *roster);
void meters_destroy(struct meters *meters);
/* The time of the calls that follow. */
void meters_set_time(struct meters *meters, seconds now);
/* Takes the half-life and the reset period, from now on. */
void meters_configure(struct meters *meters, const struct priority_settings *settings);
/* Follows changes to the tree and to NoDecay. */
void meters_follow_roster(struct meters *meters);

/* ---- Reading. A meter stays at its address. ---- */

NEVER_NULL struct meter *association_meter(struct meters *meters,
                                           const struct association *association);
NEVER_NULL struct meter *qos_meter(struct meters *meters, const struct qos *qos);

/* Thousandths of the TRES, times seconds, times the UsageFactor of each job's QOS. */
double meter_used(const struct meters *meters, struct meter *meter, tres_id tres);
/* Seconds for which jobs have run. */
double meter_wall(const struct meters *meters, struct meter *meter);
bool meter_is_running(const struct meter *meter);

/* RawUsage=0. An account's goes for all that is beneath it. */
void meters_reset_association(struct meters *meters, const struct association *association);
void meters_reset_qos(struct meters *meters, const struct qos *qos);
/* Changes whenever usage is reset. */
uint64_t meters_resets(const struct meters *meters);

/* ---- Charging ---- */

/* A tenure's payer and usage factor must not change between these two. */
void meters_start(struct meters *meters, const struct tenure *tenure);
void meters_stop(struct meters *meters, const struct tenure *tenure);
/* Takes back what it has been charged since a time at which it had in fact ended. */
void meters_refund(struct meters *meters, const struct tenure *tenure, seconds since);

/* ---- Storing ---- */

/* The record of a meter that has changed since it was last taken, or NULL if there is no more. */
MeterRecord *meters_take_changed(struct meters *meters, struct arena *arena);

/* To start up: restore each record, start each tenure, then catch each up, and say so. */
void meters_restore(struct meters *meters, const MeterRecord *record);
void meters_catch_up(struct meters *meters, const struct tenure *tenure);
void meters_restore_done(struct meters *meters);
