/* berth-admin: the commands of `berth` that read configuration, keys or hardware. They are a
 * program of their own so that sbatch need not load their libraries. */
#include <stdio.h>
#include <sys/stat.h>

#include "admin/admin.h"
#include "base/flags.h"
#include "base/text.h"

static const struct {
    const char *name;
    command_main *run;
} commands[] = {
    {"up", up_main},       {"env", env_main}, {"down", down_main},
    {"check", check_main}, {"key", key_main},
};

int main(int argc, char **argv)
{
    umask(022); /* every mode is chosen where the file is made */
    for (size_t i = 0; argc > 1 && i < ARRAY_LEN(commands); i++) {
        if (!text_equal(argv[1], commands[i].name))
            continue;
        struct error err;
        int status = commands[i].run(argc - 1, argv + 1, &err);
        if (status >= 0 && fflush(stdout) != 0)
            status = fail_errno(&err, "cannot write to standard output");
        if (status < 0)
            say("error", "%s", err.message);
        return status < 0 ? 1 : status;
    }
    return flags_turn_away(
        "berth-admin", "berth",
        "Runs the commands of `berth` that read configuration, keys or hardware.", argc, argv);
}
