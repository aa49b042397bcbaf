#include "shepherd/containment.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/processes.h"
#include "base/text.h"
#include "cgroup/step.h"
#include "cgroup/tree.h"
#include "shepherd/binding.h"
#include "shepherd/confines.h"

/* A process is the shepherd of one step. */
static struct {
    const CgroupTree *tree; /* NULL until the step is confined */
    const StepKey *key;
    struct cgroup_limits limits;
    struct cgroup_doors doors;
} own = {.doors.unified = -1};

int containment_open(struct error *err)
{
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
        return fail_errno(err, "cannot become a subreaper");
    return 0;
}

int containment_confine(const struct step *step, struct arena *arena, struct error *err)
{
    const Premises *premises = step->charge->premises;
    if (!premises || !step->charge->containment || !cgroup_tree_powers(premises->cgroups))
        return 0;
    own.tree = premises->cgroups;
    own.key = step->launch->key;
    own.limits = confines_of_step(step, arena);
    return cgroup_step_make(own.tree, own.key, &own.limits, &own.doors, err);
}

/* Whatever is still in the way, the agent removes with the job's cgroups. */
void containment_close(void)
{
    cgroup_doors_close(&own.doors);
    cgroup_step_remove(own.tree, own.key);
}

pid_t containment_fork(void)
{
    return cgroup_fork(&own.doors);
}

/* A site may shield its agent from the kernel's killer. A task that inherited that would hang at
 * its limit, where it should die. */
static void drop_oom_shield(void)
{
    char sign;
    int fd = open("/proc/self/oom_score_adj", O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return;
    if (read(fd, &sign, 1) == 1 && sign == '-')
        write_all(fd, "0", 1);
    close(fd);
}

static int bind_to_cpus(const struct step *step, struct error *err)
{
    const char *cpu_bind = step->process->cpu_bind;
    bool whole_job = text_list_has(cpu_bind, "none") || text_list_has(cpu_bind, "no");
    const char *cpu_ids = (whole_job ? step->launch->job_grant : step->grant)->cpu_ids;
    struct bitset mask = {0};
    confines_add_cpus(step->charge, cpu_ids, &mask);
    int result = 0;
    if (mask.word_count && binding_set_cpus(&mask) < 0)
        result = fail_errno(err, "cannot bind to CPUs %s", cpu_ids);
    bitset_free(&mask);
    return result;
}

int containment_enter(const struct step *step, struct error *err)
{
    drop_oom_shield();
    int result = cgroup_enter(&own.doors, err);
    cgroup_doors_close(&own.doors);
    return result < 0 ? -1 : bind_to_cpus(step, err);
}

bool containment_hides_devices(void)
{
    return own.limits.denied.count && cgroup_tree_powers(own.tree) & CGROUP_DEVICES;
}

/* The descendants include any that are outside the cgroups, or not yet inside. */
void containment_signal(int signal)
{
    if (signal == SIGKILL)
        cgroup_step_kill(own.tree, own.key);
    processes_signal_descendants(signal);
}

void containment_freeze(bool frozen)
{
    if (cgroup_step_freeze(own.tree, own.key, frozen))
        return;
    /* The second round stops what was being forked during the first. */
    processes_signal_descendants(frozen ? SIGSTOP : SIGCONT);
    if (frozen)
        processes_signal_descendants(SIGSTOP);
}

uint64_t containment_oom_kills(void)
{
    return cgroup_step_oom_kills(own.tree, own.key);
}

uint64_t containment_memory_mib(void)
{
    uint64_t step_bytes = own.limits.step_memory.ram_bytes;
    return (step_bytes ? step_bytes : own.limits.job_memory.ram_bytes) >> 20;
}
