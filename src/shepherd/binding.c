#include "shepherd/binding.h"

#include <errno.h>
#include <linux/mempolicy.h>
#include <sched.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shepherd/seating.h"

/* srun knows these four by their agreement, and does not take them for the user's wish. */
static void describe(struct environment *env, const char *name, const struct bind_rule *rule,
                     const char *type, const char *list)
{
    const char *verbosity = rule->verbose ? "verbose" : "quiet";
    struct arena *arena = env->arena;
    environment_add(env, arena_printf(arena, "%s=%s,%s%s%s", name, verbosity,
                                      rule->prefer ? "prefer," : "", type, list));
    environment_add(env, arena_printf(arena, "%s_VERBOSE=%s", name, verbosity));
    environment_add(env, arena_printf(arena, "%s_TYPE=%s", name, type));
    environment_add(env, arena_printf(arena, "%s_LIST=%s", name, list));
}

static void describe_as_typed(struct environment *env, const char *name,
                              const struct bind_rule *rule)
{
    if (rule->kind != BIND_DEFAULT)
        describe(env, name, rule, rule->word,
                 arena_strndup(env->arena, rule->list, rule->list_length));
}

void binding_describe(struct environment *env, const struct step *step)
{
    const struct seating *seating = step->seating;
    if (!seating)
        return;
    const struct bind_rule *cpus = &seating->cpu_rule;
    if (seating->cpus && !cpus->list_length && cpus->kind != BIND_RANK) {
        struct buf masks = {0};
        for (uint32_t i = 0; i < seating->task_count; i++) {
            buf_separate(&masks, ",");
            bind_mask_format(&seating->cpus[i], &masks);
        }
        describe(env, "SLURM_CPU_BIND", cpus, "mask_cpu:", arena_take(env->arena, &masks));
    } else {
        describe_as_typed(env, "SLURM_CPU_BIND", cpus);
    }
    describe_as_typed(env, "SLURM_MEM_BIND", &seating->memory_rule);
    environment_set(env, "SLURM_MEM_BIND_PREFER", seating->memory_rule.prefer ? "prefer" : "");
}

static const char *label_of(const struct bind_rule *rule)
{
    static const char *const labels[][2] = {
        [BIND_RANK] = {"=RANK", "=LDRANK"}, [BIND_MAP] = {"=MAP ", "=LDMAP "},
        [BIND_MASK] = {"=MASK", "=LDMASK"}, [BIND_THREADS] = {"-threads=MASK"},
        [BIND_CORES] = {"-cores=MASK"},     [BIND_SOCKETS] = {"-sockets=MASK"},
        [BIND_DOMAINS] = {"-ldoms=MASK"},   [BIND_LOCAL] = {"=LOC "},
        [BIND_DEFAULT] = {"=MASK"},
    };
    return labels[rule->kind][rule->by_domain];
}

/* `set` is NULL for a task that is not bound, which may use all of the step's. */
static void report(const struct step *step, uint32_t task, enum bind_subject subject,
                   const struct bitset *set)
{
    const struct seating *seating = step->seating;
    const struct bind_rule *rule =
        subject == BIND_CPUS ? &seating->cpu_rule : &seating->memory_rule;
    if (!rule->verbose)
        return;
    struct bitset all = {0};
    vec_each (seat, &seating->seats)
        if (seat->is_granted)
            bitset_add(&all, subject == BIND_CPUS ? seat->number : seat->domain);
    struct buf mask = {0};
    bind_mask_format(set ? set : &all, &mask);
    dprintf(STDERR_FILENO, "%s-bind%s - %s, task %2u %2u [%d]: mask %s%s\n",
            subject == BIND_CPUS ? "cpu" : "mem", set ? label_of(rule) : "=NONE",
            step->charge->node->record->name, step->ranks[task], task, (int)getpid(),
            buf_text(&mask), set && seating->is_real ? " set" : "");
    buf_free(&mask);
    bitset_free(&all);
}

int binding_set_cpus(const struct bitset *cpus)
{
    size_t size = CPU_ALLOC_SIZE(64 * cpus->word_count);
    cpu_set_t *set = xcalloc(1, size);
    bitset_each (cpu, cpus)
        CPU_SET_S(cpu, size, set);
    int result = sched_setaffinity(0, size, set);
    free(set);
    return result;
}

/* A kernel without NUMA has one domain, and so nothing to do. */
static int bind_memory(const struct bitset *domains, bool prefer)
{
    long result = syscall(SYS_set_mempolicy, prefer ? MPOL_PREFERRED : MPOL_BIND, domains->words,
                          64 * domains->word_count + 1);
    return result < 0 && errno != ENOSYS ? -1 : 0;
}

int binding_apply(const struct step *step, uint32_t task, struct error *err)
{
    const struct seating *seating = step->seating;
    if (!seating)
        return 0;
    uint32_t peer = task - step->first_peer;
    const struct bitset *cpus = seating->cpus ? &seating->cpus[peer] : NULL;
    const struct bitset *domains = seating->domains ? &seating->domains[peer] : NULL;
    if (seating->is_real && cpus && binding_set_cpus(cpus) < 0)
        return fail_errno(err, "cannot bind task %u to its CPUs", step->ranks[task]);
    if (seating->is_real && domains && bind_memory(domains, seating->memory_rule.prefer) < 0)
        return fail_errno(err, "--mem-bind=%s gives task %u no NUMA domain that it may use",
                          step->process->mem_bind, step->ranks[task]);
    report(step, task, BIND_CPUS, cpus);
    report(step, task, BIND_MEMORY, domains);
    return 0;
}
