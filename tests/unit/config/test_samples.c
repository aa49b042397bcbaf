/* Whole sites: the four samples, and one at the limit of size. */
#include "unit.h"

#include "base/file.h"
#include "base/text.h"
#include "site.h"

static struct cluster *load_sample(const char *name)
{
    char *path = xasprintf(SAMPLES_DIR "/%s/slurm.conf", name);
    struct cluster *cluster = site_load_path(path);
    free(path);
    assert_string_equal(site_errors(), "");
    assert_null(strstr(site_warnings(), "unknown"));
    return cluster;
}

/* As a row of partitions.tsv. */
static void partition_describe(const char *site, const char *name, struct buf *row)
{
    const struct cluster *cluster = load_sample(site);
    const struct partition *partition = cluster_find_partition(cluster, name);
    unsigned cpus = 0;
    bitset_each (index, &partition->nodes)
        cpus += cluster->nodes.at[index]->cpus;
    buf_printf(row, "%s\t%s\t%zu\t%u\t%s\t%u\t%s\t", site, name, bitset_count(&partition->nodes),
               cpus, partition == cluster->default_partition ? "YES" : "NO",
               partition->priority_tier, partition->preempt_mode);
    if (partition->default_time)
        duration_format(row, partition->default_time);
    buf_puts(row, partition->default_time ? "\t" : "NONE\t");
    duration_format(row, partition->max_time);
    buf_printf(row, "\t%s\t%s\t", partition->oversubscribe, partition_state_name(partition->state));
    buf_puts(row, site_names(cluster, &partition->nodes));
}

TEST(partitions_are_as_slurm_reads_them)
{
    struct arena arena = {0};
    struct buf text = {0}, row = {0};
    struct error err;
    string_vec lines = {0};
    assert_int_equal(file_read(SAMPLES_DIR "/partitions.tsv", 1 << 20, &text, &err), 0);
    text_split(&arena, buf_text(&text), "\n", &lines);
    assert_true(lines.count > 1);
    for (size_t i = 1; i < lines.count; i++) {
        string_vec cells = {0};
        text_split(&arena, lines.at[i], "\t", &cells);
        buf_clear(&row);
        partition_describe(cells.at[0], cells.at[1], &row);
        assert_string_equal(buf_text(&row), lines.at[i]);
        vec_free(&cells);
    }
    vec_free(&lines);
    buf_free(&text);
    buf_free(&row);
    arena_free(&arena);
}

TEST(the_lab_box_has_its_gpus_beside_their_cores)
{
    const struct cluster *cluster = load_sample("lab-box");
    assert_string_equal(cluster->settings.cluster_name, "labbox");
    assert_string_equal(site_devices(cluster, "localhost"),
                        "gpu::/dev/nvidia0:0-5 gpu::/dev/nvidia1:6-11");
}

TEST(a_site_may_reach_the_limit_of_nodes_but_not_pass_it)
{
    const struct cluster *cluster =
        site_load("NodeName=n[1-131072] CPUs=64 RealMemory=1T Gres=gpu:8\n" PARTITION, "gres.conf",
                  "Name=gpu File=/dev/nvidia[0-7] Cores=0-63\n");
    assert_int_equal(bitset_count(&cluster->default_partition->nodes), 131072);
    assert_int_equal(vec_last(&cluster->nodes)->devices.count, 8);
    assert_null(site_load("NodeName=n[0-131072]\n"));
    assert_contains(site_errors(), "limit of 131072");
}
