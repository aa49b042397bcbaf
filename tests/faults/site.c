#include "site.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "config/config.h"

static const struct {
    const char *name;
    int first, last;
    const char *settings;
} partitions[] = {
    {"main", 0, 7, "Default=YES"},
    {"high", 0, 5, "PriorityTier=2 PreemptMode=OFF"},
    {"east", 0, 4, ""},
    {"west", 3, 7, ""},
};

int node_named(const char *name)
{
    return name[1] - '0';
}

node_mask partition_nodes(const char *name)
{
    for (size_t i = 0; i < ARRAY_LEN(partitions); i++)
        if (text_equal(partitions[i].name, name))
            return (2U << partitions[i].last) - (1U << partitions[i].first);
    return 0;
}

static void print_settings(const struct world *world, const struct edition *edition,
                           struct buf *conf)
{
    buf_printf(conf,
               "SchedulerPolicy=%s\nPlacementPolicy=%s\nLicenses=tool:%u\nMinJobAge=%u\n"
               "SlurmdTimeout=%d\nKillWait=%d\nReturnToService=1\nTopologyLevels=zone,rack\n"
               "SelectTypeParameters=CR_Core_Memory\nDefMemPerCPU=256\nGresTypes=gpu\n"
               "MaxBatchRequeue=%d\n",
               edition->policy, edition->placement, edition->licenses, edition->job_age,
               NODE_TIMEOUT, KILL_WAIT, MOST_NODE_FAILURES);
    if (has(world, PREEMPTION))
        buf_printf(conf, "PreemptType=preempt/%s\nPreemptMode=%s\n", edition->preempt_type,
                   edition->preempt_mode);
    if (edition->is_multifactor)
        buf_puts(conf, "PriorityType=priority/multifactor\nPriorityWeightAge=1000\n"
                       "PriorityWeightFairshare=1000\nPriorityWeightQOS=1000\n");
    if (has(world, HOOKS))
        buf_puts(conf, "Prolog=/bin/true\nEpilog=/bin/true\n");
}

static void print_nodes(const struct edition *edition, struct buf *conf)
{
    int last = NODES - 1 - edition->lacks_last_node;
    for (int i = 0; i <= last; i++)
        buf_printf(conf,
                   "NodeName=n%d Sockets=2 CoresPerSocket=%d RealMemory=%d Gres=gpu:%s:%d "
                   "Bandwidth=%dG Labels=zone:z%d,rack:r%d\n",
                   i, NODE_CPUS / 2, NODE_MIB, i < ZONE_NODES ? "a100" : "h100", NODE_GPUS,
                   NODE_GBITS, i / ZONE_NODES, i / RACK_NODES);
    buf_printf(conf, "VolumeName=data Nodes=n[0-%d]\n", ZONE_NODES - 1);
    for (size_t i = 0; i < ARRAY_LEN(partitions); i++)
        buf_printf(conf, "PartitionName=%s Nodes=n[%d-%d] GraceTime=%u %s\n", partitions[i].name,
                   partitions[i].first, MIN(partitions[i].last, last), edition->grace,
                   partitions[i].settings);
}

static void write_file(struct world *world, const char *name, const char *text)
{
    const char *path = TEXT(world, "%s/%s", world->site->folder, name);
    unlink(path); /* truncating would make some file systems wait for the disk */
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    EXPECT(world, fd >= 0 && write_all(fd, text, strlen(text)) == 0, "cannot write %s", path);
    close(fd);
}

void site_edit(struct world *world)
{
    struct edition *edition = &world->site->on_disk;
    edition->policy = ONE_OF(world, "adaptive", "easy", "conservative", "fcfs", "sjf");
    edition->placement = ONE_OF(world, "fragment", "pack", "dominant", "first");
    edition->preempt_type = ONE_OF(world, "partition_prio", "qos");
    edition->preempt_mode = ONE_OF(world, "REQUEUE", "REQUEUE", "CANCEL", "REQUEUE,WITHIN");
    edition->is_multifactor = one_in(world, 3);
    edition->lacks_last_node = !world->is_calm && sometimes(world, RECONFIGURATION, 4);
    edition->licenses = 2 + below(world, 2);
    edition->grace = 20 * below(world, 2);
    edition->job_age = one_in(world, 2) ? 20 : LONGEST_JOB_AGE;
    TRACE(world, "slurm.conf: %s, %s, preempt/%s %s, grace %u, %u licences, MinJobAge=%u%s%s",
          edition->policy, edition->placement,
          has(world, PREEMPTION) ? edition->preempt_type : "none", edition->preempt_mode,
          edition->grace, edition->licenses, edition->job_age,
          edition->is_multifactor ? ", multifactor" : "",
          edition->lacks_last_node ? ", no n7" : "");

    struct buf conf = {0};
    print_settings(world, edition, &conf);
    print_nodes(edition, &conf);
    write_file(world, "slurm.conf", buf_text(&conf));
    buf_free(&conf);
}

void site_open(struct world *world, const char *folder)
{
    world->site = ARENA_NEW(&world->arena, struct site);
    world->site->folder = folder;
    site_edit(world);
}

struct cluster *site_load(struct world *world)
{
    struct findings findings = {0};
    struct cluster *cluster =
        config_load(TEXT(world, "%s/slurm.conf", world->site->folder), &findings);
    EXPECT(world, cluster, "slurm.conf: %s", findings.errors.at[0].message);
    findings_free(&findings);
    return cluster;
}

void site_remove(const char *folder)
{
    char *path = xasprintf("%s/slurm.conf", folder);
    unlink(path);
    free(path);
    rmdir(folder);
}
