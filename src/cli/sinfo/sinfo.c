/* sinfo: partitions, and the states of their nodes. */

#include <stdio.h>

#include "base/hostlist.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/sinfo/columns.h"
#include "cli/sinfo/lines.h"
#include "cli/sinfo/states.h"
#include "cli/view/flags.h"
#include "cli/view/output.h"
#include "cli/view/reservation_fields.h"
#include "view/node_fields.h"
#include "view/site.h"

struct options {
    const char *clusters, *nodes, *partitions, *states;
    const char *letters, *named_fields, *sort, *iterate;
    bool all, dead, responding, reasons, reservations;
    bool by_node, exact, is_long, json, no_heading, summary, verbose;
};

#define IN(member) offsetof(struct options, member)

static const struct flag flags[] = {
    {"all", 'a', FLAG_ON, IN(all), NULL, "Hidden partitions too", "SINFO_ALL"},
    {"clusters", 'M', FLAG_TEXT, IN(clusters), "LIST", "This cluster, or all", "SLURM_CLUSTERS"},
    {"cluster", .argument = "LIST"},
    {"dead", 'd', FLAG_ON, IN(dead), .help = "Only nodes that do not respond"},
    {"exact", 'e', FLAG_ON, IN(exact), .help = "Keep nodes of different sizes apart"},
    FLAG_NO_FEDERATION("federation"),
    {"format", 'o', FLAG_TEXT, IN(letters), "FORMAT",
     .help = "Columns by letter: '%P %.6D' [$SINFO_FORMAT]"},
    {"Format", 'O', FLAG_TEXT, IN(named_fields), "FIELDS",
     .help = "Columns by name: NodeList:12,GresUsed"},
    {"hide", 0, FLAG_OFF, IN(all), .help = "Leave out hidden partitions (the default)"},
    {"iterate", 'i', FLAG_TEXT, IN(iterate), "SECONDS", .help = "List again at this interval"},
    {"json", 0, FLAG_ON, IN(json), .help = "Print the nodes, or the reservations, as JSON"},
    {"list-reasons", 'R', FLAG_ON, IN(reasons), .help = "Why nodes are down or drained"},
    FLAG_NO_FEDERATION("local"),
    {"long", 'l', FLAG_ON, IN(is_long), .help = "Show more columns"},
    {"noconvert", 0, FLAG_IMPLIED, .help = "Changes nothing: sizes are always in megabytes"},
    {"Node", 'N', FLAG_ON, IN(by_node), .help = "A line for each node of each partition"},
    {"nodes", 'n', FLAG_LIST, IN(nodes), "NODES", .help = "Only these nodes"},
    {"noheader", 'h', FLAG_ON, IN(no_heading), .help = "Leave out the heading"},
    {"partition", 'p', FLAG_LIST, IN(partitions), "LIST", "Only these partitions",
     "SINFO_PARTITION"},
    {"reservation", 'T', FLAG_ON, IN(reservations), .help = "List the reservations"},
    {"responding", 'r', FLAG_ON, IN(responding), .help = "Only nodes that respond"},
    {"sort", 'S', FLAG_TEXT, IN(sort), "KEYS", "Order by these letters: #P,-t", "SINFO_SORT"},
    {"states", 't', FLAG_LIST, IN(states), "LIST",
     .help = "Only these states: idle,mix or idle&drain"},
    {"summarize", 's', FLAG_ON, IN(summary), .help = "A line for each partition"},
    {"verbose", 'v', FLAG_ON, IN(verbose), .help = "Say how many nodes were selected"},
    FLAG_NO_YAML,
};

static void print_fields(void)
{
    catalogue_print(&sinfo_columns);
}

static const struct command_line command_line = {
    "[OPTION...]", "Lists partitions and the states of their nodes.", flags, ARRAY_LEN(flags),
    print_fields,
};

struct sinfo {
    struct options options;
    struct arena arena;
    struct client client;
    struct display display;
    struct format format;
    struct state_filter states;
    struct map node_names; /* of --nodes */
};

/* NULL if no option chooses one. */
static const char *implied_format(const struct options *options)
{
    if (options->summary)
        return "%#9P %.5a %.10l %.16F %N";
    if (options->by_node && options->is_long)
        return "%#9N %.6D %#.9P %.11T %4c %.8z %.6m %.8d %.6w %.8f %20E";
    if (options->by_node)
        return "%#9N %.6D %#.9P %6t";
    if (options->reasons)
        return options->is_long ? "%20E %12U %19H %6t %N" : "%20E %9u %19H %N";
    return options->is_long ? "%#9P %.5a %.10l %.10s %.4r %.8h %.10g %.6D %.11T %N" : NULL;
}

static int choose_format(struct sinfo *sinfo, struct error *err)
{
    const struct options *options = &sinfo->options;
    const char *letters = options->letters, *ours = implied_format(options), *sort = options->sort;
    if (letters && options->named_fields)
        return fail(err, ERR_INVALID, "-O (--Format) is incompatible with -o (--format)");
    if (options->json && (letters || options->named_fields))
        cli_warning("--json prints every field, whatever -o and -O say");
    if (!letters && !ours)
        letters = getenv("SINFO_FORMAT");
    if (!ours)
        ours = "%#9P %.5a %.10l %.6D %.6t %N";

    if (options->named_fields)
        format_read_names(&sinfo->format, &sinfo_columns, options->named_fields, &sinfo->arena);
    else
        format_read_letters(&sinfo->format, &sinfo_columns, letters ? letters : ours, !letters,
                            &sinfo->arena);
    if (!sort)
        sort = options->by_node ? "N" : "#P,-t";
    return format_read_sort(&sinfo->format, &sinfo_columns, sort, &sinfo_configured_order, err);
}

static int read_node_names(struct sinfo *sinfo, struct error *err)
{
    string_vec names = {0};
    int result =
        hostlist_expand(&sinfo->arena, sinfo->options.nodes, HOSTLIST_MOST_NAMES, &names, err);
    vec_each (name, &names)
        map_put_text(&sinfo->node_names, *name, sinfo);
    vec_free(&names);
    return result;
}

static bool wants_node(const struct sinfo *sinfo, const NodeInfo *node)
{
    const struct options *options = &sinfo->options;
    if (options->nodes && !map_get_text(&sinfo->node_names, node->record->name))
        return false;
    if (node->responding ? options->dead : options->responding)
        return false;
    if (options->reasons && !node->record->down && !node->record->drain &&
        !node->record->n_drained_devices)
        return false;
    return state_filter_has(&sinfo->states, node);
}

static bool wants_partition(const struct options *options, const PartitionInfo *partition)
{
    if (options->partitions)
        return text_list_has(options->partitions, partition->name);
    return options->all || partition_is_visible(partition);
}

/* Unless partitions were named, this includes the nodes that are in none. */
static void print_json(const struct sinfo *sinfo, struct grouping *grouping)
{
    struct json_listing listing = {.key = "nodes"};
    struct bitset members = {0};
    bitset_each (index, &grouping->partitions) {
        const PartitionInfo *partition = grouping->site->partitions[index];
        for (size_t i = 0; i < partition->n_nodes; i++)
            bitset_add(&members, partition->nodes[i]);
    }
    if (sinfo->options.partitions)
        bitset_intersect(&grouping->nodes, &members);
    bitset_each (index, &grouping->nodes) {
        struct row row = site_node_row(grouping->site, (uint32_t)index, grouping->display);
        json_listing_add(&listing, node_to_json(&row));
    }
    json_listing_end(&listing);
    bitset_free(&members);
}

static void print_table(const struct sinfo *sinfo, const struct grouping *grouping)
{
    const struct options *options = &sinfo->options;
    struct table table = {.format = &sinfo->format};
    if (!options->no_heading) {
        if (options->is_long || options->iterate)
            output_date();
        output_cluster(options->clusters, &sinfo->display);
    }
    lines_gather(grouping, &table);
    table_print(&table, !options->no_heading);
    table_free(&table);
}

static void print_site(const struct sinfo *sinfo, const Reply *site)
{
    const struct options *options = &sinfo->options;
    struct grouping grouping = {site, &sinfo->display, .exact = options->exact,
                                .by_node = options->by_node};
    for (size_t i = 0; i < site->n_nodes; i++)
        if (wants_node(sinfo, site->nodes[i]))
            bitset_add(&grouping.nodes, i);
    for (size_t i = 0; i < site->n_partitions; i++)
        if (wants_partition(options, site->partitions[i]))
            bitset_add(&grouping.partitions, i);
    if (options->verbose)
        cli_notice("%zu of the %zu nodes of the cluster %s", bitset_count(&grouping.nodes),
                   site->n_nodes, site->cluster);

    if (options->reservations && options->json)
        reservations_print_json(site, &sinfo->display);
    else if (options->reservations)
        reservations_print_table(site, &sinfo->display, !options->no_heading);
    else if (options->json)
        print_json(sinfo, &grouping);
    else
        print_table(sinfo, &grouping);
    bitset_free(&grouping.nodes);
    bitset_free(&grouping.partitions);
}

static int list(void *context, struct error *err)
{
    struct sinfo *sinfo = context;
    struct arena arena = {0};
    Reply *site = site_ask(&sinfo->client, REQUEST__BODY_LIST_NODES, &sinfo->display, &arena, err);
    if (site)
        print_site(sinfo, site);
    arena_free(&arena);
    return site ? 0 : -1;
}

static int run(struct sinfo *sinfo, struct error *err)
{
    const struct options *options = &sinfo->options;
    if (choose_format(sinfo, err) < 0 || (options->nodes && read_node_names(sinfo, err) < 0) ||
        (options->states && state_filter_read(&sinfo->states, options->states, err) < 0))
        return -1;
    if (options->clusters)
        sinfo->client.cluster = options->clusters;
    sinfo->display.ranges = options->is_long;
    return output_repeat(options->iterate, list, sinfo, err);
}

int sinfo_main(int argc, char **argv)
{
    struct sinfo sinfo = {.display = display_from_environment()};
    struct error err;
    client_init(&sinfo.client);
    enum flags_outcome outcome =
        flags_read(&command_line, argc, argv, &sinfo.options, &sinfo.arena, NULL);
    int result = outcome == FLAGS_READ ? run(&sinfo, &err) : outcome == FLAGS_WRONG;
    map_free(&sinfo.node_names);
    state_filter_free(&sinfo.states);
    format_free(&sinfo.format);
    client_close(&sinfo.client);
    arena_free(&sinfo.arena);
    return output_exit_status(result, &err);
}
