#include "options/update.h"

#include <inttypes.h>

#include "base/sizes.h"
#include "base/text.h"
#include "options/parser.h"
#include "options/values.h"

static value_parser update_time_limit, update_cpus, update_sharing, update_work_dir;
static value_parser update_devices;

enum when {
    WHILE_WAITING,
    AT_ANY_TIME,
};

/* A key is parsed as its option is, unless it has a parser of its own. */
static const struct key {
    const char *name, *option;
    enum when when;
    value_parser *parse;
} keys[] = {
    {"Account", "account", WHILE_WAITING, NULL},
    {"Across", "across", WHILE_WAITING, NULL},
    {"Apart", "apart", WHILE_WAITING, NULL},
    {"Bandwidth", "bandwidth", WHILE_WAITING, NULL},
    {"Comment", "comment", AT_ANY_TIME, NULL},
    {"Contiguous", "contiguous", WHILE_WAITING, parse_message_switch},
    {"CoresPerSocket", "cores-per-socket", WHILE_WAITING, parse_number},
    {"CPUsPerTask", "cpus-per-task", WHILE_WAITING, NULL},
    {"Deadline", "deadline", WHILE_WAITING, NULL},
    {"Dependency", "dependency", WHILE_WAITING, NULL},
    {"EligibleTime", "begin", WHILE_WAITING, NULL},
    {"ExcNodeList", "exclude", WHILE_WAITING, NULL},
    {"Features", "constraint", WHILE_WAITING, NULL},
    {"Gres", "gres", WHILE_WAITING, NULL},
    {"JobName", "job-name", AT_ANY_TIME, NULL},
    {"Licenses", "licenses", WHILE_WAITING, NULL},
    {"MailType", "mail-type", AT_ANY_TIME, NULL},
    {"MailUser", "mail-user", AT_ANY_TIME, NULL},
    {"MemoryBandwidth", "mem-bandwidth", WHILE_WAITING, NULL},
    {"MinCPUsNode", "mincpus", WHILE_WAITING, NULL},
    {"MinMemoryCPU", "mem-per-cpu", WHILE_WAITING, NULL},
    {"MinMemoryNode", "mem", WHILE_WAITING, NULL},
    {"MinTmpDiskNode", "tmp", WHILE_WAITING, NULL},
    {"Name", "job-name", AT_ANY_TIME, NULL},
    {"Near", "near", WHILE_WAITING, NULL},
    {"Nice", "nice", AT_ANY_TIME, NULL},
    {"NodeList", "nodelist", WHILE_WAITING, NULL},
    {"NumCPUs", "cpus-per-task", WHILE_WAITING, update_cpus},
    {"NumNodes", "nodes", WHILE_WAITING, NULL},
    {"NumTasks", "ntasks", WHILE_WAITING, NULL},
    {"OverSubscribe", "oversubscribe", WHILE_WAITING, update_sharing},
    {"Partition", "partition", WHILE_WAITING, NULL},
    {"Prefer", "prefer", WHILE_WAITING, NULL},
    {"PreferAcross", "prefer-across", WHILE_WAITING, NULL},
    {"PreferWithin", "prefer-within", WHILE_WAITING, NULL},
    {"PreferApart", "prefer-apart", WHILE_WAITING, NULL},
    {"PreferNear", "prefer-near", WHILE_WAITING, NULL},
    {"Priority", "priority", AT_ANY_TIME, NULL},
    {"QOS", "qos", WHILE_WAITING, NULL},
    {"ReqCores", "cores-per-socket", WHILE_WAITING, parse_number},
    {"ReqNodeList", "nodelist", WHILE_WAITING, NULL},
    {"ReqNodes", "nodes", WHILE_WAITING, NULL},
    {"ReqProcs", "ntasks", WHILE_WAITING, NULL},
    {"ReqSockets", "sockets-per-node", WHILE_WAITING, parse_number},
    {"ReqThreads", "threads-per-core", WHILE_WAITING, parse_number},
    {"Requeue", "requeue", AT_ANY_TIME, NULL},
    {"Reservation", "reservation", WHILE_WAITING, NULL},
    {"ReservationName", "reservation", WHILE_WAITING, NULL},
    {"Segment", "segment", WHILE_WAITING, NULL},
    {"Shared", "oversubscribe", WHILE_WAITING, update_sharing},
    {"StartTime", "begin", WHILE_WAITING, NULL},
    {"StdErr", "error", WHILE_WAITING, NULL},
    {"StdIn", "input", WHILE_WAITING, NULL},
    {"StdOut", "output", WHILE_WAITING, NULL},
    {"Switches", "switches", WHILE_WAITING, NULL},
    {"Tag", "tag", WHILE_WAITING, NULL},
    {"TasksPerNode", "ntasks-per-node", WHILE_WAITING, parse_number},
    {"TimeLimit", "time", AT_ANY_TIME, update_time_limit},
    {"TimeMin", "time-min", WHILE_WAITING, NULL},
    {"TresPerJob", "gpus", WHILE_WAITING, update_devices},
    {"TresPerNode", "gres", WHILE_WAITING, NULL},
    {"TresPerSocket", "gpus-per-socket", WHILE_WAITING, update_devices},
    {"TresPerTask", "gpus-per-task", WHILE_WAITING, update_devices},
    {"Volume", "volume", WHILE_WAITING, NULL},
    {"WCKey", "wckey", AT_ANY_TIME, NULL},
    {"Within", "within", WHILE_WAITING, NULL},
    {"WorkDir", "chdir", WHILE_WAITING, update_work_dir},
};

static int update_time_limit(struct draft *draft, void *field, const char *value, struct error *err)
{
    seconds *limit = field, change;
    if ((*value != '+' && *value != '-') || text_equal(value, "-1"))
        return parse_time_limit(draft, field, value, err);
    if (duration_parse(value + 1, &change, err) < 0)
        return -1;
    if (*limit == 0 || *limit == FOREVER || change == FOREVER)
        return fail(err, ERR_INVALID, "only a limit that is a time can be changed by a time");
    change = DIV_CEIL(change, MINUTE) * MINUTE;
    if (*value == '-' && change >= *limit)
        return fail(err, ERR_INVALID, "'%s' would leave the job no time", value);
    *limit += *value == '-' ? -change : change;
    return 0;
}

/* A job's CPUs are those of its tasks. */
static int update_cpus(struct draft *draft, void *field, const char *value, struct error *err)
{
    const Part *part = &draft->own.part;
    uint64_t tasks = part->tasks
                         ? part->tasks
                         : (uint64_t)MAX(part->min_nodes, 1U) * MAX(part->tasks_per_node, 1U);
    uint32_t cpus;
    if (value_to_count(value, 1, &cpus, err) < 0)
        return -1;
    if (cpus % tasks)
        return fail(err, ERR_INVALID,
                    "%" PRIu32 " CPUs do not divide among %" PRIu64
                    " tasks: set NumTasks and CPUsPerTask",
                    cpus, tasks);
    *(uint64_t *)field = cpus / tasks * MILLI;
    return 0;
}

static int update_sharing(struct draft *draft, void *field, const char *value, struct error *err)
{
    bool shared;
    if (parse_switch(draft, &shared, value, err) < 0)
        return -1;
    *(Part__Sharing *)field = shared ? PART__SHARING__OVERSUBSCRIBE : PART__SHARING__EXCLUSIVE;
    return 0;
}

static int update_work_dir(struct draft *draft, void *field, const char *value, struct error *err)
{
    if (*value != '/')
        return fail(err, ERR_INVALID, "'%s' is not an absolute path", value);
    return parse_text(draft, field, value, err);
}

/* The value names the kind, as that of Gres does. */
static int update_devices(struct draft *draft, void *field, const char *value, struct error *err)
{
    device_asks *asks = field;
    if (parse_gres(draft, field, value, err) < 0)
        return -1;
    vec_each (ask, asks)
        (*ask)->per = (DeviceAsk__Per)(asks - draft->own.gpus);
    return 0;
}

static const struct key *key_find(const char *name, struct error *err)
{
    struct suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < ARRAY_LEN(keys); i++) {
        if (text_equal_nocase(keys[i].name, name))
            return &keys[i];
        suggestion_offer(&suggestion, keys[i].name);
    }
    if (suggestion.best)
        error_set(err, ERR_INVALID, "a job has no key '%s': did you mean %s?", name,
                  suggestion.best);
    else
        error_set(err, ERR_INVALID, "a job has no key '%s' that can be changed", name);
    return NULL;
}

static void draft_load(struct draft *draft, const struct spec_update *update)
{
    const JobSpec *spec = update->spec;
    const Part *part = spec->parts[update->part];
    *draft = (struct draft){
        .own.part = *part,
        .run.process = spec->process ? *spec->process : (Process)PROCESS__INIT,
        .job = *spec,
        .arena = update->arena,
        .now = update->now,
    };
    for (size_t i = 0; i < part->n_devices; i++) {
        size_t per = part->devices[i]->per;
        device_asks *asks =
            per && per < ARRAY_LEN(draft->own.gpus) ? &draft->own.gpus[per] : &draft->own.gres;
        if (!asks->at)
            asks->at = ARENA_ARRAY(update->arena, DeviceAsk *, part->n_devices);
        asks->at[asks->count++] = part->devices[i];
    }
}

static void draft_store(struct draft *draft, const struct spec_update *update)
{
    JobSpec *spec = update->spec;
    draft_merge_node_gpus(draft, false);
    draft_gather_devices(draft);
    *spec = draft->job;
    *spec->parts[update->part] = draft->own.part;
    spec->process = arena_memdup(update->arena, &draft->run.process, sizeof(Process));
}

static int apply(struct spec_update *update, const struct key *row, const char *value,
                 struct error *err)
{
    if (update->part >= update->spec->n_parts)
        return fail(err, ERR_NOT_FOUND, "the job has no component %" PRIu32, update->part);

    const struct option *option = option_named(FOR_SBATCH, row->option);
    struct draft draft;
    draft_load(&draft, update);
    if ((row->parse ? row->parse : option->parse)(&draft, (char *)&draft + option->field, value,
                                                  err) < 0)
        return fail_within(err, "%s", row->name);
    draft_store(&draft, update);
    update->needs_waiting |= row->when == WHILE_WAITING;
    return 0;
}

int spec_update_apply(struct spec_update *update, const char *key, const char *value,
                      struct error *err)
{
    /* TimeLimit+=30 is TimeLimit=+30. */
    bool moves = text_equal_nocase(key, "TimeLimit+") || text_equal_nocase(key, "TimeLimit-");
    value = arena_printf(update->arena, "%s%s", moves ? key + strlen("TimeLimit") : "", value);
    const struct key *row = key_find(moves ? "TimeLimit" : key, err);
    return row ? apply(update, row, value, err) : -1;
}

int spec_update_option(struct spec_update *update, const char *name, const char *value,
                       struct error *err)
{
    return apply(update, &(struct key){name, name, WHILE_WAITING, NULL}, value, err);
}
