/* scontrol show: choosing the subject. */

#include <stdio.h>

#include "cli/scontrol/scontrol.h"

static const struct command subjects[] = {
    {"jobs", 1, show_jobs, 0, 1, "[JOB]", "Jobs that wait, run or ended lately"},
    {"jobid", 4, show_jobs, 0, 1, NULL, NULL},
    {"steps", 2, show_steps, 0, 1, "[JOB[.STEP]]", "Running steps"},
    {"nodes", 1, show_nodes, 0, 1, "[NODES]", "Hardware, state and use"},
    {"nodename", 5, show_nodes, 0, 1, NULL, NULL},
    {"partitions", 2, show_partitions, 0, 1, "[NAME]", "Limits, access and nodes"},
    {"partitionname", 10, show_partitions, 0, 1, NULL, NULL},
    {"config", 1, show_config, 0, 1, "[KEY]", "The settings in force"},
    {"configuration", 7, show_config, 0, 1, NULL, NULL},
    {"reservations", 1, show_reservations, 0, 1, "[NAME]", "Nodes that are set aside"},
    {"reservationname", 12, show_reservations, 0, 1, NULL, NULL},
    {"licenses", 1, show_licenses, 0, 1, "[NAME]", "How many there are, and are in use"},
    {"volumes", 1, show_volumes, 0, 1, "[NAME]", "Storage, its nodes and its bandwidth"},
    {"uplinks", 1, show_uplinks, 0, 1, "[DOMAIN]", "The bandwidth of domains, and its use"},
    {"topology", 1, show_topology, 0, 1, "[NAME]", "Switches, blocks and domains, or a node's"},
    {"assoc_mgr", 2, show_limits, 0, 4, "[KEY=NAMES...]",
     "Limits and their use: users, accounts, qos"},
    {"cache", 2, show_limits, 0, 4, NULL, NULL},
    {"hostnames", 5, show_hostnames, 0, 1, "[NODES]", "A name on each line [$SLURM_JOB_NODELIST]"},
    {"hostlist", 5, show_hostlist, 1, 1, "NAMES|/FILE", "Fold names into ranges"},
    {"hostlistsorted", 9, show_sorted_hostlist, 1, 1, "NAMES|/FILE", "The same, sorted first"},
};

static const char *const unsupported[] = {
    "aliases", "bbstat", "burstbuffer", "daemons", "dwstat", "federation", "frontend", "slurmd",
};

void show_print_help(void)
{
    command_print_help(subjects, ARRAY_LEN(subjects), "show ");
}

int scontrol_show(struct scontrol *scontrol, struct words words, struct error *err)
{
    const char *equals = strchrnul(words.at[0], '=');
    const char *name = arena_strndup(&scontrol->arena, words.at[0], (size_t)(equals - words.at[0]));
    const struct command *subject = command_find(subjects, ARRAY_LEN(subjects), name);
    for (size_t i = 0; !subject && i < ARRAY_LEN(unsupported); i++)
        if (word_abbreviates(name, unsupported[i], 2))
            return fail(err, ERR_UNSUPPORTED, "'show %s' is not supported", unsupported[i]);
    if (!subject)
        return complain("invalid entity:%s for keyword:show", name);
    if (*equals && words.count > 1)
        return complain("too many arguments for keyword:show");
    if (*equals)
        return command_run(scontrol, subject, (struct words){(const char *[]){equals + 1}, 1}, err);
    return command_run(scontrol, subject, (struct words){words.at + 1, words.count - 1}, err);
}
