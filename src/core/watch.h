/* Who is waiting for something to happen to a job: other jobs, and clients. */
#pragma once

#include "core/state.h"

/* `target` is the id of a job or an array. */
void watch_add_dependent(struct core *core, job_id target, job_id dependent);

int handle_await(struct core *core, struct call *call, struct error *err);
/* Defers the call, and serves it again whenever the job moves or a step of it ends. */
void watch_park(struct core *core, struct call *call, const struct entry *entry);
/* Drops whatever the client was waiting for. */
void watch_forget_client(struct core *core, peer_id client);

/* The job, or one of its steps, exists for a client, and is cancelled if none shows up for it. */
void watch_expect_client(struct core *core, const struct entry *entry);
/* Sends the line to the client that the job exists for. Returns false if it is not there. */
bool watch_tell_attendants(struct core *core, const struct entry *entry, const char *line);
/* Gives all such clients this much longer. */
void watches_postpone(struct core *core, seconds delay);

/* The job has started, ended or been requeued. */
void watch_job_moved(struct core *core, struct entry *entry);
void watch_step_ended(struct core *core, struct entry *entry, const StepRecord *step);

/* The job or array of this id has left memory. */
void watch_drop(struct core *core, job_id id);
void watches_free(struct core *core);
