#include "trial.h"

TEST(no_fault_starts_a_step_twice_or_loses_a_job)
{
    run_trials(&(struct theme){.seeds = 40, .turns = 150});
}
