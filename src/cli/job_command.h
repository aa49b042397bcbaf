/* What sbatch, salloc and srun do alike. */
#pragma once

#include "client/client.h"
#include "options/options.h"

/* What --verbose lists, and the warnings unless --quiet. */
void job_command_show_remarks(const struct options *options);
/* Prints the help or the version, if that is all that was asked for. */
bool job_command_answer(const struct options *options, enum option_command command);
/* The answer to --test-only. */
void job_command_show_forecast(const Submitted *submitted);

/* For a failure of the command itself: 1, unless the user's SLURM_EXIT_ERROR says otherwise or,
 * where --immediate gave up, SLURM_EXIT_IMMEDIATE. */
int job_command_failure(bool gave_up);

/* Asks once, on a connection of its own, since the usual one may be waiting for an answer. NULL if
 * the controller does not answer soon. */
Reply *job_command_ask_briefly(Request *request, struct arena *arena);
/* Whether the job has its nodes, though its prologs may still be running. --immediate is content
 * with that. */
bool job_command_has_nodes(uint32_t id, struct arena *arena);
