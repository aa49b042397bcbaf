/* What the commands of the `berth` program share. */
#pragma once

#include "base/error.h"
#include "client/client.h"

/* Each takes the arguments as main() does, and returns the exit status. */
int backup_main(int argc, char **argv);
int drill_main(int argc, char **argv);
int events_main(int argc, char **argv);
int token_main(int argc, char **argv);
int metric_main(int argc, char **argv);
int labels_main(int argc, char **argv);
int report_main(int argc, char **argv);
int sacct_main(int argc, char **argv);
int sstat_main(int argc, char **argv);
int seff_main(int argc, char **argv);
int sacctmgr_main(int argc, char **argv);
int salloc_main(int argc, char **argv);
int sattach_main(int argc, char **argv);
int sbatch_main(int argc, char **argv);
int sbcast_main(int argc, char **argv);
int scancel_main(int argc, char **argv);
int scontrol_main(int argc, char **argv);
int sdiag_main(int argc, char **argv);
int sinfo_main(int argc, char **argv);
int sprio_main(int argc, char **argv);
int squeue_main(int argc, char **argv);
int sreport_main(int argc, char **argv);
int srun_main(int argc, char **argv);
int sshare_main(int argc, char **argv);
int strigger_main(int argc, char **argv);
int why_main(int argc, char **argv);

/* The command that is running, for messages. */
extern const char *cli_name;

/* One line on standard error, "sbatch: error: ...", with control characters escaped. */
PRINTF(1, 2) void cli_error(const char *format, ...);
PRINTF(1, 2) void cli_warning(const char *format, ...);
PRINTF(1, 2) void cli_notice(const char *format, ...);
/* Whether a line that is written there needs a carriage return too. */
bool cli_is_raw_terminal(int fd);
void cli_show_warnings(const Reply *reply);
void cli_show_notices(const Reply *reply);

/* The answer to --version: for Slurm's commands, in the form that tools parse. */
const char *cli_version(void);
void cli_print_version(void);

/* A user's name or number. */
int cli_parse_user(const char *text, uint32_t *uid, struct error *err);
