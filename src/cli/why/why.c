/* `berth why`: its command line, and its question to the controller. */
#include "cli/why/why.h"

#include "cli/cli.h"
#include "cli/own_command.h"
#include "view/json.h"
#include "wire/job_ref.h"

static const struct flag flags[] = {OWN_COMMAND_FLAGS};

static const struct command_line command_line = {
    "JOB [OPTION...]",
    "Say what holds a job back and what would help, why it runs where it does, or how it ended.",
    flags, ARRAY_LEN(flags), NULL};

static JobRef *read_job(const string_vec *words, struct arena *arena, struct error *err)
{
    JobFilter filter = JOB_FILTER__INIT;
    if (words->count == 1 && job_refs_parse(&filter, words->at[0], arena, err) < 0)
        return NULL;
    if (filter.n_refs == 1 && !filter.refs[0]->has_step)
        return filter.refs[0];
    error_set(err, ERR_INVALID, "name one job, such as 7, 7_3 or 7+1: `squeue --me` lists yours");
    return NULL;
}

static int run(struct own_command *command, struct error *err)
{
    struct answer answer = {.display = display_from_environment()};
    JobRef *ref = read_job(&command->words, &command->arena, err);
    int result = ref ? answer_find(&answer, &command->client, ref, err) : -1;
    if (result == 0 && command->json)
        json_print(answer_to_json(&answer));
    else if (result == 0)
        why_print_text(&answer);
    arena_free(&answer.arena);
    return result;
}

int why_main(int argc, char **argv)
{
    cli_name = "berth why";
    return own_command_run(&command_line, argc, argv, &(struct own_command){0}, run);
}
