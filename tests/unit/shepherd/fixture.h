/* A charge to adjust and then open: job 7 has four CPUs and GPUs 2 to 5 of node n2, the second of
 * its two nodes, and runs two tasks on each. GPUs 0 to 3 are near cores 0 and 1. */
#pragma once

#include "shepherd/step.h"

struct fixture {
    struct arena arena;
    Charge *charge;
    Launch *launch;
    JobSpec *spec;
    struct step step;
};

void fixture_script(struct fixture *fixture);
void fixture_step(struct fixture *fixture);
void fixture_ask_gpus(struct fixture *fixture, Part *part, DeviceAsk__Per per, uint64_t count);
const struct step *fixture_open(struct fixture *fixture);
void fixture_close(struct fixture *fixture);
