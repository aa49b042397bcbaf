/* Constraints, dependencies, sets of tasks and names of jobs. What is stored as text must read back
 * as it was written. */
#include "base/text.h"
#include "model/dependency.h"
#include "model/node_weights.h"
#include "model/task_set.h"
#include "sched/constraint.h"
#include "site.h"
#include "wire/job_ref.h"

/* Each reads the text and writes it out again, or returns false. */
typedef bool rewriter(const char *text, struct buf *out, struct arena *arena);

static bool rewrite_dependency(const char *text, struct buf *out, UNUSED struct arena *arena)
{
    struct dependency dependency = {0};
    bool is_good = dependency_parse(&dependency, text, &(struct error){0}) == 0;
    if (is_good)
        dependency_format(&dependency, out);
    dependency_free(&dependency);
    return is_good;
}

static bool rewrite_tasks(const char *text, struct buf *out, UNUSED struct arena *arena)
{
    struct task_set set = {0};
    uint32_t throttle;
    bool is_good = task_set_parse(&set, text, 10000, &throttle, &(struct error){0}) == 0;
    if (is_good)
        task_set_format(&set, out);
    task_set_free(&set);
    return is_good;
}

static bool rewrite_jobs(const char *text, struct buf *out, struct arena *arena)
{
    JobFilter filter = JOB_FILTER__INIT;
    if (job_refs_parse(&filter, text, arena, &(struct error){0}) < 0)
        return false;
    for (size_t i = 0; i < filter.n_refs; i++) {
        buf_separate(out, ",");
        job_ref_format(filter.refs[i], out);
    }
    return filter.n_refs;
}

static void check_stable(rewriter *rewrite, const char *text, struct arena *arena)
{
    struct buf first = {0}, second = {0};
    if (rewrite(text, &first, arena)) {
        REQUIRE(rewrite(buf_text(&first), &second, arena));
        REQUIRE(text_equal(buf_text(&first), buf_text(&second)));
    }
    buf_free(&first);
    buf_free(&second);
}

void fuzz(char *text, UNUSED size_t length, struct arena *arena)
{
    static struct cluster *cluster;
    if (!cluster)
        cluster = site_cluster(arena);
    struct constraint constraint = {0};
    struct error err;
    constraint_resolve(&constraint, cluster, text, &err);
    constraint_free(&constraint);
    node_weights_check(cluster, text, &err);

    check_stable(rewrite_dependency, text, arena);
    check_stable(rewrite_tasks, text, arena);
    check_stable(rewrite_jobs, text, arena);
}
