#include "core/labels.h"

#include "base/text.h"
#include "config/surveyed.h"
#include "core/move.h"
#include "core/nodes.h"
#include "core/outbox.h"

enum {
    SETTLING_PERIOD = 5, /* seconds between two schedulers that are made for agents' sake */
    MOST_FACTS = 64,
};

#define OPERATOR LABEL_RECORD__SOURCE__OPERATOR
#define AGENT LABEL_RECORD__SOURCE__AGENT

/* ---- From records to nodes ---- */

/* Returns whether it changed anything that levels are made from. */
static bool impose_labels(struct cluster *cluster, struct node *node, const NodeRecord *record)
{
    size_t before = node->labels.count;
    node_drop_labels(node, OPERATOR);
    node_drop_labels(node, AGENT);
    bool changed = node->labels.count != before;
    for (size_t i = 0; record && i < record->n_labels; i++) {
        const LabelRecord *stored = record->labels[i];
        node_add_label(node,
                       (struct label){
                           .key = cluster_intern(cluster, stored->key),
                           .value = cluster_intern(cluster, stored->value),
                           .source = stored->source,
                           .time = stored->time,
                           .user = *stored->user ? cluster_intern(cluster, stored->user) : NULL,
                       });
        changed = true;
    }
    return changed;
}

static void impose_features(struct cluster *cluster, struct node *node, const NodeRecord *record)
{
    if (node->own_features) {
        vec_free(&node->features);
        node->features = *node->own_features;
        free(node->own_features);
        node->own_features = NULL;
    }
    if (!record || !record->sets_features)
        return;
    node->own_features = xmemdup(&node->features, sizeof node->features);
    node->features = (string_vec){0};
    for (size_t i = 0; i < record->n_features; i++)
        vec_push(&node->features, cluster_intern(cluster, record->features[i]));
}

void labels_impose(struct core *core, struct cluster *cluster)
{
    bool changed = false;
    vec_each (node, &cluster->nodes) {
        struct host *host = core->hosts.count ? host_find(core, (*node)->name) : NULL;
        changed |= impose_labels(cluster, *node, host ? host->record : NULL);
        impose_features(cluster, *node, host ? host->record : NULL);
        layout_follow_survey(cluster, *node,
                             host && !core->options.emulated ? host->record->survey : NULL);
        if (host)
            host->is_mislabelled = false;
    }
    if (changed)
        topology_survey(cluster);
    core->labels.are_outdated = false;
    timer_set(core, &core->labels.timer, FOREVER);
}

void labels_outdate(struct core *core)
{
    core->labels.are_outdated = true;
}

bool labels_settle(struct core *core)
{
    if (!core->labels.are_outdated)
        return false;
    move_finish(core, move_begin(core), core->cluster);
    return true;
}

/* ---- Records ---- */

static void record_label(struct arena *arena, NodeRecord *draft, const struct label *label)
{
    LabelRecord *stored = label_to_record(label, arena);
    MESSAGE_APPEND(arena, draft, labels, stored);
}

static bool has_key(const label_vec *labels, const char *key)
{
    vec_each (label, labels)
        if (text_equal(label->key, key))
            return true;
    return false;
}

/* Takes from the draft the labels of a source that have these keys, or with none given all. */
static void drop_from_record(struct arena *arena, NodeRecord *draft, label_source source,
                             const label_vec *keys)
{
    NodeRecord before = *draft;
    draft->labels = NULL;
    draft->n_labels = 0;
    for (size_t i = 0; i < before.n_labels; i++)
        if (before.labels[i]->source != source ||
            (keys->count && !has_key(keys, before.labels[i]->key)))
            MESSAGE_APPEND(arena, draft, labels, before.labels[i]);
}

/* ---- Operators ---- */

int labels_parse(const char *list, struct arena *arena, label_vec *labels, struct error *err)
{
    string_vec texts = {0};
    text_split(arena, list, ", ", &texts);
    int result = 0;
    for (size_t i = 0; result == 0 && i < texts.count; i++) {
        struct label label = {.source = OPERATOR};
        result = label_parse(texts.at[i], arena, &label, err);
        vec_push(labels, label);
    }
    vec_free(&texts);
    return result < 0 ? fail_within(err, "Labels") : 0;
}

static void warn_if_idle(const struct node *node, const struct label *label,
                         struct warnings *warnings)
{
    const struct label *rival = node_find_label(node, label->key);
    if (!rival || rival->source == OPERATOR || text_equal(rival->value, label->value))
        return;
    if (!*label->value)
        warnings_add(warnings, "%s:%s stays, since its source is %s", rival->key, rival->value,
                     label_source_name(rival->source));
    else if (rival->source > OPERATOR)
        warnings_add(warnings, "%s:%s is kept, but %s:%s overrides it, since its source is %s",
                     label->key, label->value, rival->key, rival->value,
                     label_source_name(rival->source));
}

void labels_assign(struct core *core, const struct host *host, const label_vec *labels,
                   struct call *call, NodeRecord *draft)
{
    drop_from_record(&core->scratch, draft, OPERATOR, labels);
    vec_each (given, labels) {
        struct label label = *given;
        label.time = core->now;
        label.user = call->origin->caller->user;
        if (*label.value)
            record_label(&core->scratch, draft, &label);
        warn_if_idle(host->node, &label, &call->warnings);
    }
    labels_outdate(core);
}

/* ---- Agents ---- */

static const LabelRecord *find_fact(const NodeRecord *record, const struct label *fact)
{
    for (size_t i = 0; i < record->n_labels; i++) {
        const LabelRecord *stored = record->labels[i];
        if (stored->source == AGENT && text_equal(stored->key, fact->key) &&
            text_equal(stored->value, fact->value))
            return stored;
    }
    return NULL;
}

static void settle_for_agents(struct core *core, UNUSED struct timer *timer)
{
    core->labels.quiet_until = core->now + SETTLING_PERIOD;
    labels_settle(core);
}

void labels_follow_agent(struct core *core)
{
    labels_outdate(core);
    core->labels.timer.fire = settle_for_agents;
    timer_set(core, &core->labels.timer, MAX(core->labels.quiet_until, core->now));
}

/* Until the scheduler has followed, jobs must not be placed by a label that is known to be false.
 */
static void note_contradiction(struct core *core, struct host *host, const struct label *fact)
{
    const struct label *rival = node_find_label(host->node, fact->key);
    if (!rival || text_equal(rival->value, fact->value))
        return;
    outbox_log(core, "node %s has %s:%s, which overrides %s:%s (%s)", host->node->name, fact->key,
               fact->value, rival->key, rival->value, label_source_name(rival->source));
    host->is_mislabelled = true;
}

void labels_take_facts(struct core *core, struct host *host, const Hello *hello)
{
    NodeRecord draft = *host->record;
    drop_from_record(&core->scratch, &draft, AGENT, &(label_vec){0});
    /* An emulated node is not the host that its agent runs on. */
    size_t count = core->options.emulated ? 0 : MIN(hello->n_facts, (size_t)MOST_FACTS), kept = 0;
    size_t others = draft.n_labels;
    for (size_t i = 0; i < count; i++) {
        struct label fact = {.source = AGENT};
        struct error ignored;
        if (label_parse(hello->facts[i], &core->scratch, &fact, &ignored) < 0 || !*fact.value ||
            find_fact(&draft, &fact))
            continue;
        const LabelRecord *known = find_fact(host->record, &fact);
        fact.time = known ? known->time : core->now;
        kept += known != NULL;
        if (!known)
            note_contradiction(core, host, &fact);
        record_label(&core->scratch, &draft, &fact);
    }
    if (others + kept == draft.n_labels && draft.n_labels == host->record->n_labels)
        return;

    host->is_mislabelled |= others + kept < host->record->n_labels;
    host_set_record(core, host, &draft);
    labels_follow_agent(core);
}
