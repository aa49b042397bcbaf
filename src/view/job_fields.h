/* The values of a job's or a step's row that are more than a member of its record. Each function
 * is a column's source: see TEXT and NUMBER in column.h. */
#pragma once

#include "view/amounts.h"
#include "view/column.h"

/* Whether the job was given nodes. Until then its start time and node list are forecasts. */
bool row_has_started(const struct row *row);
bool row_is_waiting(const struct row *row);

/* Names. Those of a step end in .0 or .batch. */
void row_id(struct buf *out, const struct row *row);     /* 7, 7_3, 7_[1-4%2], 7+1 */
void row_raw_id(struct buf *out, const struct row *row); /* always a plain number */
void row_label(struct buf *out, const struct row *row);  /* of the whole job: 7 for 7+1 */
int64_t row_id_rank(const struct row *row);
int64_t row_job_number(const struct row *row);
int64_t row_array_or_job_number(const struct row *row);
void row_tasks_of_array(struct buf *out, const struct row *row); /* 3, or 1-4%2 */
int64_t row_array_task(const struct row *row);
int64_t row_leader(const struct row *row); /* these three: with parts */
int64_t row_part_offset(const struct row *row);
void row_part_ids(struct buf *out, const struct row *row);
void row_name(struct buf *out, const struct row *row);
void row_group(struct buf *out, const struct row *row);
void row_cluster(struct buf *out, const struct row *row);

/* State, with COMPLETING. */
void row_state(struct buf *out, const struct row *row);
void row_state_code(struct buf *out, const struct row *row);
void row_reason_name(struct buf *out, const struct row *row);
void row_reason(struct buf *out, const struct row *row); /* with its detail */
void row_limit(struct buf *out, const struct row *row);  /* that holds the job, in a sentence */
void row_cancelled_by(struct buf *out, const struct row *row);
int64_t row_wait_status(const struct row *row); /* as wait(2) gives it */
int64_t row_derived_wait_status(const struct row *row);
void put_exit(struct buf *out, int64_t status); /* code:signal */
void row_exit(struct buf *out, const struct row *row);
void row_derived_exit(struct buf *out, const struct row *row);

/* Times. The start and the end may be expected ones. */
int64_t row_start(const struct row *row);
int64_t row_end(const struct row *row);
int64_t row_elapsed(const struct row *row); /* less the time that it was suspended */
int64_t row_suspended(const struct row *row);
int64_t row_suspend_time(const struct row *row);
int64_t row_run_before_suspension(const struct row *row);
int64_t row_last_considered(const struct row *row); /* by the scheduler */
int64_t row_preempt_time(const struct row *row);
void row_preemptor(struct buf *out, const struct row *row);
int64_t row_time_limit(const struct row *row);
int64_t row_time_limit_minutes(const struct row *row);

/* What it holds, or while it waits the least that it could get. */
void row_nodes(struct buf *out, const struct row *row);
void row_planned_nodes(struct buf *out, const struct row *row);
void row_first_node(struct buf *out, const struct row *row);
int64_t row_node_count(const struct row *row);
int64_t row_task_count(const struct row *row);
int64_t row_cpu_milli(const struct row *row);
int64_t row_cpus(const struct row *row);                       /* a share of a CPU counts as one */
void row_distribution(struct buf *out, const struct row *row); /* of tasks: Block, Cyclic */
struct tres row_tres(const struct row *row);
void row_tres_text(struct buf *out, const struct row *row);
/* gpu:a100:2(IDX:0-1), for each kind and type. */
void grant_put_devices(struct buf *out, const NodeGrant *grant);
