/* What a job could ask for instead. A kind of change is a function here, and a row of a table. */
#include "base/sizes.h"
#include "base/text.h"
#include "core/pods/pods.h"
#include "core/why/case.h"
#include "model/inherit.h"
#include "model/rule.h"

enum {
    MOST_PARTS = 8,  /* that are given levers */
    MOST_OTHERS = 8, /* partitions, QOS or types of GPU */
};

struct workshop {
    struct job_case *job;
    const Part *part;
    uint32_t index;
};

/* Valid until the next is added. */
static struct lever *add_lever(struct workshop *shop, const char *option, const char *key)
{
    vec_push(&shop->job->levers, (struct lever){shop->index, option, .key = key});
    return &vec_last(&shop->job->levers);
}

static void add_value(struct lever *lever, const char *value, bool is_modest)
{
    if (lever->count == MOST_SETTINGS ||
        (lever->count && text_equal(lever->values[lever->count - 1], value)))
        return;
    lever->values[lever->count++] = value;
    if (is_modest)
        lever->modest = lever->count;
}

static struct lever *add_choice(struct workshop *shop, const char *option, const char *key,
                                const char *value)
{
    struct lever *lever = add_lever(shop, option, key);
    add_value(lever, value, true);
    return lever;
}

/* For an option that an empty value drops. */
static void add_drop(struct workshop *shop, const char *option, const char *key, const char *value)
{
    if (*value)
        add_choice(shop, option, key, "")->rule =
            arena_printf(shop->job->arena, "--%s=%s", option, value);
}

static const char *formatted(const struct workshop *shop, void (*format)(struct buf *, uint64_t),
                             uint64_t value)
{
    struct buf text = {0};
    format(&text, value);
    return arena_take(shop->job->arena, &text);
}

static void format_count(struct buf *out, uint64_t count)
{
    buf_put_number(out, count, 0);
}

/* The next round number down: 7, 6, ... for small ones, then 48, 32, 24, 16, 12. */
static uint64_t step_down(uint64_t number)
{
    if (number <= 8)
        return number ? number - 1 : 0;
    uint64_t power = UINT64_C(1) << (63 - __builtin_clzll(number - 1));
    return power + power / 2 < number ? power + power / 2 : power;
}

/* Round numbers below `asked`, down to `least`, each after the prefix. */
static void add_fewer(struct workshop *shop, struct lever *lever, const char *prefix,
                      void (*format)(struct buf *, uint64_t), uint64_t asked, uint64_t least)
{
    for (uint64_t fewer = step_down(asked); fewer >= MAX(least, 1U); fewer = step_down(fewer))
        add_value(lever,
                  arena_printf(shop->job->arena, "%s%s", prefix, formatted(shop, format, fewer)),
                  fewer >= asked / 2);
}

/* ---- Rules ---- */

/* The option's whole list, with one rule changed, or left out if `changed` is NULL. */
static const char *rules_with(const struct workshop *shop, const Rule *rule, const Rule *changed)
{
    struct buf text = {0};
    for (size_t i = 0; i < shop->part->n_rules; i++) {
        const Rule *other = shop->part->rules[i];
        if (other->kind != rule->kind || other->soft != rule->soft || (other == rule && !changed))
            continue;
        buf_separate(&text, ",");
        rule_format_value(other == rule ? changed : other, &text);
    }
    return arena_take(shop->job->arena, &text);
}

static void widen(struct workshop *shop, struct lever *lever, const Rule *rule)
{
    const struct topology *topology = &shop->job->core->cluster->topology;
    const struct level *level = topology_find_level(topology, rule->level);
    Rule wider = *rule;
    for (size_t i = level && level->index < topology->ladder ? level->index : 0; i--;) {
        wider.level = topology->levels.at[i]->name;
        add_value(lever, rules_with(shop, rule, &wider), true);
    }
}

/* To keep apart from a job within a narrower domain is to give up less. */
static void narrow(struct workshop *shop, struct lever *lever, const Rule *rule)
{
    const struct topology *topology = &shop->job->core->cluster->topology;
    const struct level *level = topology_find_level(topology, rule->level);
    Rule narrower = *rule;
    for (size_t i = level ? level->index + 1 : SIZE_MAX; i < topology->ladder; i++) {
        narrower.level = topology->levels.at[i]->name;
        add_value(lever, rules_with(shop, rule, &narrower), true);
    }
}

static void skew(struct workshop *shop, struct lever *lever, const Rule *rule)
{
    Rule looser = *rule;
    uint32_t replicas = shop->job->spec->replicas;
    uint32_t workers = replicas ? replicas : MAX(shop->part->tasks, shop->part->min_nodes);
    for (looser.skew = MAX(rule->skew, 1U) + 1; looser.skew < MIN(workers, rule->skew + 8);
         looser.skew++)
        add_value(lever, rules_with(shop, rule, &looser), true);
}

static void loosen_rules(struct workshop *shop)
{
    static const struct {
        const char *keys[2]; /* hard, and soft */
        void (*loosen)(struct workshop *, struct lever *, const Rule *);
    } kinds[] = {
        [RULE__KIND__WITHIN] = {{"Within", "PreferWithin"}, widen},
        [RULE__KIND__ACROSS] = {{"Across", "PreferAcross"}, skew},
        [RULE__KIND__NEAR] = {{"Near", "PreferNear"}, widen},
        [RULE__KIND__APART] = {{"Apart", "PreferApart"}, narrow},
    };
    for (size_t i = 0; i < shop->part->n_rules; i++) {
        const Rule *rule = shop->part->rules[i];
        if ((size_t)rule->kind >= ARRAY_LEN(kinds) || (rule->soft && !rule->wait))
            continue;
        struct lever *lever =
            add_lever(shop, rule_option(rule), kinds[rule->kind].keys[rule->soft != 0]);
        Rule impatient = *rule;
        impatient.wait = 0;
        if (!rule->soft)
            kinds[rule->kind].loosen(shop, lever, rule);
        add_value(lever, rules_with(shop, rule, rule->soft ? &impatient : NULL), true);

        struct buf text = {0};
        rule_format(rule, &text);
        lever->rule = arena_take(shop->job->arena, &text);
        lever->level = rule->level;
        lever->spreads = rule->kind == RULE__KIND__ACROSS;
        lever->is_soft = rule->soft;
    }
}

static void loosen_switches(struct workshop *shop)
{
    const Part *part = shop->part;
    struct arena *arena = shop->job->arena;
    if (part->switches && inquiry_holds_out_until(shop->job->inquiry)) {
        struct lever *lever =
            add_choice(shop, "switches", "Switches", arena_printf(arena, "%u@0", part->switches));
        lever->rule = arena_printf(arena, "--switches=%u", part->switches);
        lever->level = part->switches == 1 ? LEVEL_SWITCH : NULL;
        lever->is_soft = true;
    }
    if (part->segment) {
        struct lever *lever = add_lever(shop, "segment", "Segment");
        for (uint32_t size = part->segment; size % 2 == 0 && size > 2; size /= 2)
            add_value(lever, formatted(shop, format_count, size / 2), true);
        add_value(lever, "0", true);
        lever->rule = arena_printf(arena, "--segment=%u", part->segment);
    }
}

/* ---- Traffic ---- */

static void lower_rate(struct workshop *shop, const char *option, const char *key, uint64_t rate)
{
    if (!rate)
        return;
    struct lever *lever = add_lever(shop, option, key);
    for (uint64_t eighths = 6; eighths; eighths -= eighths > 2 ? 2 : 1)
        add_value(lever, formatted(shop, rate_format_bits, rate / 8 * eighths), eighths >= 4);
    add_value(lever, "0", false);
    lever->rule =
        arena_printf(shop->job->arena, "--%s=%s", option, formatted(shop, rate_format_bits, rate));
}

/* The option's whole list, with one volume at that rate; or without it if that is negative. */
static const char *volumes_with(const struct workshop *shop, const VolumeAsk *changed, int64_t rate)
{
    struct buf text = {0};
    for (size_t i = 0; i < shop->part->n_volumes; i++) {
        const VolumeAsk *ask = shop->part->volumes[i];
        uint64_t bits = ask == changed ? (uint64_t)rate : ask->bandwidth;
        if (ask == changed && rate < 0)
            continue;
        buf_separate(&text, ",");
        buf_printf(&text, "%s%s%s", ask->name, bits ? ":" : "",
                   bits ? formatted(shop, rate_format_bits, bits) : "");
    }
    return arena_take(shop->job->arena, &text);
}

static void lessen_traffic(struct workshop *shop)
{
    const Part *part = shop->part;
    lower_rate(shop, "bandwidth", "Bandwidth", part->bandwidth);
    lower_rate(shop, "mem-bandwidth", "MemoryBandwidth", part->memory_bandwidth);
    for (size_t i = 0; i < part->n_volumes; i++) {
        const VolumeAsk *ask = part->volumes[i];
        struct lever *lever = add_lever(shop, "volume", "Volume");
        for (int eighths = 6; ask->bandwidth && eighths >= 0; eighths -= eighths > 2 ? 2 : 1)
            add_value(lever, volumes_with(shop, ask, (int64_t)(ask->bandwidth / 8) * eighths),
                      eighths >= 4);
        add_value(lever, volumes_with(shop, ask, -1), false);
        lever->rule = arena_printf(shop->job->arena, "--volume=%s", ask->name);
    }
}

/* ---- Choosiness ---- */

/* In a job of several parts, some options also hold in the parts that follow. */
static bool is_last(const struct workshop *shop)
{
    return shop->index + 1 == shop->job->spec->n_parts;
}

static void drop_choosiness(struct workshop *shop)
{
    const Part *part = shop->part;
    add_drop(shop, "constraint", "Features", part->constraint);
    add_drop(shop, "nodelist", "ReqNodeList", part->nodelist);
    if (is_last(shop))
        add_drop(shop, "exclude", "ExcNodeList", part->exclude);
    if (shop->job->spec->n_parts == 1 && *part->reservation)
        add_choice(shop, "reservation", "Reservation", "");
    if (part->sharing == PART__SHARING__EXCLUSIVE ||
        part->sharing == PART__SHARING__EXCLUSIVE_USER) {
        struct lever *lever = add_choice(shop, "exclusive", NULL, "oversubscribe");
        lever->rule =
            part->sharing == PART__SHARING__EXCLUSIVE ? "--exclusive" : "--exclusive=user";
    }
}

/* ---- Time, partitions and QOS ---- */

static void shorten(struct workshop *shop)
{
    static const seconds minutes[] = {20160, 10080, 7200, 4320, 2880, 2160, 1440, 1080, 720,
                                      600,   480,   360,  300,  240,  180,  120,  90,   60,
                                      45,    30,    20,   15,   10,   5,    3,    2,    1};
    struct job_case *job = shop->job;
    seconds asked = job->record->time_limit, most = inquiry_most_time(job->inquiry);
    if (shop->index)
        return;
    struct lever *lever = add_lever(shop, "time", "TimeLimit");
    if (most < asked && most >= MINUTE)
        add_value(lever, case_duration(job, most - most % MINUTE), true);
    for (size_t i = 0; i < ARRAY_LEN(minutes); i++) {
        seconds limit = minutes[i] * MINUTE;
        if (limit < MIN(asked, most) && limit >= job->spec->time_min)
            add_value(lever, case_duration(job, limit), limit >= MIN(asked, DAY) / 2);
    }
}

static void change_partition(struct workshop *shop)
{
    size_t count = 0;
    vec_each (partition, &shop->job->core->cluster->partitions)
        if (!(*partition)->hidden && (*partition)->state == PARTITION_UP &&
            !text_list_has(shop->part->partitions, (*partition)->name) && count++ < 4 * MOST_OTHERS)
            add_choice(shop, "partition", "Partition", (*partition)->name);
}

/* Only those that the owner has been given, even where others are not refused. */
static void change_qos(struct workshop *shop)
{
    struct job_case *job = shop->job;
    const struct owner *owner = job->entry->job.owner;
    const struct association *association =
        roster_find_association(job->core->roster, owner->account, owner->user, "");
    if (shop->index || !association)
        return;
    string_vec names = {0};
    association_qos(association, &names);
    for (size_t i = 0; i < MIN(names.count, (size_t)MOST_OTHERS); i++)
        if (!text_equal(names.at[i], *job->spec->qos ? job->spec->qos : QOS_DEFAULT))
            add_choice(shop, "qos", "QOS", names.at[i]);
    vec_free(&names);
}

/* ---- GPUs ---- */

/* The part's GPUs, if they are asked for in one way. */
static const DeviceAsk *gpus_of(const Part *part)
{
    const DeviceAsk *found = NULL;
    for (size_t i = 0; i < part->n_devices; i++) {
        if (!text_equal(part->devices[i]->kind, "gpu"))
            continue;
        if (found)
            return NULL;
        found = part->devices[i];
    }
    return found;
}

/* The other devices of the same option, each followed by a comma. */
static const char *other_devices(const struct workshop *shop, const DeviceAsk *gpus)
{
    struct buf text = {0};
    for (size_t i = 0; i < shop->part->n_devices; i++) {
        const DeviceAsk *ask = shop->part->devices[i];
        if (ask != gpus && ask->per == gpus->per)
            buf_printf(&text, "%s:%s%s%s,", ask->kind, ask->type, *ask->type ? ":" : "",
                       formatted(shop, count_format_milli, ask->milli));
    }
    return arena_take(shop->job->arena, &text);
}

/* Sets what each value must start with, or returns NULL if no one option will do. --gres and
 * --gpus-per-node may not disagree on one command line, so it takes the one that was typed. */
static struct lever *add_gpu_lever(struct workshop *shop, const DeviceAsk *gpus, const char *type,
                                   const char **prefix)
{
    static const char *const names[][2] = {
        [DEVICE_ASK__PER__NODE] = {"gpus-per-node", "Gres"},
        [DEVICE_ASK__PER__JOB] = {"gpus", "TresPerJob"},
        [DEVICE_ASK__PER__TASK] = {"gpus-per-task", "TresPerTask"},
        [DEVICE_ASK__PER__SOCKET] = {"gpus-per-socket", "TresPerSocket"},
    };
    const char *line = shop->job->spec->submit_line, *others = other_devices(shop, gpus);
    bool is_gres = gpus->per == DEVICE_ASK__PER__NODE && !strstr(line, "--gpus-per-n");
    if ((size_t)gpus->per >= ARRAY_LEN(names) ||
        (!is_gres && (*others || (!gpus->per && strstr(line, "--gres")))))
        return NULL;
    *prefix = arena_printf(shop->job->arena, "%s%s%s%s", others, is_gres ? "gpu:" : "", type,
                           *type ? ":" : "");
    struct lever *lever =
        add_lever(shop, is_gres ? "gres" : names[gpus->per][0], names[gpus->per][1]);
    lever->key_prefix = is_gres ? "" : "gpu:";
    return lever;
}

static void list_gpu_types(const struct cluster *cluster, string_vec *types)
{
    vec_each (node, &cluster->nodes) {
        const char *last = NULL;
        vec_each (device, &(*node)->devices) {
            if (device->type != last && *device->type && text_equal(device->kind, "gpu") &&
                !text_is_among(device->type, types->at, types->count))
                vec_push(types, device->type);
            last = device->type;
        }
    }
}

static void change_gpu_type(struct workshop *shop)
{
    const DeviceAsk *gpus = gpus_of(shop->part);
    string_vec types = {0};
    if (gpus && *gpus->type)
        list_gpu_types(shop->job->core->cluster, &types);
    for (size_t i = 0; i < MIN(types.count, (size_t)MOST_OTHERS); i++) {
        const char *prefix;
        struct lever *lever = text_equal(types.at[i], gpus->type)
                                  ? NULL
                                  : add_gpu_lever(shop, gpus, types.at[i], &prefix);
        if (lever)
            add_value(lever,
                      arena_printf(shop->job->arena, "%s%s", prefix,
                                   formatted(shop, count_format_milli, gpus->milli)),
                      true);
    }
    vec_free(&types);
}

static void ask_fewer_gpus(struct workshop *shop)
{
    const DeviceAsk *gpus = gpus_of(shop->part);
    const char *prefix;
    struct lever *lever = gpus ? add_gpu_lever(shop, gpus, gpus->type, &prefix) : NULL;
    if (lever)
        add_fewer(shop, lever, prefix, format_count, DIV_CEIL(gpus->milli, MILLI),
                  gpus->per == DEVICE_ASK__PER__JOB ? shop->part->min_nodes : 1);
}

/* ---- Nodes, CPUs and memory ---- */

/* What is asked for as a whole may be dealt over more nodes. */
static void allow_more_nodes(struct workshop *shop)
{
    const Part *part = shop->part;
    const DeviceAsk *gpus = gpus_of(part);
    uint64_t pieces = part->tasks;
    if (gpus && gpus->per == DEVICE_ASK__PER__JOB && !pieces)
        pieces = gpus->milli / MILLI;
    if (!part->max_nodes || part->tasks_per_node || (gpus && gpus->per == DEVICE_ASK__PER__NODE))
        return;
    struct lever *lever = add_lever(shop, "nodes", "NumNodes");
    for (uint64_t most = 2 * (uint64_t)part->max_nodes; most / 2 < pieces; most *= 2)
        add_value(
            lever,
            arena_printf(shop->job->arena, "%u-%ju", part->min_nodes, (uintmax_t)MIN(most, pieces)),
            true);
}

static void ask_fewer_nodes(struct workshop *shop)
{
    const Part *part = shop->part;
    add_fewer(shop, add_lever(shop, "nodes", "NumNodes"), "", format_count, part->min_nodes, 1);
    add_fewer(shop, add_lever(shop, "ntasks", "NumTasks"), "", format_count, part->tasks,
              MAX(part->min_nodes, part->tasks / 16));
}

static void ask_fewer_cpus(struct workshop *shop)
{
    const Part *part = shop->part;
    add_fewer(shop, add_lever(shop, "cpus-per-task", "CPUsPerTask"), "", format_count,
              part->cpu_milli_per_task / MILLI, 1);
    add_fewer(shop, add_lever(shop, "cpus-per-gpu", NULL), "", format_count, part->cpus_per_gpu, 1);
}

static void ask_less_memory(struct workshop *shop)
{
    static const char *const names[][2] = {
        [PART__MEMORY_PER__NODE] = {"mem", "MinMemoryNode"},
        [PART__MEMORY_PER__CPU] = {"mem-per-cpu", "MinMemoryCPU"},
        [PART__MEMORY_PER__GPU] = {"mem-per-gpu", NULL},
    };
    const Part *part = shop->part;
    size_t per = part->memory_per;
    if (per && per < ARRAY_LEN(names) && is_last(shop))
        add_fewer(shop, add_lever(shop, names[per][0], names[per][1]), "", size_format_mib,
                  part->memory_mib, part->memory_mib / 8);
}

/* ---- The whole ---- */

/* Nothing else can help while one of these holds. */
static void open_gates(struct workshop *shop)
{
    const struct job_case *job = shop->job;
    if (job->spec->begin > job->core->now)
        add_choice(shop, "begin", "StartTime", "now");
    if (job->entry->reason == REASON__DEPENDENCY_NEVER)
        add_choice(shop, "dependency", "Dependency", "");
}

void levers_list(struct job_case *job)
{
    /* From the least sacrifice to the greatest. */
    static void (*const makers[])(struct workshop *) = {
        loosen_rules,    loosen_switches, shorten,        change_partition, change_qos,
        change_gpu_type, drop_choosiness, lessen_traffic, allow_more_nodes, ask_fewer_gpus,
        ask_fewer_nodes, ask_less_memory, ask_fewer_cpus,
    };
    if (job_is_pods(job->entry)) /* they take no options */
        return;
    open_gates(&(struct workshop){job, job->spec->parts[0], 0});
    for (size_t i = 0; i < ARRAY_LEN(makers) && !job->entry->reason; i++)
        for (uint32_t part = 0; part < MIN(job->spec->n_parts, (size_t)MOST_PARTS); part++)
            makers[i](&(struct workshop){job, job->spec->parts[part], part});
    for (size_t i = job->levers.count; i--;)
        if (!job->levers.at[i].count)
            vec_remove(&job->levers, i);
}
