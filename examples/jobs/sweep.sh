#!/bin/bash
# A sweep of six learning rates, one GPU each. There are four such GPUs, so two tasks wait.
#SBATCH --job-name=sweep
#SBATCH --array=0-5
#SBATCH --gres=gpu:a100:1
#SBATCH --time=2
#SBATCH --output=%x-%A_%a.out

rates=(0.1 0.03 0.01 0.003 0.001 0.0003)
sleep 2
echo "rate ${rates[SLURM_ARRAY_TASK_ID]} ran on GPU $CUDA_VISIBLE_DEVICES of $SLURMD_NODENAME"
