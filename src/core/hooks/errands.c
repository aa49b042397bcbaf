/* Getting each hook run once. An errand is bound to one agent before it is sent, and is sent there
 * again after each Hello: that agent's ledger knows whether it has started. */
#include "core/hooks/state.h"

#include <assert.h>

#include "core/nodes.h"
#include "core/orders.h"
#include "core/outbox.h"

enum {
    MOST_AT_ONCE = 32, /* of those that queue, on one agent */
    MOST_ERRANDS = 100000,
    MOST_RERUNS = 2,
};

/* An agent, whether or not its host is a node. */
struct post {
    peer_id link;
    struct list errands;
    uint32_t load; /* its errands that had to queue */
    struct timer absence;
    char name[];
};

struct errand {
    uint32_t id, reruns;
    Errand__Kind kind;
    job_id job;
    struct post *post; /* NULL while it is in a queue */
    bool is_sent;      /* on the post's present link */
    struct link link;
    size_t length;
    uint8_t packed[]; /* the Hook */
};

static bool is_for_node(Errand__Kind kind)
{
    return kind == ERRAND__KIND__PROLOG || kind == ERRAND__KIND__EPILOG ||
           kind == ERRAND__KIND__HEALTH_CHECK;
}

static bool queues(Errand__Kind kind)
{
    return !is_for_node(kind) && kind != ERRAND__KIND__CONTROLLER_PROLOG;
}

static bool is_chore(const struct errand *errand)
{
    return !errand->job &&
           (errand->kind == ERRAND__KIND__PROLOG || errand->kind == ERRAND__KIND__EPILOG);
}

static Hook *hook_of(struct core *core, const struct errand *errand)
{
    Hook *hook = MESSAGE_UNPACK(&core->scratch, hook, errand->packed, errand->length);
    assert(hook);
    return hook;
}

/* Padded, so that they are loaded in the order in which they were made. */
static const char *stored_name(struct core *core, const struct errand *errand)
{
    return arena_printf(&core->scratch, "%010u", errand->id);
}

static void store(struct core *core, const struct errand *errand)
{
    Errand record = ERRAND__INIT;
    record.id = errand->id;
    record.kind = errand->kind;
    record.hook = hook_of(core, errand);
    record.host = errand->post ? errand->post->name : "";
    record.job = errand->job;
    outbox_put_entry(core, ERRAND_FAMILY, stored_name(core, errand), &record);
}

static void deliver(struct core *core, struct errand *errand)
{
    if (!errand->post->link || errand->is_sent)
        return;
    StepKey key = STEP_KEY__INIT;
    key.attempt = errand->id;
    key.step = STEP_HOOK;
    Launch launch = LAUNCH__INIT;
    launch.key = &key;
    launch.hook = hook_of(core, errand);
    order_hook(core, errand->post->link, &launch);
    errand->is_sent = true;
}

/* ---- Whose it is ---- */

static void count_chore(struct core *core, const struct errand *errand, int change)
{
    struct host *host = is_chore(errand) ? host_of_agent(core, errand->post->name) : NULL;
    if (host) {
        host->chores += (uint32_t)change;
        host_offer(core, host);
    }
}

static void unplace(struct core *core, struct errand *errand)
{
    link_remove(&errand->link);
    if (errand->post) {
        errand->post->load -= queues(errand->kind);
        count_chore(core, errand, -1);
    }
    errand->post = NULL;
    errand->is_sent = false;
}

/* With no post: in its queue. */
static void place(struct core *core, struct errand *errand, struct post *post)
{
    struct hooks *hooks = core->hooks;
    unplace(core, errand);
    errand->post = post;
    if (!post) {
        list_append(queues(errand->kind) ? &hooks->queued : &hooks->urgent, &errand->link);
        return;
    }
    list_append(&post->errands, &errand->link);
    post->load += queues(errand->kind);
    count_chore(core, errand, 1);
}

static struct errand *create(struct core *core, uint32_t id, Errand__Kind kind, const Hook *hook,
                             job_id job)
{
    size_t length = hook__get_packed_size(hook);
    struct errand *errand = xmalloc(sizeof *errand + length);
    *errand = (struct errand){.id = id, .kind = kind, .job = job, .length = length};
    hook__pack(hook, errand->packed);
    map_put(&core->hooks->errands, &errand->id, sizeof errand->id, errand);
    return errand;
}

static void drop(struct core *core, struct errand *errand)
{
    outbox_put_entry(core, ERRAND_FAMILY, stored_name(core, errand), NULL);
    unplace(core, errand);
    free(map_remove(&core->hooks->errands, &errand->id, sizeof errand->id));
}

static struct post *linked_post(const struct core *core, const char *name)
{
    struct post *post = name ? map_get_text(&core->hooks->posts, name) : NULL;
    return post && post->link ? post : NULL;
}

/* Only a host that is trusted with the cluster sees others' mail, or runs as SlurmUser. */
static struct post *find_office(const struct core *core)
{
    const struct settings *settings = settings_of(core);
    struct post *post = linked_post(core, core->options.own_host);
    if (!post)
        post = linked_post(core, settings->controller_host);
    for (size_t i = 1; !post && i < settings->standby.hosts.count; i++)
        post = linked_post(core, settings->standby.hosts.at[i].name);
    for (size_t i = 0; !post && i < settings->admin_hosts.count; i++)
        post = linked_post(core, settings->admin_hosts.at[i]);
    return post;
}

static struct errand *next_for(const struct hooks *hooks, const struct post *office)
{
    if (!list_is_empty(&hooks->urgent) || office->load >= MOST_AT_ONCE)
        return LIST_FIRST_ITEM(&hooks->urgent, struct errand, link);
    return LIST_FIRST_ITEM(&hooks->queued, struct errand, link);
}

static void serve_queues(struct core *core)
{
    struct post *office = find_office(core);
    for (struct errand *errand; office && (errand = next_for(core->hooks, office));) {
        place(core, errand, office);
        store(core, errand);
        deliver(core, errand);
    }
}

static void on_absence(struct core *core, struct timer *timer)
{
    struct post *post = CONTAINER_OF(timer, struct post, absence);
    VEC(job_id) stranded = {0};
    list_each (errand, &post->errands, struct errand, link) {
        if (queues(errand->kind)) {
            place(core, errand, NULL);
            store(core, errand);
        } else if (errand->kind == ERRAND__KIND__CONTROLLER_PROLOG) {
            vec_push(&stranded, errand->job);
            drop(core, errand);
        }
    }
    vec_each (job, &stranded)
        prologs_take_result(core, ERRAND__KIND__CONTROLLER_PROLOG, *job, NULL,
                            "the agent that ran it is not responding");
    vec_free(&stranded);
    serve_queues(core);
}

static void note_absence(struct core *core, struct post *post)
{
    seconds timeout = settings_of(core)->node_timeout;
    post->link = 0;
    if (!list_is_empty(&post->errands))
        timer_set(core, &post->absence, timeout ? core->now + timeout + 1 : FOREVER);
}

static struct post *post_of(struct core *core, const char *name)
{
    struct post *post = map_get_text(&core->hooks->posts, name);
    if (!post) {
        size_t size = strlen(name) + 1;
        post = xcalloc(1, sizeof *post + size);
        post->absence.fire = on_absence;
        map_put_text(&core->hooks->posts, memcpy(post->name, name, size), post);
    }
    return post;
}

/* ---- Adding ---- */

/* An epilog must follow the job's last process, and its prolog. */
void errands_start_chore(struct core *core, const struct host *host)
{
    if (host->stale.count || !host->link)
        return;
    list_each (errand, &post_of(core, host->node->name)->errands, struct errand, link) {
        if (is_chore(errand)) {
            deliver(core, errand);
            return;
        }
    }
}

static void dispatch(struct core *core, struct errand *errand, struct host *host)
{
    struct hooks *hooks = core->hooks;
    place(core, errand, host ? post_of(core, host->node->name) : NULL);
    if (host && is_chore(errand))
        errands_start_chore(core, host);
    else if (host)
        deliver(core, errand);
    else
        serve_queues(core);
    if (host || !errand->post)
        store(core, errand);

    if (!host && !find_office(core) && !hooks->has_complained) {
        hooks->has_complained = true;
        outbox_log(core,
                   "%s has to wait: start berth-agent on the controller's host, or on one in "
                   "AdminHosts",
                   hook_of(core, errand)->title);
    }
}

void errand_add(struct core *core, Errand__Kind kind, const Hook *hook, struct host *host,
                job_id job)
{
    struct hooks *hooks = core->hooks;
    if (kind == ERRAND__KIND__MAIL) {
        bool was_overfull = hooks->is_overfull;
        hooks->is_overfull = hooks->errands.count >= MOST_ERRANDS;
        if (hooks->is_overfull && !was_overfull)
            outbox_log(core, "%d hooks are waiting, so new mail is dropped", MOST_ERRANDS);
        if (hooks->is_overfull)
            return;
    }
    dispatch(core, create(core, ++core->counters.last_errand_id, kind, hook, job), host);
}

uint32_t errands_abandon(struct core *core, job_id job, struct host *host)
{
    struct list *list = host ? &post_of(core, host->node->name)->errands : &core->hooks->urgent;
    uint32_t count = 0;
    list_each (errand, list, struct errand, link) {
        if (errand->job != job || (host && !is_for_node(errand->kind)))
            continue;
        count++;
        if (host) {
            errand->job = 0;
            count_chore(core, errand, 1);
            store(core, errand);
        } else {
            drop(core, errand);
        }
    }
    return count;
}

bool errands_include(const struct core *core, const struct host *host, Errand__Kind kind)
{
    const struct post *post = map_get_text(&core->hooks->posts, host->node->name);
    if (post)
        list_each (errand, &post->errands, struct errand, link)
            if (errand->kind == kind)
                return true;
    return false;
}

/* ---- Agents ---- */

/* What was cut short by a shutdown is run again, unless that could tell someone a thing twice. */
static bool runs_again(const struct errand *errand, const StepResult *result)
{
    bool was_cut_short = result->cause == STEP_RESULT__CAUSE__TERMINATED ||
                         result->cause == STEP_RESULT__CAUSE__LOST;
    bool is_wanted = errand->job || errand->kind == ERRAND__KIND__EPILOG ||
                     errand->kind == ERRAND__KIND__CONTROLLER_EPILOG;
    return was_cut_short && is_wanted && errand->reruns < MOST_RERUNS;
}

static void conclude(struct core *core, struct errand *errand, const StepResult *result)
{
    const struct errand ended = *errand;
    const Hook *hook = hook_of(core, errand);
    struct host *host = is_for_node(ended.kind) ? host_of_agent(core, ended.post->name) : NULL;
    bool again = runs_again(errand, result);
    if (*result->failure)
        outbox_log(core, "%s %s on %s: %s", hook->title, again ? "is run again" : "failed",
                   ended.post->name, result->failure);
    drop(core, errand);
    if (again) {
        errand = create(core, ++core->counters.last_errand_id, ended.kind, hook, ended.job);
        errand->reruns = ended.reruns + 1;
        dispatch(core, errand, host);
    } else {
        prologs_take_result(core, ended.kind, ended.job, host, result->failure);
    }
    if (host)
        hooks_host_changed(core, host);
    else
        serve_queues(core);
}

static struct errand *find_at(const struct core *core, const struct post *post, const StepKey *key)
{
    struct errand *errand = key && key->step == STEP_HOOK
                                ? map_get(&core->hooks->errands, &key->attempt, sizeof key->attempt)
                                : NULL;
    return errand && errand->post == post ? errand : NULL;
}

void hooks_take_result(struct core *core, const char *name, const StepResult *result)
{
    struct post *post = linked_post(core, name);
    if (!post)
        return;
    struct errand *errand = find_at(core, post, result->key);
    if (errand)
        conclude(core, errand, result);
    order_forget_hook(core, post->link, *result->key);
}

void errands_greet(struct core *core, peer_id link, const char *name, const Hello *hello)
{
    struct post *post = post_of(core, name);
    bool is_ours = hello->incarnation == core->options.incarnation;
    post->link = link;
    timer_set(core, &post->absence, FOREVER);
    list_each (errand, &post->errands, struct errand, link)
        errand->is_sent = false;
    for (size_t i = 0; is_ours && i < hello->n_running + hello->n_ended; i++) {
        size_t running = hello->n_running;
        struct errand *errand =
            find_at(core, post, i < running ? hello->running[i] : hello->ended[i - running]->key);
        if (errand)
            errand->is_sent = true;
    }
    list_each (errand, &post->errands, struct errand, link) {
        if (!is_chore(errand))
            deliver(core, errand);
        else if (errand->kind == ERRAND__KIND__PROLOG && !errand->is_sent)
            drop(core, errand); /* its job has left */
    }
    for (size_t i = 0; is_ours && i < hello->n_ended; i++)
        if (hello->ended[i]->key && hello->ended[i]->key->step == STEP_HOOK)
            hooks_take_result(core, name, hello->ended[i]);

    struct host *host = host_of_agent(core, name);
    if (host)
        hooks_host_changed(core, host);
    core->hooks->has_complained &= !find_office(core);
    serve_queues(core);
}

void hooks_link_lost(struct core *core, peer_id link, const char *name)
{
    struct post *post = linked_post(core, name);
    if (post && (!link || post->link == link))
        note_absence(core, post);
}

/* ---- Stored state ---- */

void errand_restore(struct core *core, const Entry *entry)
{
    const Errand *record =
        MESSAGE_UNPACK(&core->scratch, errand, entry->value.data, entry->value.len);
    if (record && record->hook) {
        struct post *post = *record->host ? post_of(core, record->host) : NULL;
        place(core, create(core, record->id, record->kind, record->hook, record->job), post);
        if (post)
            note_absence(core, post);
        if (record->job)
            prologs_recall(core, record->job, record->kind);
    }
}

void errands_follow_cluster(struct core *core)
{
    map_each (known, &core->hooks->posts) {
        struct post *post = known->value;
        if (host_of_agent(core, post->name))
            continue;
        list_each (errand, &post->errands, struct errand, link)
            if (is_for_node(errand->kind))
                drop(core, errand);
    }
    serve_queues(core);
}

void errands_free(struct core *core)
{
    struct hooks *hooks = core->hooks;
    map_each (errand, &hooks->errands)
        free(errand->value);
    map_each (post, &hooks->posts) {
        timer_set(core, &((struct post *)post->value)->absence, FOREVER);
        free(post->value);
    }
    map_free(&hooks->errands);
    map_free(&hooks->posts);
}
