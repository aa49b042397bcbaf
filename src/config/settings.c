/* Reading the cluster-wide keys, and the values that only they have. */
#include "config/settings.h"

#include "base/text.h"
#include "config/priority.h"
#include "model/mpi.h"

#define IN(member) FIELD(struct site, settings.member)

enum {
    MOST_EXPRESSION_DEPTH = 1000, /* each level takes some of the stack */
    MOST_FIRST_JOB_ID = 1 << 30,  /* leaves room for a thousand million jobs */
};

int conf_port(struct reader *reader, const char *value, void *field, struct error *err)
{
    const char *first = arena_strndup(&reader->arena, value, strcspn(value, "-"));
    uint64_t port;
    if (value_number(first, 1, UINT16_MAX, &port, err) < 0)
        return -1;
    if (!text_equal(first, value))
        reader_warn(reader, reader->place, "of SlurmctldPort=%s only the first port is used",
                    value);
    *(uint16_t *)field = (uint16_t)port;
    return 0;
}

int conf_timeout(struct reader *reader, const char *value, void *field, struct error *err)
{
    seconds *timeout = field;
    if (conf_seconds(reader, value, timeout, err) < 0)
        return -1;
    if (!*timeout)
        *timeout = FOREVER;
    return 0;
}

int conf_minutes(struct reader *reader, const char *value, void *field, struct error *err)
{
    uint32_t minutes;
    if (conf_bound(reader, value, &minutes, err) < 0)
        return -1;
    *(seconds *)field = minutes == UINT32_MAX ? FOREVER : (seconds)minutes * MINUTE;
    return 0;
}

int conf_return_to_service(UNUSED struct reader *reader, const char *value, void *field,
                           struct error *err)
{
    return value_between(value, 0, 2, field, err);
}

int conf_include_depth(UNUSED struct reader *reader, const char *value, void *field,
                       struct error *err)
{
    return value_between(value, 0, MOST_INCLUDE_DEPTH, field, err);
}

int conf_expression_depth(UNUSED struct reader *reader, const char *value, void *field,
                          struct error *err)
{
    return value_number(value, 1, MOST_EXPRESSION_DEPTH, field, err);
}

int conf_first_job_id(UNUSED struct reader *reader, const char *value, void *field,
                      struct error *err)
{
    return value_between(value, 1, MOST_FIRST_JOB_ID, field, err);
}

int conf_positive_limit(struct reader *reader, const char *value, void *field, struct error *err)
{
    uint64_t limit;
    if (conf_limit(reader, value, &limit, err) < 0)
        return -1;
    if (limit < 1 || limit > UINT32_MAX)
        return fail(err, ERR_INVALID, "'%s' is not from 1 to %u", value, UINT32_MAX);
    *(uint64_t *)field = limit;
    return 0;
}

/* The keys that follow it are already held to it. */
int conf_hostlist_names(struct reader *reader, const char *value, void *field, struct error *err)
{
    if (conf_positive_limit(reader, value, field, err) < 0)
        return -1;
    reader->cluster->settings.limits.hostlist_names = *(uint64_t *)field;
    return 0;
}

int conf_enforcement(struct reader *reader, const char *value, void *field, struct error *err)
{
    static const char *const words[] = {"NO", "ANY", "ALL", NULL};
    bool yes;
    int index = conf_flag(reader, value, &yes, err) == 0 ? yes : value_choice(value, words, err);
    if (index < 0)
        return -1;
    *(enum enforcement *)field = (enum enforcement)index;
    return 0;
}

/* NAME[:COUNT]. A name that comes again adds up. */
static int license_add(struct cluster *cluster, const char *item, struct error *err)
{
    size_t length = strcspn(item, ":*");
    uint64_t count = 1;
    if (!length || (item[length] && !text_to_number(item + length + 1, INT32_MAX, &count)))
        return fail(err, ERR_INVALID, "'%s' is not NAME or NAME:COUNT", item);
    const char *name = arena_strndup(&cluster->arena, item, length);
    vec_each (license, &cluster->licenses) {
        if (text_equal(license->name, name)) {
            license->count = (uint32_t)MIN(license->count + count, (uint64_t)INT32_MAX);
            return 0;
        }
    }
    vec_push(&cluster->licenses, (struct license){name, (uint32_t)count});
    return 0;
}

int conf_licenses(struct reader *reader, const char *value, void *field, struct error *err)
{
    ((struct site *)field)->licenses = value;
    string_vec items = {0};
    text_split(&reader->arena, value, ",; ", &items);
    int result = 0;
    for (size_t i = 0; result == 0 && i < items.count; i++)
        result = license_add(reader->cluster, items.at[i], err);
    vec_free(&items);
    return result;
}

/* ---- Scheduling ---- */

int conf_scheduler_type(UNUSED struct reader *reader, const char *value, void *field,
                        struct error *err)
{
    static const char *const words[] = {"backfill", "builtin", NULL};
    struct site *site = field;
    int index = value_choice(value, words, err);
    if (index < 0)
        return -1;
    site->scheduler_type = site->settings.scheduler_policy = words[index];
    return 0;
}

int conf_scheduler_policy(UNUSED struct reader *reader, const char *value, void *field,
                          struct error *err)
{
    static const char *const words[] = {"fcfs", "sjf", "easy", "conservative", "adaptive", NULL};
    int index = value_choice(value, words, err);
    if (index < 0)
        return -1;
    *(const char **)field = words[index];
    return 0;
}

/* Slurm's other kinds draw the key's warning. */
int conf_mpi_default(UNUSED struct reader *reader, const char *value, void *field,
                     UNUSED struct error *err)
{
    Mpi kind;
    struct error unknown;
    *(uint32_t *)field = mpi_parse(value, &kind, &unknown) == 0 ? kind : MPI__NO_PMI;
    return 0;
}

int conf_select_type(UNUSED struct reader *reader, const char *value, void *field,
                     struct error *err)
{
    static const char *const words[] = {"linear", "cons_tres", "cons_res", "cray_aries", NULL};
    struct site *site = field;
    int index = value_choice(value, words, err);
    if (index < 0)
        return -1;
    site->partition.exclusive = site->settings.whole_nodes = index == 0;
    site->settings.schedule_memory = !site->settings.whole_nodes;
    return 0;
}

/* What a job is given whole, and whether its memory counts. */
#define UNIT_PARSER(name, cores, memory)                                                           \
    static int name(UNUSED struct reader *reader, UNUSED const char *value, void *field,           \
                    UNUSED struct error *err)                                                      \
    {                                                                                              \
        ((struct settings *)field)->whole_cores = cores;                                           \
        ((struct settings *)field)->schedule_memory = memory;                                      \
        return 0;                                                                                  \
    }

UNIT_PARSER(use_cpu, false, false)
UNIT_PARSER(use_cpu_memory, false, true)
UNIT_PARSER(use_core, true, false)
UNIT_PARSER(use_core_memory, true, true)

int conf_select_parameters(struct reader *reader, const char *value, void *field,
                           UNUSED struct error *err)
{
#define SETTINGS FIELD(struct site, settings)
#define NO_SOCKETS "jobs get whole cores, not whole sockets"
    static const struct keyword words[] = {
        {"CR_CPU", use_cpu, SETTINGS},
        {"CR_Core", use_core, SETTINGS},
        {"CR_Socket", use_core, SETTINGS, .instead = NO_SOCKETS},
        {"CR_Memory", use_core_memory, SETTINGS},
        {"CR_CPU_Memory", use_cpu_memory, SETTINGS},
        {"CR_Core_Memory", use_core_memory, SETTINGS},
        {"CR_Socket_Memory", use_core_memory, SETTINGS, .instead = NO_SOCKETS},
        {"CR_ONE_TASK_PER_CORE", conf_flag, IN(one_task_per_core)},
        {"CR_LLN", conf_flag, FIELD(struct site, partition.least_loaded_first)},
        {"CR_CORE_DEFAULT_DIST_BLOCK", .instead = NO_BINDING},
        {"CR_Pack_Nodes", .instead = "Berth chooses how a job's tasks are spread over its nodes"},
        {.name = "OTHER_CONS_RES"},
        {.name = "OTHER_CONS_TRES"},
    };
    static const struct keyword_table table = KEYWORD_TABLE("SelectTypeParameters word", words);
    parameters_apply(reader, &table, value, field);
    return 0;
}

int conf_dependency_parameters(struct reader *reader, const char *value, void *field,
                               UNUSED struct error *err)
{
    static const struct keyword words[] = {
        {"kill_invalid_depend", conf_flag, IN(kill_invalid_dependency)},
        {.name = "disable_remote_singleton"},
        {"max_depend_depth", .instead = "a loop of dependencies is refused at any depth"},
    };
    static const struct keyword_table table = KEYWORD_TABLE("DependencyParameters word", words);
    parameters_apply(reader, &table, value, field);
    return 0;
}

int conf_launch_parameters(struct reader *reader, const char *value, void *field,
                           UNUSED struct error *err)
{
    static const struct keyword words[] = {
        {"use_interactive_step", conf_flag, IN(use_interactive_step)},
        {.name = "disable_send_gids"},
        {"enable_nss_slurm", .instead = "nodes look users up in their own name service"},
        {"batch_step_set_cpu_freq", .instead = "Berth does not change clock rates"},
        {"cray_net_exclusive", .instead = "Berth does not set up networks"},
        {"lustre_no_flush", .instead = "Berth never flushes caches"},
        {"mem_sort", .instead = "Berth does not sort memory"},
        {"mpir_use_nodeaddr", .instead = "Berth has no interface for parallel debuggers"},
        {"slurmstepd_memlock", .instead = "shepherds lock no memory"},
        {"slurmstepd_memlock_all", .instead = "shepherds lock no memory"},
        {"test_exec", .instead = "a program is looked for on the nodes"},
        {"ulimit_pam_adopt", .instead = "Berth adopts no processes"},
    };
    static const struct keyword_table table = KEYWORD_TABLE("LaunchParameters word", words);
    parameters_apply(reader, &table, value, field);
    return 0;
}

/* ---- All of them ---- */

struct partition settings_read(struct reader *reader, const char *path, const row_vec *rows)
{
    /* SlurmctldHost is the one key that is meant to be repeated. */
    VEC(struct pair) all = {0}, pairs = {0};
    vec_each (row, rows) {
        for (const struct pair *pair = row->pairs; pair < row->pairs + row->count; pair++) {
            vec_push(&all, *pair);
            if (!names_controller(pair))
                vec_push(&pairs, *pair);
        }
    }

    struct site site = {
        .settings = reader->cluster->settings,
        .partition = partition_default(),
        .include_depth = DEFAULT_INCLUDE_DEPTH,
    };
    pairs_apply(reader, &cluster_keys, pairs.at, pairs.count, &site);
    priority_check(reader, &site.settings, pairs.at, pairs.count);
    standbys_read(reader, &site.settings, all.at, all.count);
    vec_free(&all);
    vec_free(&pairs);
    containment_read(reader, &site);
    reader->cluster->settings = site.settings;
    settings_describe(reader->cluster, &site, path);
    return site.partition;
}
