#pragma once

#define BERTH_VERSION "0.1.0"

/* The Slurm release whose commands Berth follows. Tools read it from `srun --version`. */
#define SLURM_COMPATIBLE_VERSION "22.05.8"

/* What Berth's commands, and Slurm's, answer to --version. */
#define BERTH_VERSION_LINE "berth " BERTH_VERSION
#define SLURM_VERSION_LINE "slurm " SLURM_COMPATIBLE_VERSION " (" BERTH_VERSION_LINE ")"
