/* Parses a command line as a shell would give it: "NAME=value ... --flag ...", split at blanks. The
 * results last until the next call. */
#pragma once

#include "base/text.h"
#include "options/options.h"
#include "unit.h"

extern struct options parsed;

#define NOW 1800000000

/* These fail the test if the parse fails. `directives` follow a #! line. */
JobSpec *sbatch(const char *line, const char *directives);
StepSpec *srun(const char *line);

/* These fail the test if it succeeds, and return the message. `script` is whole. */
const char *sbatch_refusal(const char *line, const char *script);
const char *srun_refusal(const char *line);

/* One on each line. */
const char *warnings(void);
/* As "gpu:a100:2/node fpga:1/task". */
const char *devices(const Part *part);
/* As "A=1 B=2". */
const char *exported(const Process *process);
