/* Carrying out a step's seating in one task. `step` is as step_seen_by() gives it. */
#pragma once

#include "base/bitset.h"
#include "shepherd/step.h"
#include "wire/environment.h"

/* SLURM_CPU_BIND, SLURM_MEM_BIND, and those whose names begin so. */
void binding_describe(struct environment *env, const struct step *step);

/* In the task's process, with its standard error in place for a verbose binding. */
int binding_apply(const struct step *step, uint32_t task, struct error *err);
/* Keeps this process to these CPUs, by the kernel's numbers. Returns -1 with errno set. */
int binding_set_cpus(const struct bitset *cpus);
