/* The values of the Priority* keys, read and shown. */
#include "config/priority.h"

#include "base/text.h"

#define IN(member) FIELD(struct settings, priority.member)

static const char *const reset_periods[] = {"NONE",    "NOW",       "DAILY",  "WEEKLY",
                                            "MONTHLY", "QUARTERLY", "YEARLY", NULL};

int conf_priority_type(UNUSED struct reader *reader, const char *value, void *field,
                       struct error *err)
{
    static const char *const words[] = {"basic", "multifactor", NULL};
    int index = value_choice(value, words, err);
    if (index < 0)
        return -1;
    *(bool *)field = index;
    return 0;
}

int conf_reset_period(UNUSED struct reader *reader, const char *value, void *field,
                      struct error *err)
{
    int index = value_choice(value, reset_periods, err);
    if (index < 0)
        return -1;
    *(enum reset_period *)field = (enum reset_period)index;
    return 0;
}

int conf_half_life(struct reader *reader, const char *value, void *field, struct error *err)
{
    seconds *half_life = field;
    if (conf_duration(reader, value, half_life, err) < 0)
        return -1;
    if (*half_life == FOREVER)
        *half_life = 0;
    return 0;
}

int conf_calc_period(struct reader *reader, const char *value, void *field, struct error *err)
{
    seconds period;
    if (conf_duration(reader, value, &period, err) < 0)
        return -1;
    if (!period || period == FOREVER)
        return fail(err, ERR_INVALID, "'%s' is no period: give minutes, such as 5", value);
    *(seconds *)field = period;
    return 0;
}

static int raise_all_raw(UNUSED struct reader *reader, UNUSED const char *value, void *field,
                         UNUSED struct error *err)
{
    struct priority_settings *settings = field;
    settings->is_raw[FACTOR_ASSOCIATION] = settings->is_raw[FACTOR_PARTITION] = true;
    settings->is_raw[FACTOR_QOS] = settings->tres_is_raw = true;
    return 0;
}

static const struct keyword flags[] = {
    {"ACCRUE_ALWAYS", conf_flag, IN(accrues_always)},
    {"SMALL_RELATIVE_TO_TIME", conf_flag, IN(size_is_relative_to_time)},
    {"DEPTH_OBLIVIOUS", conf_flag, IN(is_depth_oblivious)},
    {"NO_FAIR_TREE", conf_flag, IN(without_fair_tree)},
    {"DOMINANT_RESOURCE", conf_flag, IN(by_dominant_resource)},
    {"MAX_TRES", conf_flag, FIELD(struct settings, bill_largest_tres)},
    {"NO_NORMAL_ASSOC", conf_flag, IN(is_raw[FACTOR_ASSOCIATION])},
    {"NO_NORMAL_PART", conf_flag, IN(is_raw[FACTOR_PARTITION])},
    {"NO_NORMAL_QOS", conf_flag, IN(is_raw[FACTOR_QOS])},
    {"NO_NORMAL_TRES", conf_flag, IN(tres_is_raw)},
    {"NO_NORMAL_ALL", raise_all_raw, FIELD(struct settings, priority)},
    {.name = "FAIR_TREE"},
    {"CALCULATE_RUNNING", .instead = "a job keeps the priority that it started with"},
    {"INCR_ONLY", .instead = "a waiting job's priority may fall as well as rise"},
    {"MAX_TRES_GRES", .instead = "billing is the sum of all weights, or with MAX_TRES the largest"},
};

int conf_priority_flags(struct reader *reader, const char *value, void *field,
                        UNUSED struct error *err)
{
    static const struct keyword_table table = KEYWORD_TABLE("PriorityFlags word", flags);
    struct settings *settings = field;
    parameters_apply(reader, &table, value, settings);
    settings->priority.without_fair_tree |= settings->priority.is_depth_oblivious;
    return 0;
}

void priority_check(struct reader *reader, const struct settings *settings,
                    const struct pair *pairs, size_t count)
{
    static const char weight[] = "PriorityWeight";
    for (const struct pair *pair = pairs; pair < pairs + count; pair++)
        if (!settings->priority.is_multifactor &&
            strncasecmp(pair->key, weight, sizeof weight - 1) == 0 && !text_equal(pair->value, "0"))
            reader_warn(reader, pair->place,
                        "%s=%s has no effect without PriorityType=priority/multifactor", pair->key,
                        pair->value);
}

/* ---- scontrol show config ---- */

static void add(struct cluster *cluster, const char *key, const char *value)
{
    vec_push(&cluster->settings_text, (struct setting_text){key, value});
}

static void add_duration(struct cluster *cluster, const char *key, seconds duration)
{
    struct buf text = {0};
    duration_format(&text, duration);
    add(cluster, key, arena_take(&cluster->arena, &text));
}

static void add_flags(struct cluster *cluster, const struct settings *settings)
{
    struct buf text = {0};
    for (const struct keyword *flag = flags; flag < flags + ARRAY_LEN(flags); flag++) {
        if (flag->parse == conf_flag && *((const bool *)settings + flag->field - 1)) {
            buf_separate(&text, ",");
            buf_puts(&text, flag->name);
        }
    }
    add(cluster, "PriorityFlags", arena_take(&cluster->arena, &text));
}

void priority_describe(struct cluster *cluster, const struct settings *settings)
{
    static const char *const weights[FACTOR_COUNT] = {
        [FACTOR_AGE] = "PriorityWeightAge",
        [FACTOR_ASSOCIATION] = "PriorityWeightAssoc",
        [FACTOR_FAIR_SHARE] = "PriorityWeightFairShare",
        [FACTOR_JOB_SIZE] = "PriorityWeightJobSize",
        [FACTOR_PARTITION] = "PriorityWeightPartition",
        [FACTOR_QOS] = "PriorityWeightQOS",
        [FACTOR_POLICY] = "PriorityWeightPolicy",
    };
    const struct priority_settings *priority = &settings->priority;
    struct arena *arena = &cluster->arena;
    add(cluster, "PriorityType",
        priority->is_multifactor ? "priority/multifactor" : "priority/basic");
    add_duration(cluster, "PriorityDecayHalfLife", priority->half_life);
    add(cluster, "PriorityUsageResetPeriod", reset_periods[priority->reset_period]);
    add_flags(cluster, settings);
    if (!priority->is_multifactor)
        return;
    add(cluster, "FairShareDampeningFactor", arena_printf(arena, "%u", priority->dampening));
    add_duration(cluster, "PriorityCalcPeriod", priority->calc_period);
    add(cluster, "PriorityFavorSmall", priority->favors_small ? "Yes" : "No");
    add_duration(cluster, "PriorityMaxAge", priority->max_age);
    for (int factor = 0; factor < FACTOR_COUNT; factor++)
        add(cluster, weights[factor], arena_printf(arena, "%u", priority->weights[factor]));
    add(cluster, "PriorityWeightTRES", *priority->tres_weights ? priority->tres_weights : "(null)");
}
