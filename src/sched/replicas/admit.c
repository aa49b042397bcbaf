/* Whether a service could ever have all its replicas. */
#include "sched/replicas/state.h"
#include "sched/shape.h"

#include "model/rule.h"

static int check_levels(const struct spread *spread, struct error *err)
{
    const Part *part = spread->spec->parts[0];
    for (size_t i = 0; i < part->n_rules; i++) {
        const Rule *rule = part->rules[i];
        if (!rule_binds_replicas(rule) || topology_find_level(spread->topology, rule->level))
            continue;
        topology_refuse_level(spread->topology, rule->level, err);
        return fail_within(err, "--%s=%s", rule_option(rule), rule->level);
    }
    return 0;
}

static uint32_t most_that_fit(struct spread *spread)
{
    const struct spread_rule *home = spread_home_rule(spread, true);
    if (!home)
        return spread_capacity(spread);
    uint32_t most = 0;
    for (size_t i = 0; most < spread->wanted && i < home->level->domains.count; i++) {
        uint32_t capacity = spread_capacity_in(spread, home->level->domains.at[i]);
        most = MAX(most, capacity);
    }
    return most;
}

static int refuse(const struct spread *spread, uint32_t most, struct error *err)
{
    struct buf rules = {0};
    const Part *part = spread->spec->parts[0];
    for (size_t i = 0; i < part->n_rules; i++) {
        if (!part->rules[i]->soft) {
            buf_puts(&rules, rules.length ? " and " : " with ");
            rule_format(part->rules[i], &rules);
        }
    }
    if (most || spread->rules.count < 2)
        error_set(err, ERR_IMPOSSIBLE,
                  NOT_AVAILABLE "only %u of the %u replicas "
                                "fit%s, even when every node is up and idle",
                  most, spread->wanted, buf_text(&rules));
    else
        error_set(err, ERR_IMPOSSIBLE,
                  "the rules contradict each other: replicas cannot be placed%s, since no one "
                  "domain has several to spread over",
                  buf_text(&rules));
    buf_free(&rules);
    return -1;
}

int spread_admit(struct spread *spread, struct warnings *warnings, struct error *err)
{
    if (check_levels(spread, err) < 0)
        return -1;
    uint32_t most = most_that_fit(spread);
    if (most < spread->wanted)
        return refuse(spread, most, err);
    vec_each (rule, &spread->rules)
        if (spread->wanted > 1 && bitset_count(&rule->viable) == 1)
            warnings_add(warnings, "--%s=%s spreads nothing: only %s can hold a replica",
                         rule_option(rule->rule), rule->level->name,
                         rule->level->domains.at[bitset_next(&rule->viable, 0)]->name);
    return 0;
}
