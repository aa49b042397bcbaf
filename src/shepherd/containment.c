#include "shepherd/containment.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/processes.h"
#include "base/text.h"

enum {
    BLOCK_BYTES = 512 /* the unit of rusage */
};

int containment_open(struct error *err)
{
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
        return fail_errno(err, "cannot become a subreaper");
    return 0;
}

/* How many of the host's threads one of the node's CPUs stands for: more than one if the site
 * counts cores. 0 if the node is declared with CPUs that the host lacks. */
static size_t threads_per_cpu(const Charge *charge)
{
    const NodeInfo *node = charge->node;
    bool counts_cores = node->cpus == node->sockets * node->cores_per_socket;
    size_t threads = counts_cores ? MAX(node->threads_per_core, 1U) : 1;
    if (node->cpus * threads <= charge->n_host_cpus)
        return threads;
    return node->cpus <= charge->n_host_cpus;
}

int containment_enter(const struct step *step, struct error *err)
{
    const Charge *charge = step->charge;
    const char *cpu_bind = step->process->cpu_bind;
    bool whole_job = text_list_has(cpu_bind, "none") || text_list_has(cpu_bind, "no");
    const char *cpu_ids = (whole_job ? step->launch->job_grant : step->grant)->cpu_ids;
    size_t threads = threads_per_cpu(charge);
    if (!threads || !*cpu_ids)
        return 0;

    struct bitset ids = {0}, mask = {0};
    bitset_parse(&ids, cpu_ids, charge->node->cpus);
    bitset_each (id, &ids)
        for (size_t i = 0; i < threads; i++)
            bitset_add(&mask, charge->host_cpus[id * threads + i]);

    size_t size = CPU_ALLOC_SIZE(64 * mask.word_count);
    cpu_set_t *set = xcalloc(1, size);
    bitset_each (cpu, &mask)
        CPU_SET_S(cpu, size, set);
    int result = 0;
    if (size && sched_setaffinity(0, size, set) < 0)
        result = fail_errno(err, "cannot bind to CPUs %s", cpu_ids);
    free(set);
    bitset_free(&mask);
    bitset_free(&ids);
    return result;
}

void containment_signal(int signal)
{
    processes_signal_descendants(signal);
}

static uint64_t microseconds(struct timeval time)
{
    return (uint64_t)time.tv_sec * 1000000 + (uint64_t)time.tv_usec;
}

void containment_usage(Usage *usage)
{
    struct rusage used;
    if (getrusage(RUSAGE_CHILDREN, &used) < 0)
        return;
    usage->user_cpu_us = microseconds(used.ru_utime);
    usage->system_cpu_us = microseconds(used.ru_stime);
    usage->max_rss_kib = (uint64_t)used.ru_maxrss;
    usage->read_bytes = (uint64_t)used.ru_inblock * BLOCK_BYTES;
    usage->written_bytes = (uint64_t)used.ru_oublock * BLOCK_BYTES;
}
