/* `berth check`: what Berth makes of a site's files. It contacts nobody. */
#include "admin/json.h"
#include "cgroup/tree.h"

#define CONF_DEFAULT "/etc/berth/slurm.conf"

struct totals {
    size_t nodes, cpus, gpus;
};

static void totals_add(struct totals *totals, const struct node *node)
{
    totals->nodes++;
    totals->cpus += node->cpus;
    vec_each (device, &node->devices)
        totals->gpus += text_equal(device->kind, "gpu");
}

static struct totals totals_of(const struct cluster *cluster)
{
    struct totals totals = {0};
    for (size_t i = 0; cluster && i < cluster->nodes.count; i++)
        totals_add(&totals, cluster->nodes.at[i]);
    return totals;
}

/* What an agent could enforce if it were started here, as this command was. */
struct enforcement_here {
    const char *means, *gaps;
};

static struct enforcement_here enforcement_of(const struct cluster *cluster)
{
    if (!cluster)
        return (struct enforcement_here){"", ""};
    const Containment *wishes = &cluster->settings.containment;
    struct warnings obstacles = {0};
    const CgroupTree *tree = cgroup_tree_plan("berth", NULL, wishes, &memory, &obstacles);
    const char *gaps = cgroup_tree_gaps(tree, wishes, &obstacles, &memory);
    warnings_free(&obstacles);
    return (struct enforcement_here){cgroup_tree_means(tree), gaps};
}

static json_t *findings_json(const struct finding *findings, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_pack("{so si so}", "file", json_text(findings[i].file),
                                              "line", (int)findings[i].line, "message",
                                              json_text(findings[i].message)));
    return list;
}

static void print_json(const struct cluster *cluster, const struct findings *findings)
{
    struct totals totals = totals_of(cluster);
    json_t *settings = json_object();
    for (size_t i = 0; cluster && i < cluster->settings_text.count; i++)
        json_object_set_new(settings, cluster->settings_text.at[i].key,
                            json_text(cluster->settings_text.at[i].value));
    struct enforcement_here here = enforcement_of(cluster);
    json_print(json_pack("{sI sI sI sI so so so so so}", "nodes", (json_int_t)totals.nodes,
                         "partitions", (json_int_t)(cluster ? cluster->partitions.count : 0),
                         "cpus", (json_int_t)totals.cpus, "gpus", (json_int_t)totals.gpus,
                         "warnings", findings_json(findings->warnings.at, findings->warnings.count),
                         "errors", findings_json(findings->errors.at, findings->errors.count),
                         "settings", settings, "containment", json_text(here.means), "not_enforced",
                         json_text(here.gaps)));
}

static PRINTF(1, 2) void print_line(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *text = arena_vprintf(&memory, format, args);
    va_end(args);
    struct buf line = {0};
    text_put_printable(&line, text);
    puts(buf_text(&line));
    buf_free(&line);
}

static const char *totals_text(struct totals totals)
{
    return arena_printf(&memory, "%s, %s, %s", counted(totals.nodes, "node"),
                        counted(totals.cpus, "CPU"), counted(totals.gpus, "GPU"));
}

static void print_partition(const struct cluster *cluster, const struct partition *partition)
{
    struct totals totals = {0};
    struct buf limit = {0};
    bitset_each (index, &partition->nodes)
        totals_add(&totals, cluster->nodes.at[index]);
    duration_format(&limit, partition->max_time);
    print_line("  %-24s %s, MaxTime=%s PriorityTier=%u State=%s%s", partition->name,
               totals_text(totals), buf_text(&limit), partition->priority_tier,
               partition_state_name(partition->state),
               partition == cluster->default_partition ? " Default=YES" : "");
    buf_free(&limit);
}

static void print_honoured(const struct cluster *cluster)
{
    puts("Settings in force:");
    vec_each (setting, &cluster->settings_text)
        if (!text_equal(setting->value, "(null)"))
            print_line("  %-24s %s", setting->key, setting->value);
    puts("\nPartitions:");
    vec_each (partition, &cluster->partitions)
        print_partition(cluster, *partition);
    struct enforcement_here here = enforcement_of(cluster);
    puts("\nAn agent on this host, started as this command was:");
    print_line("  %-24s %s", "Containment", here.means);
    if (*here.gaps)
        print_line("  %-24s %s", "Not enforced", here.gaps);
    putchar('\n');
}

static void print_findings(const char *title, const struct finding *findings, size_t count)
{
    if (!count)
        return;
    puts(title);
    struct buf line = {0};
    for (size_t i = 0; i < count; i++) {
        buf_clear(&line);
        finding_format(&findings[i], &line);
        printf("  %s\n", buf_text(&line));
    }
    buf_free(&line);
    putchar('\n');
}

static void print_report(const struct cluster *cluster, const struct findings *findings)
{
    if (cluster)
        print_honoured(cluster);
    print_findings("Warnings:", findings->warnings.at, findings->warnings.count);
    print_findings("Errors:", findings->errors.at, findings->errors.count);
    const char *warnings = counted(findings->warnings.count, "warning");
    if (cluster && !findings->errors.count)
        printf("Berth can run this site: %s in %s, with %s.\n", totals_text(totals_of(cluster)),
               counted(cluster->partitions.count, "partition"), warnings);
    else
        printf("Berth cannot run this site: %s and %s.\n", counted(findings->errors.count, "error"),
               warnings);
}

int check_main(int argc, char **argv, UNUSED struct error *err)
{
    const char *conf = getenv("SLURM_CONF"), *json = NULL;
    const struct command_option options[] = {
        {"conf", "F", &conf, "the site's slurm.conf ($SLURM_CONF, or " CONF_DEFAULT ")"},
        {"json", NULL, &json, "print JSON"},
        {0},
    };
    options_parse(
        argc, argv,
        "berth check [--conf F] [--json]\n\n"
        "Reads a slurm.conf, and the files beside it, such as gres.conf and cgroup.conf.\n"
        "Lists what is in force, what has no effect and what is wrong. Exits with 1 on errors.",
        options, NULL);

    struct findings findings = {0};
    struct cluster *cluster = config_load(conf && *conf ? conf : CONF_DEFAULT, &findings);
    if (cluster)
        filter_try(&cluster->settings, &findings);
    (json ? print_json : print_report)(cluster, &findings);
    int status = findings.errors.count ? 1 : 0;
    cluster_destroy(cluster);
    findings_free(&findings);
    return status;
}
