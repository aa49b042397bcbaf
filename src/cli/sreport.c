/* Berth has no sreport. The name is taken all the same, so that it does not reach a Slurm further
 * down the PATH, and report on another cluster. */
#include "base/text.h"
#include "cli/cli.h"
#include "cli/view/flags.h"

static const struct command_line command_line = {
    .synopsis = "[ARGUMENT...]",
    .purpose =
        "Says that Berth has no sreport, and exits with 1. `berth report usage` sums up use by\n"
        "account, user, partition, QOS and type of GPU, and `sacct` lists the jobs.",
};

int sreport_main(int argc, char **argv)
{
    if (argc == 2 && text_is_among(argv[1], (const char *[]){"--help", "--version", "-V"}, 3))
        return flags_read(&command_line, argc, argv, NULL, NULL, NULL) != FLAGS_ANSWERED;
    cli_error("this version of Berth has no sreport: use `berth report usage`");
    return 1;
}
