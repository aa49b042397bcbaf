#include "cli/own_command.h"

#include "cli/view/output.h"

int own_command_run(const struct command_line *line, int argc, char **argv,
                    struct own_command *command, own_command_body *body)
{
    struct error err;
    client_init(&command->client);
    enum flags_outcome outcome =
        flags_read(line, argc, argv, command, &command->arena, &command->words);
    if (command->clusters)
        command->client.cluster = command->clusters;
    int result = outcome == FLAGS_READ ? body(command, &err) : outcome == FLAGS_WRONG;
    client_close(&command->client);
    vec_free(&command->words);
    arena_free(&command->arena);
    return output_exit_status(result, &err);
}
