/* Putting limits into words: Slurm's reasons, and sentences for people. */
#pragma once

#include "base/buf.h"
#include "model/breach.pb-c.h"

/* What a job with no time limit wants of a limit on time. */
#define BREACH_ENDLESS (UINT64_C(1) << 60)

/* As sacctmgr calls it, on a QOS or on an association. */
const char *limit_name(Limit__Kind kind, bool of_qos);
/* In thousandths: of a job, a TRES, a MiB or a minute. */
uint64_t limit_milli(Limit__Kind kind, uint64_t amount);

/* What squeue shows: QOSMaxGRESPerUser, AssocGrpCpuLimit, InvalidQOS. */
void breach_put_reason(struct buf *out, const Breach *breach);
/* "QOS normal has MaxTRESPerUser=gres/gpu:a100=2 for user ann, with 0 in use, and the job needs 4"
 */
void breach_describe(struct buf *out, const Breach *breach);
