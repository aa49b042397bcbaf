#!/bin/bash
# Gathers the sweep's logs. Submit it with --dependency=afterok:SWEEP_ID.
#SBATCH --job-name=report
#SBATCH --partition=cpu
#SBATCH --cpus-per-task=4
#SBATCH --time=1
#SBATCH --output=%x-%j.out

cat sweep-*.out
