/* Fetching jobs a page at a time, and turning their records into rows. */
#pragma once

#include "client/client.h"
#include "view/row.h"

/* The row, and all that it points to, lasts for the call. The client is busy meanwhile. */
typedef void row_visitor(const struct row *row, void *context);

struct job_walk {
    struct client *client;
    struct display *display; /* gets the controller's time and name */
    row_visitor *visit;
    void *context;
    bool split_arrays; /* a row for each waiting task */
    bool hide;         /* other users' jobs in partitions that the caller does not see */
};

/* Each visits the parts of each job that the filter selects. The record of a waiting array is
 * narrowed to the tasks that the filter names. If the query asks for partitions, a row has the
 * first of its own. */
int walk_queue(const struct job_walk *walk, ListJobs query, struct error *err);
int walk_history(const struct job_walk *walk, ListHistory query, struct error *err);
/* All of one job's history. The query says only whether with steps, and with every attempt. */
int walk_job_history(const struct job_walk *walk, JobRef *ref, ListHistory query,
                     struct error *err);

/* Names just this record: a job, one task, or the tasks that wait together. */
NEVER_NULL JobRef *ref_to_record(struct arena *arena, const JobRecord *job);
bool ref_names_part(const JobRef *ref, const JobRecord *job, uint32_t part);

/* 1 if the controller still has a job or an array of this id in its queue, 0 if not, or -1. */
int queue_has_job(struct client *client, uint32_t id, struct error *err);
