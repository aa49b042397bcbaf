/* scontrol: one command from the command line, or many from standard input. */

#include "cli/scontrol/scontrol.h"

#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/cli.h"
#include "cli/view/flags.h"
#include "cli/view/output.h"

#define IN(member) offsetof(struct scontrol, member)

static const struct flag flags[] = {
    {"all", 'a', FLAG_ON, IN(all), NULL, "Show hidden partitions too", "SCONTROL_ALL"},
    {"clusters", 'M', FLAG_TEXT, IN(clusters), "NAME", "This cluster", "SLURM_CLUSTERS"},
    {"cluster", .argument = "NAME"},
    {"details", 'd', FLAG_ON, IN(details), .help = "Show what is held on each node"},
    FLAG_NO_FEDERATION("federation"),
    {"future", 'F', FLAG_IMPLIED, .help = "Changes nothing: every node is shown"},
    {"hide", 0, FLAG_OFF, IN(all), .help = "Leave out hidden partitions (the default)"},
    {"json", 0, FLAG_ON, IN(json), .help = "With show: print JSON"},
    FLAG_NO_FEDERATION("local"),
    {"oneliner", 'o', FLAG_ON, IN(oneliner), .help = "A line for each record"},
    {"quiet", 'Q', FLAG_ON, IN(quiet), .help = "Leave out remarks"},
    FLAG_NO_FEDERATION("sibling"),
    {"uid", 'u', FLAG_REFUSED, 0, "USER", .help = "run the command as that user"},
    {"verbose", 'v', FLAG_ON, IN(verbose), .help = "Name each command as it runs"},
    FLAG_NO_YAML,
};

static void print_commands(void);

static const struct command_line command_line = {
    "[OPTION...] [COMMAND]",
    "Shows and changes jobs, nodes and partitions. With no command, reads them from standard "
    "input.",
    flags,
    ARRAY_LEN(flags),
    print_commands,
};

static int reconfigure(struct scontrol *scontrol, UNUSED struct words words, struct error *err)
{
    const Reply *reply = scontrol_ask(scontrol, REQUEST__BODY_RECONFIGURE, err);
    if (reply && !scontrol->quiet)
        cli_show_warnings(reply);
    return reply ? 0 : -1;
}

static int version(UNUSED struct scontrol *scontrol, UNUSED struct words words,
                   UNUSED struct error *err)
{
    cli_print_version();
    return 0;
}

static int help(UNUSED struct scontrol *scontrol, UNUSED struct words words,
                UNUSED struct error *err)
{
    flags_print_help(&command_line);
    return 0;
}

static const struct command commands[] = {
    {"show", 3, scontrol_show, 1, ANY_NUMBER, NULL, NULL},
    {"update", 1, scontrol_update, 1, ANY_NUMBER, "JobId=JOBS Key=value...",
     "Also NodeName=, PartitionName= and ReservationName="},
    {"create", 2, scontrol_create, 1, ANY_NUMBER, "reservation Key=value...", "Set nodes aside"},
    {"delete", 3, scontrol_delete, 1, 2, "ReservationName=NAME", "Give them back"},
    {"hold", 4, jobs_hold, 1, ANY_NUMBER, "JOBS", "Keep jobs from starting. Also Name=NAME"},
    {"holdu", 5, jobs_hold_as_user, 1, ANY_NUMBER, NULL, NULL},
    {"uhold", 3, jobs_hold_as_user, 1, ANY_NUMBER, "JOBS", "The same, for their owners to release"},
    {"release", 3, jobs_release, 1, ANY_NUMBER, "JOBS", "Undo a hold"},
    {"requeue", 3, jobs_requeue, 1, ANY_NUMBER, "[Incomplete] JOBS", "Run batch jobs again"},
    {"requeuehold", 8, jobs_requeue_held, 1, ANY_NUMBER, "[Incomplete] JOBS", "The same, but held"},
    {"top", 3, jobs_top, 1, 1, "JOBS", "Put jobs ahead of their owners' others"},
    {"notify", 3, jobs_notify, 2, ANY_NUMBER, "JOB MESSAGE", "Write a line to a job's output"},
    {"completing", 2, jobs_completing, 0, 0, "", "List the jobs that are being stopped"},
    {"wait_job", 2, jobs_wait, 1, 1, "JOB", "Wait until the job has started"},
    {"write", 5, jobs_write, 1, 3, "batch_script JOB [FILE|-]", "Save a job's script"},
    {"drain", 5, nodes_drain, 1, ANY_NUMBER, "NODES Reason=TEXT", "Start no more jobs on nodes"},
    {"resume", 3, scontrol_resume, 1, ANY_NUMBER, "JOBS|NODES",
     "Let suspended jobs go on, or put nodes back in service"},
    {"suspend", 3, jobs_suspend, 1, ANY_NUMBER, "JOBS", "Stop running jobs and their clocks"},
    {"reconfigure", 3, reconfigure, 0, 0, "", "Read the configuration files again"},
    {"ping", 3, controllers_ping, 0, 0, "", "Check that the controllers answer"},
    {"takeover", 8, controllers_take_over, 0, 1, "[INDEX]",
     "Have a standby lead; 0 is the primary"},
    {"version", 4, version, 0, 0, "", "Print the version"},
    {"help", 2, help, 0, 0, "", "Print this text"},
};

/* Commands that set an option for those that follow. */
static const struct mode {
    const char *name;
    size_t shortest, offset;
    bool value;
} modes[] = {
    {"all", 3, IN(all), true},         {"hide", 2, IN(all), false},
    {"details", 1, IN(details), true}, {"oneliner", 1, IN(oneliner), true},
    {"quiet", 4, IN(quiet), true},     {"verbose", 4, IN(verbose), true},
    {"quit", 1, IN(finished), true},   {"exit", 1, IN(finished), true},
};

static const char *const unsupported[] = {
    "abort",    "cancel_reboot", "cluster",  "errnumstr", "fsdampeningfactor",
    "getaddrs", "listpids",      "pidinfo",  "reboot",    "schedloglevel",
    "setdebug", "setdebugflags", "shutdown", "token",
};

static void print_commands(void)
{
    puts("\nCommands, which may be abbreviated:");
    show_print_help();
    command_print_help(commands, ARRAY_LEN(commands), "");
    puts("On standard input also: all, hide, details, oneliner, quiet, verbose and quit.");
}

static int dispatch(struct scontrol *scontrol, struct words words, struct error *err)
{
    const char *name = words.at[0];
    const struct command *command = command_find(commands, ARRAY_LEN(commands), name);
    if (command && scontrol->json && command->run != scontrol_show)
        return fail(err, ERR_UNSUPPORTED, "--json goes only with show");
    if (command)
        return command_run(scontrol, command, (struct words){words.at + 1, words.count - 1}, err);
    for (size_t i = 0; i < ARRAY_LEN(modes); i++) {
        if (!word_abbreviates(name, modes[i].name, modes[i].shortest))
            continue;
        *(bool *)((char *)scontrol + modes[i].offset) = modes[i].value;
        return words.count > 1 ? complain("too many arguments for keyword:%s", name) : 0;
    }
    for (size_t i = 0; i < ARRAY_LEN(unsupported); i++)
        if (word_abbreviates(name, unsupported[i], 3))
            return fail(err, ERR_UNSUPPORTED, "the command '%s' is not supported", unsupported[i]);
    return complain("invalid keyword: %s", name);
}

static bool execute(struct scontrol *scontrol, struct words words)
{
    struct error err;
    if (scontrol->verbose)
        cli_notice("%s", words_join(&scontrol->arena, words, " "));
    int result = dispatch(scontrol, words, &err);
    if (result < 0)
        cli_error("%s", err.message);
    fflush(stdout);
    return result == 0;
}

static bool execute_input(struct scontrol *scontrol)
{
    bool all_worked = true, prompts = isatty(STDIN_FILENO);
    char *line = NULL;
    size_t capacity = 0;
    string_vec words = {0};
    while (!scontrol->finished) {
        if (prompts)
            fputs("scontrol: ", stderr);
        if (getline(&line, &capacity, stdin) < 0)
            break;
        words.count = 0;
        struct error err;
        if (words_split_line(line, &scontrol->arena, &words, &err) < 0) {
            cli_error("%s", err.message);
            all_worked = false;
        } else if (words.count) {
            all_worked &= execute(scontrol, (struct words){words.at, words.count});
        }
        arena_reset(&scontrol->arena);
    }
    vec_free(&words);
    free(line);
    return all_worked;
}

int scontrol_main(int argc, char **argv)
{
    struct scontrol scontrol = {.display = display_from_environment()};
    struct arena options = {0};
    string_vec words = {0};
    client_init(&scontrol.client);
    scontrol.client.provisional = cli_show_notices;
    enum flags_outcome outcome = flags_read(&command_line, argc, argv, &scontrol, &options, &words);
    bool worked = outcome == FLAGS_ANSWERED;
    if (scontrol.clusters)
        scontrol.client.cluster = scontrol.clusters;
    if (outcome == FLAGS_READ)
        worked = words.count ? execute(&scontrol, (struct words){words.at, words.count})
                             : execute_input(&scontrol);
    vec_free(&words);
    client_close(&scontrol.client);
    arena_free(&scontrol.arena);
    arena_free(&options);
    return output_exit_status(!worked, NULL);
}
