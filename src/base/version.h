#pragma once

#define BERTH_VERSION "0.1.0"

/* The Slurm release whose commands Berth follows. Tools read it from `srun --version`. */
#define SLURM_COMPATIBLE_VERSION "22.05.8"
