#include "cli/squeue/options.h"

#include "cli/squeue/columns.h"

#define IN(member) offsetof(struct squeue_options, member)

static const struct flag flags[] = {
    {"account", 'A', FLAG_LIST, IN(accounts), "LIST", "Only these accounts", "SQUEUE_ACCOUNT"},
    {"accounts", .argument = "LIST"},
    {"all", 'a', FLAG_ON, IN(all), NULL, "Hidden partitions too", "SQUEUE_ALL"},
    {"array", 'r', FLAG_ON, IN(array), NULL, "A line for each array task", "SQUEUE_ARRAY"},
    {"array-unique", 0, FLAG_IMPLIED, .help = "A task that waits on its own has its own line"},
    {"clusters", 'M', FLAG_TEXT, IN(clusters), "LIST", "This cluster, or all", "SLURM_CLUSTERS"},
    {"cluster", .argument = "LIST"},
    FLAG_NO_FEDERATION("federation"),
    {"format", 'o', FLAG_TEXT, IN(letters), "FORMAT",
     .help = "Columns by letter: '%.8i %j' [$SQUEUE_FORMAT]"},
    {"Format", 'O', FLAG_TEXT, IN(named_fields), "FIELDS",
     .help = "Columns by name: JobID:.8,Name [$SQUEUE_FORMAT2]"},
    {"hide", 0, FLAG_OFF, IN(all), .help = "Leave out hidden partitions (the default)"},
    {"iterate", 'i', FLAG_TEXT, IN(iterate), "SECONDS", .help = "List again at this interval"},
    {"jobs", 'j', FLAG_OPTIONAL, IN(jobs), "LIST", .help = "Only these jobs: 7,8_3,9+1"},
    {"json", 0, FLAG_ON, IN(json), .help = "Print JSON"},
    {"licenses", 'L', FLAG_LIST, IN(licenses), "LIST", "Only with these licences",
     "SQUEUE_LICENSES"},
    FLAG_NO_FEDERATION("local"),
    {"long", 'l', FLAG_ON, IN(is_long), .help = "Add the time limit, and spell out the state"},
    {"me", 0, FLAG_ON, IN(me), .help = "Only your own jobs"},
    {"name", 'n', FLAG_LIST, IN(names), "LIST", "Only jobs with these names", "SQUEUE_NAMES"},
    {"noconvert", 0, FLAG_ON, IN(no_convert), .help = "Keep memory in megabytes"},
    {"nodelist", 'w', FLAG_LIST, IN(nodes), "NODES", .help = "Only jobs on these nodes"},
    {"node", .argument = "NODES"},
    {"nodes", .argument = "NODES"},
    {"noheader", 'h', FLAG_ON, IN(no_heading), .help = "Leave out the heading"},
    {"only-job-state", 0, FLAG_ON, IN(only_state), .help = "Show just the id and the state"},
    {"partition", 'p', FLAG_LIST, IN(partitions), "LIST", "Only these partitions",
     "SQUEUE_PARTITION"},
    {"partitions", .argument = "LIST"},
    {"priority", 'P', FLAG_ON, IN(by_partition), NULL, "A line for each partition of a job",
     "SQUEUE_PRIORITY"},
    {"qos", 'q', FLAG_LIST, IN(qos), "LIST", "Only these QOS", "SQUEUE_QOS"},
    {"reservation", 'R', FLAG_TEXT, IN(reservation), "NAME", .help = "Only this reservation"},
    FLAG_NO_FEDERATION("sibling"),
    {"sort", 'S', FLAG_TEXT, IN(sort), "KEYS", "Order by these letters: P,t,-p", "SQUEUE_SORT"},
    {"start", 0, FLAG_ON, IN(start), .help = "When and where waiting jobs should start"},
    {"states", 't', FLAG_LIST, IN(states), "LIST", "Only these states, or all", "SQUEUE_STATES"},
    {"steps", 's', FLAG_OPTIONAL, IN(steps), "LIST", .help = "Show running steps: 7.0"},
    {"user", 'u', FLAG_LIST, IN(users), "LIST", "Only these users", "SQUEUE_USERS"},
    {"users", .argument = "LIST"},
    {"verbose", 'v', FLAG_ON, IN(verbose), .help = "Say how many rows were found"},
    FLAG_NO_YAML,
};

static void print_fields(void)
{
    catalogue_print(&squeue_job_columns);
    catalogue_print(&squeue_step_columns);
}

const struct command_line squeue_command_line = {
    "[OPTION...]", "Lists the jobs that wait or run.", flags, ARRAY_LEN(flags), print_fields,
};
