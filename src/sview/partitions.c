/* The tab of partitions: the sums of their nodes and their jobs. */
#include "base/sizes.h"
#include "base/text.h"
#include "sview/tab.h"
#include "view/node_fields.h"

enum {
    BAR_WIDTH = 12
};

struct partition {
    const PartitionInfo *info;
    size_t index;
    const char *name, *state;
    int64_t nodes, idle, out, cpus, used_cpus, gpu_milli, used_gpu_milli, running, waiting;
    int64_t tier, time_limit;
    bool is_mine;
};

static void put_name(struct buf *out, const void *item, UNUSED seconds now)
{
    const struct partition *partition = item;
    text_put_printable(out, partition->name);
    buf_puts(out, partition->info->is_default ? "*" : "");
}

static void put_state(struct buf *out, const void *item, UNUSED seconds now)
{
    const char *state = ((const struct partition *)item)->state;
    styled_put(out, text_equal_nocase(state, "up") ? TONE_GOOD : TONE_BAD, state);
}

static void put_cpus(struct buf *out, const void *item, UNUSED seconds now)
{
    const struct partition *partition = item;
    buf_printf(out, "%jd/%jd", (intmax_t)partition->used_cpus, (intmax_t)partition->cpus);
}

static void put_gpus(struct buf *out, const void *item, UNUSED seconds now)
{
    const struct partition *partition = item;
    if (!partition->gpu_milli)
        return;
    count_format_milli(out, (uint64_t)partition->used_gpu_milli);
    buf_putc(out, '/');
    count_format_milli(out, (uint64_t)partition->gpu_milli);
}

/* Of its GPUs, or if it has none, of its CPUs. */
static int64_t held_percent(const void *item, UNUSED seconds now)
{
    const struct partition *partition = item;
    if (partition->gpu_milli)
        return 100 * partition->used_gpu_milli / partition->gpu_milli;
    return partition->cpus ? 100 * partition->used_cpus / partition->cpus : 0;
}

static void put_held(struct buf *out, const void *item, seconds now)
{
    int64_t percent = held_percent(item, now);
    styled_put_bar(out, TONE_GOOD, percent, 100, BAR_WIDTH);
    buf_printf(out, " %3d%%", (int)percent);
}

#define OF(member) MEMBER(struct partition, member)

static const struct field fields[] = {
    {"PARTITION", OF(name), .put = put_name},
    {"STATE", OF(state), .put = put_state},
    {"TIER", OF(tier), .expendable = 10},
    {"TIME LIMIT", OF(time_limit), .notation = IN_SECONDS, .expendable = 9},
    {"NODES", OF(nodes), .expendable = 4},
    {"IDLE", OF(idle), .expendable = 6},
    {"OUT", OF(out), .expendable = 7},
    {"CPUS", OF(used_cpus), .put = put_cpus, .expendable = 8},
    {"GPUS", OF(used_gpu_milli), .put = put_gpus, .expendable = 1},
    {"HELD", .number = held_percent, .put = put_held, .aligns_left = true, .expendable = 5},
    {"RUNNING", OF(running), .expendable = 3},
    {"PENDING", OF(waiting), .expendable = 2},
};

static void add_node(struct partition *partition, const NodeInfo *node)
{
    bool is_out = !node_takes_jobs(node);
    partition->nodes++;
    partition->out += is_out;
    partition->idle += !is_out && !node_is_busy(node);
    partition->cpus += node->cpus;
    partition->used_cpus += node_used_cpus(node);
    for (size_t i = 0; i < node->n_devices; i++) {
        if (device_is_gpu(node->devices[i])) {
            partition->gpu_milli += (int64_t)node->devices[i]->milli;
            partition->used_gpu_milli += (int64_t)node->devices[i]->used_milli;
        }
    }
}

/* A waiting job counts in each of its partitions. */
static void add_job(const struct map *partitions, const struct summary *job, uid_t uid)
{
    for (const char *at = job->partition; *(at += *at == ',');) {
        size_t length = strcspn(at, ",");
        struct partition *partition = map_get(partitions, at, length);
        at += length;
        if (!partition)
            continue;
        partition->running += job->state == JOB_STATE__RUNNING;
        partition->waiting += job->state == JOB_STATE__PENDING ? job->tasks : 0;
        partition->is_mine |= job->uid == uid && !summary_has_ended(job);
    }
}

static bool collect(struct harvest *harvest)
{
    const struct picture *picture = harvest->picture;
    const Reply *site = picture->site.reply;
    if (!site)
        return false;
    struct partition *all = ARENA_ARRAY(harvest->arena, struct partition, site->n_partitions);
    struct map by_name = {0};
    for (size_t i = 0; i < site->n_partitions; i++) {
        const PartitionInfo *info = site->partitions[i];
        all[i] = (struct partition){info,
                                    i,
                                    info->name,
                                    info->state,
                                    .tier = info->priority_tier,
                                    .time_limit = info->max_time};
        for (size_t k = 0; k < info->n_nodes; k++)
            add_node(&all[i], site->nodes[info->nodes[k]]);
        map_put_text(&by_name, info->name, &all[i]);
    }
    map_each (entry, &picture->jobs)
        add_job(&by_name, entry->value, picture->uid);
    for (size_t i = 0; i < site->n_partitions; i++)
        if (harvest->only_mine ? all[i].is_mine : !picture_hides_partition(picture, all[i].name))
            vec_push(&harvest->items, &all[i]);
    map_free(&by_name);
    return true;
}

static int compare(const void *a, const void *b)
{
    return COMPARE(((const struct partition *)a)->index, ((const struct partition *)b)->index);
}

static void put_key(struct buf *out, const void *item)
{
    buf_puts(out, ((const struct partition *)item)->name);
}

static void details(string_vec *words, const void *item, struct arena *arena)
{
    const struct partition *partition = item;
    WORDS_ADD(words, "scontrol", "show", "partition", arena_strdup(arena, partition->name));
}

const struct tab partitions_tab = {
    "Partitions", "The cluster has no partitions.",
    fields,       ARRAY_LEN(fields),
    collect,      compare,
    put_key,      .details = details,
};
