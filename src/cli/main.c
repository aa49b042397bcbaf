/* The `berth` program: Slurm's commands under their own names, and Berth's as `berth COMMAND`. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/cli.h"
#include "cli/view/output.h"

/* A command runs here, or in a program beside this one, whose libraries it would be slow to load
 * for every sbatch. */
static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *program, *subcommand;
    const char *summary;
} commands[] = {
    {"up", NULL, "berth-admin", "up", "Start a cluster on this host"},
    {"env", NULL, "berth-admin", "env", "Print the variables that point a shell at that cluster"},
    {"down", NULL, "berth-admin", "down", "Stop that cluster, and keep its state"},
    {"check", NULL, "berth-admin", "check", "Check a site's configuration files"},
    {"key", NULL, "berth-admin", "key", "Make the master key, or a host's key"},
    {"sim", NULL, "berth-sim", NULL, "Replay a workload through the scheduler"},
    {"drill", drill_main, .summary = "Show what the failure of a zone, node or volume would do"},
    {"metric", metric_main, .summary = "Inside a job: record a figure, such as its step time"},
    {"why", why_main, .summary = "Say what holds a job back, and what would help"},
    {"report", report_main,
     .summary = "Sum up who used the cluster, what sat idle, or what topology bought"},
    {"labels", labels_main, .summary = "List the nodes' labels, with their sources and ages"},
    {"token", token_main, .summary = "Make, list or revoke tokens for the web interface"},
    {"events", events_main, .summary = "Print each change to a job or a node, as it comes"},
    {"backup", backup_main, .summary = "Copy the controller's state to a file, while it runs"},
    {"sbatch", sbatch_main, .summary = "Submit a job script"},
    {"srun", srun_main, .summary = "Run a command on the cluster, or a step inside a job"},
    {"salloc", salloc_main, .summary = "Hold a job while a shell or a command runs on this host"},
    {"sattach", sattach_main, .summary = "Watch a running step, and pass it input and signals"},
    {"sbcast", sbcast_main, .summary = "Copy a file to every node of a job"},
    {"squeue", squeue_main, .summary = "List the jobs that wait or run"},
    {"sinfo", sinfo_main, .summary = "List partitions and nodes"},
    {"sview", NULL, "sview", NULL,
     "Watch jobs, nodes, partitions and teams, live in this terminal"},
    {"scancel", scancel_main, .summary = "Cancel or signal jobs"},
    {"scontrol", scontrol_main, .summary = "Show or change jobs, nodes and partitions"},
    {"sacct", sacct_main, .summary = "List past and present jobs, with their results"},
    {"sstat", sstat_main, .summary = "Show what running steps use"},
    {"seff", seff_main, .summary = "Show how well a job used its CPUs, memory and GPUs"},
    {"sprio", sprio_main, .summary = "Show the factors of each waiting job's priority"},
    {"sshare", sshare_main, .summary = "Show the shares and usage of accounts and users"},
    {"sacctmgr", sacctmgr_main, .summary = "Show or change accounts, users and QOS"},
    {"strigger", strigger_main, .summary = "Run a program when a node or a job changes"},
    {"sdiag", sdiag_main, .summary = "Show what the controller and its scheduler have done"},
    {"sreport", sreport_main, .summary = "Not provided: use `berth report usage`"},
};

static const struct command *command_find(const char *name)
{
    for (size_t i = 0; i < ARRAY_LEN(commands); i++)
        if (text_equal(commands[i].name, name))
            return &commands[i];
    return NULL;
}

static void print_help(FILE *stream)
{
    fputs("usage: berth COMMAND [ARGUMENT...]\n\n"
          "A workload manager for shared GPU clusters. Each command takes --help, and Slurm's\n"
          "also run under their own names.\n\n",
          stream);
    for (size_t i = 0; i < ARRAY_LEN(commands); i++)
        fprintf(stream, "  %-10s%s\n", commands[i].name, commands[i].summary);
}

static int refuse_unknown(const char *name)
{
    struct suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < ARRAY_LEN(commands); i++)
        suggestion_offer(&suggestion, commands[i].name);
    if (suggestion.best)
        cli_error("there is no command '%s': did you mean '%s'?", name, suggestion.best);
    else
        cli_error("there is no command '%s': see 'berth --help'", name);
    return 2;
}

/* Returns only if it fails. */
static int hand_over(const struct command *command, int argc, char **argv)
{
    struct error err;
    char *directory = own_directory(&err);
    if (!directory) {
        cli_error("%s", err.message);
        return 1;
    }
    char *path = xasprintf("%s/%s", directory, command->program);
    string_vec arguments = {0};
    vec_push(&arguments, path);
    if (command->subcommand)
        vec_push(&arguments, command->subcommand);
    for (int i = 1; i <= argc; i++)
        vec_push(&arguments, argv[i]);
    execv(path, (char **)arguments.at);

    cli_error("cannot run %s: %s", path, strerror(errno));
    vec_free(&arguments);
    free(path);
    free(directory);
    return 1;
}

static int run(const struct command *command, int argc, char **argv)
{
    if (!command->run)
        return hand_over(command, argc, argv);
    cli_name = command->name;
    return command->run(argc, argv);
}

static int dispatch(int argc, char **argv)
{
    const struct command *command = argc > 0 ? command_find(basename(argv[0])) : NULL;
    if (command && command->run)
        return run(command, argc, argv);
    if (argc < 2) {
        print_help(stderr);
        return 2;
    }
    if (text_is_among(argv[1], (const char *[]){"--help", "-h", "help"}, 3)) {
        if (argc > 2 && (command = command_find(argv[2])))
            return run(command, 2, (char *[]){argv[2], "--help", NULL});
        print_help(stdout);
        return 0;
    }
    if (text_is_among(argv[1], (const char *[]){"--version", "-V", "version"}, 3)) {
        puts(BERTH_VERSION_LINE);
        return 0;
    }
    command = command_find(argv[1]);
    return command ? run(command, argc - 1, argv + 1) : refuse_unknown(argv[1]);
}

int main(int argc, char **argv)
{
    int status = dispatch(argc, argv);
    int of_output = output_exit_status(0, NULL);
    return status ? status : of_output;
}
