/* Berth's commands, each run by a client of its own. Nobody waits for the outcome. */
#pragma once

#include "audit/audit.h"
#include "client.h"

/* With sbatch's flags. An srun asks for a job of one step. */
void run_submit(struct world *world, uid_t uid, const char *flags, bool is_srun);
/* `settings` are KEY=VALUE words. */
void run_act(struct world *world, Act__Verb verb, job_id job, const char *tasks,
             const char *settings);
void run_update_nodes(struct world *world, const char *nodes, const char *settings);
void run_update_partition(struct world *world, const char *name, const char *settings);
void run_reserve(struct world *world, ChangeReservation__Verb verb, const char *settings);
void run_sacctmgr(struct world *world, const char *lines);
void run_reconfigure(struct world *world);
