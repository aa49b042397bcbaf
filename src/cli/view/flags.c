#include "cli/view/flags.h"

#include "cli/cli.h"
#include "cli/view/output.h"

enum flags_outcome flags_read(const struct command_line *line, int argc, char **argv, void *values,
                              struct arena *arena, string_vec *operands)
{
    struct speaker speaker = {cli_name, cli_version(), line};
    return flags_parse(&speaker, argc, argv, values, arena, operands);
}

void flags_print_help(const struct command_line *line)
{
    struct speaker speaker = {cli_name, cli_version(), line};
    flags_describe(&speaker);
}

int flags_run(const struct command_line *line, int argc, char **argv, void *values,
              const char *const *cluster, command_body *body)
{
    struct arena arena = {0};
    struct client client;
    struct error err;
    client_init(&client);
    enum flags_outcome outcome = flags_read(line, argc, argv, values, &arena, NULL);
    client.cluster = *cluster ? *cluster : "";
    int result =
        outcome == FLAGS_READ ? body(values, &client, &arena, &err) : outcome == FLAGS_WRONG;
    client_close(&client);
    arena_free(&arena);
    return output_exit_status(result, &err);
}
