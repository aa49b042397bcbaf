/* What sacct can show of jobs and steps. */
#pragma once

#include "view/column.h"

/* The trait of a field that Slurm lacks: an abbreviation means it only if it can mean no other. */
enum {
    IS_ADDED = OWN_TRAIT
};

/* In alphabetical order, which decides what an abbreviation means. */
extern const struct columns sacct_columns;
/* If not, its cell is blank. */
bool sacct_column_applies(const struct column *column, const struct row *row);

/* A job is not over until its processes are, and sacct has no word for the time between. */
JobState accounted_state(const JobRecord *job);

/* Sources that --json shares. Unlike squeue, sacct shows no time that is only expected. */
int64_t accounted_wait_status(const struct row *row);
int64_t accounted_start(const struct row *row);
int64_t accounted_end(const struct row *row);
int64_t accounted_node_count(const struct row *row);
void accounted_state_name(struct buf *out, const struct row *row);
void accounted_nodes(struct buf *out, const struct row *row);
void accounted_layout(struct buf *out, const struct row *row);
