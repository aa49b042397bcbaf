/* srun's calls: it waits for its job, starts a step, and attends that until it ends. */
#pragma once

#include "client.h"

NEVER_NULL struct client *srun_in_job(struct world *world, uid_t uid, job_id job);
/* For the client that has just submitted the job. */
void srun_await_job(struct world *world, struct client *client, job_id job);
