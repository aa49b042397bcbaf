#include "sched/commons/ties.h"

#include "base/sizes.h"
#include "base/text.h"
#include "model/rule.h"
#include "sched/pods/gang.h"

struct reading {
    struct ties *ties;
    const struct cluster *cluster;
    struct buf scope;
    struct error *err;
    int result;
};

static bool is_about_tags(const Rule *rule)
{
    return rule->kind == RULE__KIND__NEAR || rule->kind == RULE__KIND__APART;
}

static bool speaks_of_tags(const Part *part)
{
    for (size_t i = 0; i < part->n_rules; i++)
        if (is_about_tags(part->rules[i]))
            return true;
    return *part->tags;
}

void ties_name_scope(const JobSpec *spec, const struct owner *owner, struct buf *out)
{
    for (size_t i = 0; i < spec->n_parts; i++) {
        if (!speaks_of_tags(spec->parts[i]))
            continue;
        if (*owner->account)
            buf_printf(out, "account %s\n", owner->account);
        else
            buf_printf(out, "user %u\n", owner->uid);
        return;
    }
}

/* ---- Reading ---- */

static void add(struct reading *reading, struct tie tie, const char *concern)
{
    reading->ties->concerns |= UINT64_C(1) << hash_bytes(concern, strlen(concern)) % CONCERNS;
    vec_push(&reading->ties->all, tie);
}

static void add_tagged(struct reading *reading, struct tie tie, const char *tag)
{
    tie.key = xasprintf("%s%s", buf_text(&reading->scope), tag);
    tie.tag = tie.key + reading->scope.length;
    reading->ties->has_tags = true;
    add(reading, tie, tie.key);
}

static void read_traffic(struct reading *reading, const Part *part, uint32_t index)
{
    if (part->bandwidth && reading->cluster->uplinks.count)
        add(reading, (struct tie){TIE_UPLINKS, index, .rate = rate_bounded(part->bandwidth)}, "");
    for (size_t i = 0; i < part->n_volumes; i++) {
        const VolumeAsk *ask = part->volumes[i];
        const struct volume *volume = cluster_find_volume(reading->cluster, ask->name);
        if (!volume)
            reading->result = cluster_refuse_volume(reading->cluster, ask->name, reading->err);
        else if (volume->bandwidth && ask->bandwidth)
            add(reading,
                (struct tie){TIE_VOLUME, index, volume, .rate = rate_bounded(ask->bandwidth)},
                volume->name);
        for (size_t earlier = 0; earlier < i; earlier++)
            if (text_equal(part->volumes[earlier]->name, ask->name))
                reading->result =
                    fail(reading->err, ERR_INVALID, "--volume names %s twice", ask->name);
    }
}

static void read_tags(struct reading *reading, const Part *part, uint32_t index)
{
    struct arena arena = {0};
    string_vec tags = {0};
    text_split(&arena, part->tags, ",", &tags);
    for (size_t i = 0; i < tags.count; i++)
        if (!text_is_among(tags.at[i], tags.at, i))
            add_tagged(reading, (struct tie){.kind = TIE_TAG, .part = index}, tags.at[i]);
    vec_free(&tags);
    arena_free(&arena);
}

static int refuse_level(const struct topology *topology, const Rule *rule, struct error *err)
{
    if (level_is_within_node(rule->level))
        error_set(err, ERR_IMPOSSIBLE, "the narrowest level between jobs is " LEVEL_HOST);
    else
        topology_refuse_level(topology, rule->level, err);
    return fail_within(err, "--%s=%s@%s", rule_option(rule), rule->tag, rule->level);
}

static void read_rule(struct reading *reading, const JobSpec *spec, const Rule *rule,
                      uint32_t index)
{
    const struct topology *topology = &reading->cluster->topology;
    struct tie tie = {
        .kind = rule->kind == RULE__KIND__NEAR ? TIE_NEAR : TIE_APART,
        .part = index,
        .level = topology_find_level(topology, rule->level),
    };
    for (size_t i = 0; tie.kind == TIE_NEAR && i < spec->n_parts; i++)
        tie.may_be_first |= text_list_has(spec->parts[i]->tags, rule->tag);
    if (!tie.level)
        reading->result = refuse_level(topology, rule, reading->err);
    else if (!rule->soft)
        add_tagged(reading, tie, rule->tag);
}

/* Whether each domain of `inner` lies within one of `outer`. */
static bool nests_in(const struct level *inner, const struct level *outer)
{
    vec_each (domain, &inner->domains) {
        const struct domain *around = outer->of_node[(*domain)->nodes.at[0]];
        vec_each (node, &(*domain)->nodes)
            if (!around || outer->of_node[*node] != around)
                return false;
    }
    return true;
}

static int refuse_pair(const struct tie *near, const struct tie *apart, struct error *err)
{
    if (near->level == apart->level)
        error_set(err, ERR_IMPOSSIBLE, "leave one of them out");
    else
        error_set(err, ERR_IMPOSSIBLE, "jobs in one %s are also in one %s", near->level->name,
                  apart->level->name);
    return fail_within(err, "--near=%s@%s contradicts --apart=%s@%s", near->tag, near->level->name,
                       apart->tag, apart->level->name);
}

static int check_contradictions(const struct ties *ties, struct error *err)
{
    vec_each (near, &ties->all)
        vec_each (apart, &ties->all)
            if (near->kind == TIE_NEAR && apart->kind == TIE_APART && near->part == apart->part &&
                text_equal(near->key, apart->key) && nests_in(near->level, apart->level))
                return refuse_pair(near, apart, err);
    return 0;
}

int ties_read(struct ties **ties, const JobSpec *spec, const struct owner *owner,
              const struct cluster *cluster, struct error *err)
{
    struct ties found = {0};
    struct reading reading = {&found, cluster, .err = err};
    ties_name_scope(spec, owner, &reading.scope);
    for (uint32_t i = 0; i < spec->n_parts; i++) {
        const Part *part = spec->parts[i];
        read_traffic(&reading, part, i);
        read_tags(&reading, part, i);
        for (size_t j = 0; j < part->n_rules; j++)
            if (is_about_tags(part->rules[j]))
                read_rule(&reading, spec, part->rules[j], i);
    }
    buf_free(&reading.scope);
    *ties = found.all.count ? xmemdup(&found, sizeof found) : NULL;
    return reading.result < 0 ? -1 : check_contradictions(&found, err);
}

void ties_destroy(struct ties *ties)
{
    if (!ties)
        return;
    vec_each (tie, &ties->all)
        free(tie->key);
    vec_free(&ties->all);
    gang_destroy(ties->gang);
    free(ties);
}

/* ---- Questions ---- */

static bool contends_with(const struct tie *a, const struct tie *b)
{
    if (a->kind == TIE_UPLINKS || a->kind == TIE_VOLUME)
        return a->kind == b->kind && a->volume == b->volume;
    return a->kind == TIE_APART && b->kind == TIE_TAG && text_equal(a->key, b->key);
}

static bool leans_on(const struct tie *a, const struct tie *b)
{
    return a->kind == TIE_NEAR && b->kind == TIE_TAG && text_equal(a->key, b->key);
}

static bool any_pair(const struct ties *left, const struct ties *right,
                     bool (*holds)(const struct tie *, const struct tie *))
{
    if (!left || !right || !(left->concerns & right->concerns))
        return false;
    vec_each (a, &left->all)
        vec_each (b, &right->all)
            if (holds(a, b))
                return true;
    return false;
}

bool ties_contend(const struct ties *a, const struct ties *b)
{
    if (gang_of(a) && gang_of(b))
        return gang_is_hindered_by(a->gang, b->gang) || gang_is_hindered_by(b->gang, a->gang);
    return any_pair(a, b, contends_with) || any_pair(b, a, contends_with);
}

bool ties_lean_on(const struct ties *ties, const struct ties *other)
{
    if (gang_of(ties) && gang_of(other))
        return gang_leans_on(ties->gang, other->gang);
    return any_pair(ties, other, leans_on);
}

void tie_format(const struct tie *tie, struct buf *out)
{
    static const char *const options[] = {
        [TIE_UPLINKS] = "bandwidth", [TIE_VOLUME] = "volume", [TIE_TAG] = "tag",
        [TIE_NEAR] = "near",         [TIE_APART] = "apart",
    };
    buf_printf(out, "--%s=%s", options[tie->kind], tie->key ? tie->tag : "");
    if (tie->level)
        buf_printf(out, "@%s", tie->level->name);
    if (tie->volume)
        buf_printf(out, "%s:", tie->volume->name);
    if (tie->rate)
        rate_format_bits(out, (uint64_t)tie->rate);
}
