#include "core/measured/idle.h"

#include "base/text.h"
#include "core/finish.h"
#include "core/jobs.h"
#include "core/measured/samples.h"
#include "core/measured/window.h"
#include "core/notify.h"
#include "core/outbox.h"

enum {
    DEFAULT_THRESHOLD = 5,
    SAMPLES_IN_WINDOW = 10, /* at the least, whatever JobAcctGatherFrequency says */
    SAMPLES_IN_GAP = 3,     /* when this many are missing, and for this long, a window is emptied */
    SHORTEST_GAP = 10,
};

struct idle_watch {
    struct entry *entry;
    struct timer timer;
    struct idle_rules rules;
    struct window windows[IDLE_RESOURCES];
    seconds measured_at[IDLE_RESOURCES];

    /* Once it has been found idle. */
    bool is_accused;
    enum idle_resource resource;
    Idleness finding;
    struct buf rule_text;
};

static void on_tick(struct core *core, struct timer *timer);

static struct idle_watch *watch_of(struct entry *entry)
{
    if (!entry->run->idle) {
        struct idle_watch *watch = entry->run->idle = NEW(struct idle_watch);
        watch->entry = entry;
        watch->timer.fire = on_tick;
    }
    return entry->run->idle;
}

void idle_free(struct core *core, struct run *run)
{
    struct idle_watch *watch = run->idle;
    if (!watch)
        return;
    timer_set(core, &watch->timer, FOREVER);
    for (int resource = 0; resource < IDLE_RESOURCES; resource++)
        vec_free(&watch->windows[resource].panes);
    buf_free(&watch->rule_text);
    free(watch);
}

bool idle_is_lent(const struct run *run)
{
    return run->idle && run->idle->is_accused && run->idle->finding.stage == IDLENESS__STAGE__LENT;
}

uint32_t idle_gpu_threshold(const struct entry *entry)
{
    const struct idle_watch *watch = entry->run->idle;
    return watch && watch->rules.of[IDLE_GPU].window ? watch->rules.of[IDLE_GPU].percent
                                                     : DEFAULT_THRESHOLD;
}

/* Its record then keeps what was found, as the cause. */
static bool is_leaving(const struct entry *entry)
{
    return !job_is_running(entry) || entry->run->eviction.time;
}

/* ---- Clearing a job ---- */

/* `why` is for the user, if there is something that they should know. */
static void clear(struct core *core, struct idle_watch *watch, enum idle_resource resource,
                  const char *why)
{
    struct entry *entry = watch->entry;
    watch->windows[resource].panes.count = 0;
    if (!watch->is_accused || watch->resource != resource || is_leaving(entry))
        return;
    if (idle_is_lent(entry->run))
        sched_lend(core->sched, &entry->job, false);
    if (why && watch->finding.action_time)
        notify_job(
            core, entry,
            arena_printf(&core->scratch, "job %u %s, and keeps what it holds", entry->job.id, why));
    watch->is_accused = false;
    job_changed(core, entry);
}

void idle_forget(struct core *core, struct entry *entry)
{
    for (int resource = 0; entry->run->idle && resource < IDLE_RESOURCES; resource++)
        clear(core, entry->run->idle, resource, NULL);
}

/* ---- Rules ---- */

static const char *rules_in(const struct core *core, const struct partition *partition)
{
    const struct qos *qos =
        partition && *partition->qos ? roster_find_qos(core->roster, partition->qos) : NULL;
    if (qos && *qos->record->idle_reclaim)
        return qos->record->idle_reclaim;
    return partition ? partition->idle_reclaim : "";
}

/* Its QOS's, or else its partition's. Parts that are under different rules are under none. */
static const char *rules_of(const struct core *core, const struct entry *entry)
{
    const char *own = sched_qos(&entry->job)->record->idle_reclaim;
    if (*own)
        return own;
    const struct allocation *allocation = entry->job.allocation;
    const char *first = rules_in(core, allocation->partitions.at[0]);
    for (size_t part = 1; part < allocation->partitions.count; part++)
        if (!text_equal(first, rules_in(core, allocation->partitions.at[part])))
            return "";
    return first;
}

static seconds pace_of(const struct core *core, const struct idle_watch *watch)
{
    seconds interval = settings_of(core)->sample_interval, pace = FOREVER;
    for (int resource = 0; resource < IDLE_RESOURCES; resource++) {
        seconds window = watch->rules.of[resource].window;
        if (window)
            pace = MIN(pace, MAX(window / SAMPLES_IN_WINDOW, (seconds)1));
    }
    return interval && pace < FOREVER ? MIN(pace, interval) : pace;
}

void idle_follow_rules(struct core *core, struct entry *entry)
{
    const char *text = rules_of(core, entry);
    if (!*text && !entry->run->idle)
        return;
    struct idle_rules rules;
    struct error ignored; /* it was checked when it was set */
    idle_rules_parse(text, &rules, &ignored);
    struct idle_watch *watch = watch_of(entry);
    for (int resource = 0; resource < IDLE_RESOURCES; resource++) {
        if (idle_rule_equal(&rules.of[resource], &watch->rules.of[resource]))
            continue;
        clear(core, watch, resource, "is no longer under that rule");
        watch->rules.of[resource] = rules.of[resource];
    }
    if (!heap_holds(&watch->timer.node))
        timer_set(core, &watch->timer, core->now + pace_of(core, watch));
}

static void notice_gaps(struct core *core, struct idle_watch *watch)
{
    seconds gap =
        MAX(SAMPLES_IN_GAP * MIN(pace_of(core, watch), (seconds)DAY), (seconds)SHORTEST_GAP);
    for (int resource = 0; resource < IDLE_RESOURCES; resource++)
        if (core->now - watch->measured_at[resource] > gap)
            clear(core, watch, resource, "can no longer be measured");
}

static void on_tick(struct core *core, struct timer *timer)
{
    struct idle_watch *watch = CONTAINER_OF(timer, struct idle_watch, timer);
    struct entry *entry = watch->entry;
    idle_follow_rules(core, entry);
    notice_gaps(core, watch);
    seconds pace = pace_of(core, watch);
    if (pace == FOREVER || pace == settings_of(core)->sample_interval)
        return;
    vec_each (grant, &entry->job.allocation->grants) {
        struct host *host = core->hosts.at[grant->node];
        if (core->now - host->sample_ordered_at >= pace)
            samples_order(core, host);
    }
}

/* ---- Warning, and acting ---- */

static bool can_requeue(struct core *core, const struct entry *entry)
{
    const JobSpec *spec = spec_unpack(entry->spec, &core->scratch);
    return spec->form == JOB_SPEC__FORM__BATCH && spec->requeue == JOB_SPEC__REQUEUE__YES;
}

static const char *fate_of(struct core *core, const struct entry *entry, enum idle_action action)
{
    if (action == IDLE_LEND)
        return "lent to any job that waits for its resources";
    return action == IDLE_REQUEUE && can_requeue(core, entry) ? "requeued" : "cancelled";
}

/* The time to react counts from when the user could be told. */
static void warn(struct core *core, struct idle_watch *watch, const struct idle_rule *rule,
                 double mean)
{
    struct entry *entry = watch->entry;
    buf_clear(&watch->rule_text);
    idle_rule_format(rule, &watch->rule_text);
    idleness__init(&watch->finding);
    watch->finding.rule = buf_text(&watch->rule_text);
    watch->finding.percent = 100 * mean;
    watch->finding.warned_time = core->now;

    struct buf text = {0};
    buf_printf(&text, "job %u is idle: ", entry->job.id);
    idleness_put_finding(&watch->finding, &text);
    if (rule->action != IDLE_WARN) {
        watch->finding.action_time = core->now + idle_rule_notice(rule);
        buf_puts(&text, ". Unless it uses them within ");
        duration_format_words(&text, idle_rule_notice(rule));
        buf_printf(&text, ", it will be %s", fate_of(core, entry, rule->action));
    }
    const char *line = arena_take(&core->scratch, &text);
    if (!notify_job(core, entry, line) && entry->spec->form != JOB_SPEC__FORM__UNATTENDED)
        return;
    outbox_log(core, "%s", line);
    watch->is_accused = true;
    watch->resource = rule->resource;
    job_changed(core, entry);
}

/* It is older than the jobs that wait, and would take back at once what it has been made to give.
 */
static void put_off_next_attempt(struct core *core, struct entry *entry, seconds stop_time)
{
    const struct idle_watch *watch = entry->run->idle;
    seconds notice = idle_rule_notice(&watch->rules.of[watch->resource]);
    JobSpec *spec = spec_unpack(entry->spec, &core->scratch);
    spec->begin = stop_time + settings_of(core)->kill_wait + notice;
    spec_release(entry->spec);
    entry->spec = spec_create(spec);
}

/* Its preemptor has a pledge, and need fear it only where jobs preempt each other. */
void idle_note_eviction(struct core *core, struct entry *entry)
{
    const struct eviction *eviction = &entry->run->eviction;
    if (idle_is_lent(entry->run) && eviction->requeues && settings_of(core)->preempt.type)
        put_off_next_attempt(core, entry, eviction->deadline);
}

static void act(struct core *core, struct idle_watch *watch, const struct idle_rule *rule)
{
    struct entry *entry = watch->entry;
    const char *line = arena_printf(&core->scratch, "job %u is still idle, and is %s",
                                    entry->job.id, fate_of(core, entry, rule->action));
    notify_job(core, entry, line);
    outbox_log(core, "%s", line);
    watch->finding.action_time = core->now;
    watch->finding.stage =
        rule->action == IDLE_LEND ? IDLENESS__STAGE__LENT : IDLENESS__STAGE__RECLAIMED;
    job_changed(core, entry);

    if (rule->action == IDLE_LEND) {
        sched_lend(core->sched, &entry->job, true);
    } else if (rule->action == IDLE_REQUEUE && can_requeue(core, entry)) {
        put_off_next_attempt(core, entry, core->now);
        finish_requeue(core, entry);
    } else {
        finish_job(core, entry, JOB_STATE__CANCELLED, REASON__NONE);
    }
}

/* ---- Judging ---- */

/* Returns whether the job has been idle for the rule's window, and is so now. */
static bool judge(struct core *core, struct idle_watch *watch, const struct idle_rule *rule,
                  struct observation seen, double *mean)
{
    struct window *window = &watch->windows[rule->resource];
    uint64_t length_ms = (uint64_t)rule->window * 1000;
    bool works = seen.use * 100 >= rule->percent;
    bool is_accused = watch->is_accused && watch->resource == rule->resource;
    if (works && (is_accused || !seen.span_ms))
        clear(core, watch, rule->resource, "is at work again");
    if (!seen.span_ms)
        return false;
    watch->measured_at[rule->resource] = core->now;
    window_add(window, length_ms, seen.span_ms, seen.use);
    bool is_full = window_mean(window, length_ms, mean);
    return !works && (is_accused || (is_full && *mean * 100 < rule->percent));
}

void idle_observe(struct core *core, struct entry *entry, const struct observation *seen)
{
    idle_follow_rules(core, entry);
    struct idle_watch *watch = entry->run->idle;
    if (!watch || is_leaving(entry))
        return;
    notice_gaps(core, watch);

    /* Of two rules that a job breaks, the harsher holds. */
    const struct idle_rule *broken = NULL;
    double broken_mean = 0;
    for (int resource = 0; resource < IDLE_RESOURCES; resource++) {
        const struct idle_rule *rule = &watch->rules.of[resource];
        double mean = 0;
        if (rule->window && seen[resource].is_held &&
            judge(core, watch, rule, seen[resource], &mean) &&
            (!broken || rule->action > broken->action)) {
            broken = rule;
            broken_mean = mean;
        }
    }
    if (!broken)
        return;
    if (watch->is_accused && broken->action > watch->rules.of[watch->resource].action)
        clear(core, watch, watch->resource, NULL);

    const Idleness *finding = &watch->finding;
    if (!watch->is_accused)
        warn(core, watch, broken, broken_mean);
    else if (watch->resource == broken->resource && finding->stage == IDLENESS__STAGE__WARNED &&
             finding->action_time && core->now > finding->action_time)
        act(core, watch, broken);
}

/* ---- Records ---- */

void idle_describe(const struct run *run, JobRecord *record, struct arena *arena)
{
    if (run->idle && run->idle->is_accused)
        record->idleness = message_copy(arena, &run->idle->finding);
}

void idle_restore(struct core *core, struct entry *entry, const JobRecord *record)
{
    if (record->idleness && !is_leaving(entry)) {
        job_changed(core, entry);
    } else if (record->idleness) {
        struct idle_watch *watch = watch_of(entry);
        buf_puts(&watch->rule_text, record->idleness->rule);
        watch->is_accused = true;
        watch->finding = *record->idleness;
        watch->finding.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&idleness__descriptor);
        watch->finding.rule = buf_text(&watch->rule_text);
    }
}
