/* Pods that have no job yet. A group's become one when they are all there, and hold nothing before
 * that job starts as a whole: which is why two groups cannot deadlock. */
#include "core/pods/state.h"

#include "core/budgets.h"
#include "core/jobs.h"
#include "core/roster/membership.h"
#include "core/submit.h"

char *pool_key_of_group(const char *namespace_name, const char *group, struct arena *arena)
{
    return *group ? arena_printf(arena, "%s/%s", namespace_name, group) : NULL;
}

static void make_due(struct core *core, struct pool *pool)
{
    if (!link_is_listed(&pool->in_due))
        list_append(&core->pods->due_pools, &pool->in_due);
}

void pool_stir(struct core *core, const char *key)
{
    struct pool *pool = map_get_text(&core->pods->pools, key);
    if (pool)
        make_due(core, pool);
}

static void serve(struct core *core, struct pool *pool, bool has_waited);

static void on_review(struct core *core, struct timer *timer)
{
    if (core->pods->session.is_complete)
        serve(core, CONTAINER_OF(timer, struct pool, review), true);
    pools_serve(core);
}

void pool_join(struct core *core, struct pod *pod, const KubePod *report)
{
    if (!pod->pool) {
        const char *key = pool_key_of_group(report->namespace_name, report->group, &core->scratch);
        key = key ? key : pod->uid;
        pod->pool = map_get_text(&core->pods->pools, key);
        if (!pod->pool) {
            pod->pool = NEW(struct pool);
            pod->pool->key = xstrdup(key);
            pod->pool->review.fire = on_review;
            map_put_text(&core->pods->pools, pod->pool->key, pod->pool);
        }
        list_append(&pod->pool->pods, &pod->in_pool);
        pod->pool->count++;
    }
    make_due(core, pod->pool);
}

void pool_leave(struct core *core, struct pod *pod)
{
    struct pool *pool = pod->pool;
    if (!pool)
        return;
    pod->pool = NULL;
    link_remove(&pod->in_pool);
    if (--pool->count) {
        make_due(core, pool);
        return;
    }
    map_remove(&core->pods->pools, pool->key, strlen(pool->key));
    timer_set(core, &pool->review, FOREVER);
    link_remove(&pool->in_due);
    free(pool->key);
    free(pool);
}

/* ---- Submitting ---- */

static const struct namespace_row *row_of(const struct core *core, const char *name,
                                          struct error *err)
{
    const struct namespace_row *row = map_get_text(&core->cluster->mirror->rows, name);
    if (!row)
        error_set(err, ERR_DENIED,
                  "its namespace has no account: an administrator must add a row such as "
                  "NamespaceName=%s Account=%s to slurm.conf",
                  name, name);
    return row;
}

/* A job that no node could hold is taken all the same, since nodes come and go. */
static int submit(struct core *core, const char *namespace_name, const report_vec *reports,
                  struct error *err)
{
    static const Payload no_payload = PAYLOAD__INIT;
    const struct session *session = &core->pods->session;
    const struct partition *partition = core->cluster->mirror->partition;
    const struct namespace_row *row = row_of(core, namespace_name, err);
    JobSpec *spec = row ? spec_of_pods(core, reports, err) : NULL;
    if (!spec || submit_check_sizes(core, spec, &no_payload, err) < 0)
        return -1;
    if (partition->state == PARTITION_DRAIN || partition->state == PARTITION_INACTIVE)
        return fail(err, ERR_STATE, "partition %s is %s", partition->name,
                    partition_state_name(partition->state));
    const char *user = arena_printf(&core->scratch, POD_USER_PREFIX "%s", row->name);
    spec->account = row->account;
    spec->qos = row->qos;
    if (membership_grant(core, user, spec, partition, err) < 0)
        return -1;
    const struct owner *owner = owner_intern(core, session->uid, session->gid, user, spec->account);
    if (budgets_admit(core, owner, spec, 1, NULL, err) < 0)
        return -1;
    struct entry *entry = submit_own(core, owner, spec, err);
    if (entry)
        troupe_create(core, entry, spec);
    return entry ? 0 : -1;
}

static void note_all(struct core *core, const struct pool *pool, const char *text)
{
    list_each (pod, &pool->pods, struct pod, in_pool)
        order_note(core, pod, text);
}

static void fill_places(struct core *core, struct pool *pool)
{
    VEC(struct pod *) pods = {0};
    list_each (pod, &pool->pods, struct pod, in_pool)
        vec_push(&pods, pod);
    vec_each (pod, &pods)
        group_offer_place(core, *pod);
    vec_free(&pods);
}

static void wait_for_more(struct core *core, struct pool *pool, const KubePod *first,
                          bool has_waited)
{
    const struct troupe *troupe = group_latest(core, pool->key);
    const char *others =
        troupe ? arena_printf(&core->scratch, ", beside those of job %u", troupe->entry->job.id)
               : "";
    if (has_waited)
        note_all(core, pool,
                 arena_printf(&core->scratch,
                              "The %u pods of group %s start together, and only %zu %s%s",
                              first->group_size, first->group, pool->count,
                              pool->count == 1 ? "waits" : "wait", others));
    seconds due = core->now + (has_waited ? RETRY_PERIOD : FIRST_NOTE_DELAY);
    timer_set(core, &pool->review,
              heap_holds(&pool->review.node) ? MIN(due, pool->review.due) : due);
}

/* The pool may be gone afterwards. If a job was made of some of it, the rest is due again. */
static void serve(struct core *core, struct pool *pool, bool has_waited)
{
    if (group_latest(core, pool->key)) {
        const char *key = arena_strdup(&core->scratch, pool->key);
        fill_places(core, pool);
        if (!(pool = map_get_text(&core->pods->pools, key)))
            return;
    }
    link_remove(&pool->in_due);
    const KubePod *first = pod_unpack(core, LIST_FIRST_ITEM(&pool->pods, struct pod, in_pool));
    size_t size = *first->group ? MAX(first->group_size, 1U) : 1;
    /* After a moment, so that a whole group which comes pod by pod is not taken for a few more. */
    if (pool->count < size && has_waited)
        size = group_shortfall(core, pool->key, first);
    if (pool->count < size) {
        wait_for_more(core, pool, first, has_waited);
        return;
    }
    report_vec reports = {0};
    list_each (pod, &pool->pods, struct pod, in_pool) {
        if (reports.count == size)
            break;
        vec_push(&reports, pod_unpack(core, pod));
    }
    struct error err;
    if (submit(core, first->namespace_name, &reports, &err) < 0) {
        note_all(core, pool,
                 arena_printf(&core->scratch, "Berth cannot queue it: %s", err.message));
        timer_set(core, &pool->review, core->now + RETRY_PERIOD);
    }
    vec_free(&reports);
}

void pools_serve(struct core *core)
{
    struct pods *pods = core->pods;
    if (!pods->session.is_complete || pods->namespaces_are_outdated)
        return;
    for (struct pool *pool; (pool = LIST_FIRST_ITEM(&pods->due_pools, struct pool, in_due));) {
        serve(core, pool, false);
        arena_reset(&core->scratch);
    }
}
