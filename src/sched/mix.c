#include "sched/mix.h"

#include "sched/fit.h"

static void digest(struct mix *mix)
{
    mix->cpu_milli_per_gpu = mix->cpu_milli / mix->gpu_milli;
    mix->memory_per_gpu = mix->memory_mib / mix->gpu_milli;
    mix->edition++;
}

void mix_learn(struct mix *mix, const struct shape *shape, const struct fleet *fleet UNUSED)
{
    if (!shape->need[GIST_GPU])
        return;
    mix->gpu_milli += shape->need[GIST_GPU];
    mix->cpu_milli += shape->need[GIST_CPU];
    mix->memory_mib += shape->need[GIST_MEMORY];
    if (++mix->jobs >= mix->next_digest) {
        mix->next_digest = 2 * mix->jobs;
        digest(mix);
    }
}
