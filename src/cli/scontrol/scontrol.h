/* What the commands of scontrol share. */
#pragma once

#include "base/words.h"
#include "client/client.h"
#include "view/json.h"

struct scontrol {
    const char *clusters;
    bool all, details, json, oneliner, quiet, verbose;
    bool finished; /* by `quit` */
    struct client client;
    struct display display;
    struct arena arena; /* lasts for one command */
};

/* The words after a command's own. */
struct words {
    const char *const *at;
    size_t count;
};

/* Returns 0, or -1 with an error for the caller to print, or 1 if it has failed and said why. */
typedef int command_function(struct scontrol *scontrol, struct words words, struct error *err);

#define ANY_NUMBER SIZE_MAX

struct command {
    const char *name;
    size_t shortest; /* the letters that an abbreviation needs */
    command_function *run;
    size_t least_words, most_words;
    const char *usage, *help; /* no `usage`: another spelling, which --help leaves out */
};

const struct command *command_find(const struct command *table, size_t count, const char *word);
/* Checks the number of words first. */
int command_run(struct scontrol *scontrol, const struct command *command, struct words words,
                struct error *err);
void command_print_help(const struct command *table, size_t count, const char *prefix);

/* A request with no arguments. The reply lasts for the command. */
const Reply *scontrol_ask(struct scontrol *scontrol, Request__BodyCase what, struct error *err);

NEVER_NULL char *words_join(struct arena *arena, struct words words, const char *separator);

/* A line on standard error in Slurm's own words, which have no "scontrol: error:" before them.
 * Returns 1. */
PRINTF(1, 2) int complain(const char *format, ...);

/* show.c */
command_function scontrol_show;
void show_print_help(void);

/* The subjects of show. */
command_function show_jobs, show_steps, show_nodes, show_partitions, show_reservations,
    show_licenses, show_volumes, show_uplinks, show_limits, show_topology, show_config,
    show_hostnames, show_hostlist, show_sorted_hostlist;

/* controllers.c */
command_function controllers_ping, controllers_take_over;
/* A line for each controller, from a reply that has the settings. */
void controllers_put_states(struct buf *out, const Reply *settings, struct arena *arena);

/* jobs.c */
command_function jobs_hold, jobs_hold_as_user, jobs_release, jobs_requeue, jobs_requeue_held,
    jobs_suspend, jobs_top, jobs_notify, jobs_completing, jobs_wait, jobs_write;
command_function scontrol_resume; /* of jobs, or of nodes */
/* `selector` is a list of ids, or with `by_name` the name of the caller's jobs. */
int jobs_update(struct scontrol *scontrol, const char *selector, bool by_name,
                Assignment **assignments, size_t count, struct error *err);

/* update.c */
command_function scontrol_create, scontrol_update, scontrol_delete, nodes_drain, nodes_resume;
