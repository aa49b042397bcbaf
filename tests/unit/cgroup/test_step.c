/* A real process in real cgroups, beneath this test's own. Skipped without the rights. */
#include "unit.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cgroup/files.h"
#include "cgroup/step.h"

enum {
    HELD_BYTES = 16 << 20,
    PATIENCE_MS = 60000,
};

static _Noreturn void hold_memory_and_spin(const struct cgroup_doors *doors)
{
    struct error err;
    if (cgroup_enter(doors, &err) < 0)
        _exit(1);
    volatile char *memory = xmalloc(HELD_BYTES);
    alarm(2 * PATIENCE_MS / 1000);
    for (size_t i = 0;; i = (i + 4096) % HELD_BYTES)
        memory[i] = 1;
}

static bool was_throttled(const CgroupTree *tree, const StepKey *key, struct arena *arena)
{
    struct buf text = {0};
    for (size_t i = 0; i < tree->n_roots; i++)
        if (tree->roots[i]->powers & CGROUP_CPU_QUOTA) {
            char *job = job_path(tree->roots[i], key);
            control_read(AT_FDCWD, arena_printf(arena, "%s/cpu.stat", job), &text);
            free(job);
        }
    return control_value(arena_take(arena, &text), "nr_throttled") > 0;
}

TEST(a_fraction_of_a_cpu_is_a_quota_and_use_is_counted)
{
    const unsigned needed = CGROUP_FREEZE | CGROUP_CPU_TIME | CGROUP_MEMORY | CGROUP_CPU_QUOTA;
    struct arena arena = {0};
    struct warnings obstacles = {0};
    cgroup_step_aside();
    CgroupTree *tree =
        cgroup_tree_plan(arena_printf(&arena, "berth-test-%d", getpid()), NULL,
                         &(Containment){.cgroups = true, .cores = true}, &arena, &obstacles);
    cgroup_tree_make(tree, &obstacles);
    warnings_free(&obstacles);
    if (needed & ~cgroup_tree_powers(tree)) {
        cgroup_tree_remove(tree);
        arena_free(&arena);
        print_message("this process may not make the cgroups\n");
        skip();
    }

    const StepKey key = {.job = 7};
    const struct cgroup_limits limits = {.cpu_milli = 50, .limits_cpu_time = true};
    struct cgroup_doors doors;
    struct error err;
    assert_int_equal(cgroup_step_make(tree, &key, &limits, &doors, &err), 0);
    pid_t child = cgroup_fork(&doors);
    if (child == 0)
        hold_memory_and_spin(&doors);
    cgroup_doors_close(&doors);

    bool is_seen = false;
    for (int64_t deadline = clock_steady_ms() + PATIENCE_MS;
         !is_seen && clock_steady_ms() < deadline; poll(NULL, 0, 20)) {
        struct cgroup_totals totals = cgroup_read_totals(tree, &key);
        is_seen = totals.resident_bytes >= HELD_BYTES / 2 &&
                  totals.user_cpu_us + totals.system_cpu_us && was_throttled(tree, &key, &arena);
    }
    pid_vec pids = {0};
    cgroup_list_processes(tree, &key, &pids);

    /* Removal kills what is in its way, even if that is frozen. */
    bool was_frozen = cgroup_step_freeze(tree, &key, true);
    int status;
    cgroup_job_remove(tree, key.job, key.attempt);
    waitpid(child, &status, 0);
    bool is_gone = cgroup_job_remove(tree, key.job, key.attempt);
    cgroup_tree_remove(tree);

    assert_true(is_seen && was_frozen && is_gone);
    assert_true(pids.count == 1 && pids.at[0] == child);
    assert_int_equal(WTERMSIG(status), SIGKILL);
    for (size_t i = 0; i < tree->n_roots; i++)
        assert_int_equal(access(tree->roots[i]->path, F_OK), -1);
    vec_free(&pids);
    arena_free(&arena);
}
