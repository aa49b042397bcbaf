/* Limits for the world's roster, in which every user is in the account `lab`. */
#pragma once

#include "world.h"

/* `who` is qos:NAME, user:NAME or account:NAME, and `limit` is like MaxTRESPerUser=gres/gpu=2 or
 * MaxWall=60. Times are in minutes, and memory in MiB. A value of -1 lifts the limit. */
PRINTF(2, 3) void set_limit(const char *who, const char *limit, ...);
void set_parent(const char *account, const char *parent);

/* A copy of the QOS's record, to change and put. */
QosRecord qos_record(const char *name);
void put_qos(const QosRecord *record);

/* The limit that holds the job, in a sentence; or "". */
const char *breach_of(const struct test_job *job);
/* Of a running job, in thousandths, from its grants alone. */
int64_t holding(const struct test_job *job, const char *tres);
