/* scontrol show topology: switches, blocks, and the domains of TopologyLevels. */

#include "base/hostlist.h"
#include "base/text.h"
#include "cli/scontrol/record.h"

static const struct column of_switches[] = {
    {"SwitchName", AT(domain, name)},
    {"Level", AT(domain, number)},
    {"LinkSpeed", AT(domain, link_speed)},
    {"Nodes", AT(domain, nodes)},
    {"Switches", AT(domain, children), .traits = IF_SET},
};

static const struct column of_blocks[] = {
    {"BlockName", AT(domain, name)},
    {"BlockIndex", AT(domain, number)},
    {"Nodes", AT(domain, nodes)},
    {"BlockSize", AT(domain, size)},
};

static const struct column of_labels[] = {
    {"DomainName", AT(domain, name)},
    {"Nodes", AT(domain, nodes)},
};

static const struct column switch_members[] = {
    {"kind", FIXED("switch")},
    {"name", AT(domain, name)},
    {"nodes", AT(domain, nodes)},
    {"level", AT(domain, number)},
    {"link_speed", AT(domain, link_speed)},
    {"switches", AT(domain, children)},
};

static const struct column block_members[] = {
    {"kind", FIXED("block")},      {"name", AT(domain, name)}, {"nodes", AT(domain, nodes)},
    {"index", AT(domain, number)}, {"size", AT(domain, size)},
};

static const struct column label_members[] = {
    {"kind", FIXED("label")},
    {"name", AT(domain, name)},
    {"nodes", AT(domain, nodes)},
};

static const struct {
    struct columns keys, members;
} by_kind[] = {
    [DOMAIN_INFO__KIND__LABEL] = {COLUMNS(of_labels), COLUMNS(label_members)},
    [DOMAIN_INFO__KIND__SWITCH] = {COLUMNS(of_switches), COLUMNS(switch_members)},
    [DOMAIN_INFO__KIND__BLOCK] = {COLUMNS(of_blocks), COLUMNS(block_members)},
};

/* By its own name, or by that of a node in it. */
static bool is_named(struct scontrol *scontrol, const DomainInfo *domain, const char *name)
{
    string_vec nodes = {0};
    struct error ignored;
    bool named = text_equal(domain->name, name) ||
                 (hostlist_expand(&scontrol->arena, domain->nodes, HOSTLIST_MOST_NAMES, &nodes,
                                  &ignored) == 0 &&
                  text_is_among(name, nodes.at, nodes.count));
    vec_free(&nodes);
    return named;
}

int show_topology(struct scontrol *scontrol, struct words words, struct error *err)
{
    const Reply *reply = scontrol_ask(scontrol, REQUEST__BODY_LIST_TOPOLOGY, err);
    if (!reply)
        return -1;
    /* As in Slurm, each is one line, with none between. */
    struct scontrol terse = *scontrol;
    terse.oneliner = true;
    struct records records = {&terse, .json.key = "topology"};
    const char *name = words.count ? words.at[0] : NULL;
    if (name && strchr(name, '='))
        name = strchr(name, '=') + 1;
    for (size_t i = 0; i < reply->n_domains; i++) {
        const DomainInfo *domain = reply->domains[i];
        const struct row row = {&scontrol->display, .domain = domain};
        if ((size_t)domain->kind >= ARRAY_LEN(by_kind) ||
            (name && !is_named(scontrol, domain, name)))
            continue;
        record_show(&records, &by_kind[domain->kind].keys, &by_kind[domain->kind].members, &row);
    }
    int result = name && !records.count ? record_put_missing(&records, "Switch or node", name) : 0;
    records_close(&records, name ? NULL : "No topology information available");
    return result;
}
