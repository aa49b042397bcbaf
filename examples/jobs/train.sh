#!/bin/bash
# One training run over two nodes, which takes all of its eight GPUs or none.
#SBATCH --job-name=train
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --gres=gpu:h100:4
#SBATCH --time=5
#SBATCH --output=%x-%j.out

echo "training on $SLURM_JOB_NODELIST"
# shellcheck disable=SC2016 # each rank expands its own variables
srun --label bash -c '
	echo "rank $SLURM_PROCID of $SLURM_NTASKS on $SLURMD_NODENAME sees GPUs $CUDA_VISIBLE_DEVICES"
	sleep 3'
