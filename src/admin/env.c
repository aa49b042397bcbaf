/* `berth env`: the variables that point commands at a cluster on this host. */
#include <stdio.h>

#include "admin/home.h"
#include "wire/endpoints.h"

int env_main(int argc, char **argv, struct error *err)
{
    const char *dir = NULL;
    const struct command_option options[] = {
        {"dir", "D", &dir, "the cluster's directory (~/.local/state/berth)"},
        {0},
    };
    options_parse(argc, argv,
                  "eval \"$(berth env [--dir D])\"\n\n"
                  "Prints the variables that point sbatch and the other commands at a cluster.",
                  options, NULL);

    struct home home = home_find(dir);
    if (home_recall(&home, err) < 0)
        return -1;
    printf("export " RUN_DIR_VARIABLE "=%s\n", shell_quote(path_join(home.path, "run")));
    if (home.conf)
        printf("export SLURM_CONF=%s\n", shell_quote(home.conf));
    else
        say("warning", "there is no cluster in %s yet: `%s` starts one", home.path,
            home_command(&home, "up"));
    printf("export PATH=%s:\"$PATH\"\n", shell_quote(program_directory()));
    return 0;
}
