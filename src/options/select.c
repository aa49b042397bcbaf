/* Which settings hold for a component, when sources and components disagree. */
#include "base/text.h"
#include "base/times.h"
#include "options/parser.h"

/* Options that cannot go together. The higher source wins, and within one source it is an error. */
static const char *const rivals[][2] = {
    {"mem", "mem-per-cpu"},
    {"mem", "mem-per-gpu"},
    {"mem-per-cpu", "mem-per-gpu"},
    {"cpus-per-task", "cpus-per-gpu"},
    {"ntasks-per-gpu", "gpus-per-task"},
    {"ntasks-per-gpu", "gpus-per-socket"},
    {"ntasks-per-gpu", "ntasks-per-node"},
    {"exclusive", "oversubscribe"},
    {"gpu-bind", "tres-bind"},
    {"relative", "nodelist"},
    {"relative", "exclude"},
};

#define NODE_FLAGS "nodelist,nodefile,exclude,relative,het-group"
#define GPU_FLAGS "gres,gpus,gpus-per-node,gpus-per-socket,gpus-per-task,het-group"

/* srun's variables describe the job around it, and each gives way to any of these flags. */
static const struct {
    const char *variable, *flags;
} yields[] = {
    {"nodes", NODE_FLAGS},
    {"ntasks", NODE_FLAGS ",ntasks-per-node,ntasks-per-gpu"},
    {"ntasks-per-node", "het-group"},
    {"gpus", GPU_FLAGS ",nodes,ntasks," NODE_FLAGS},
    {"gpus-per-node", GPU_FLAGS},
    {"gpus-per-task", GPU_FLAGS},
    {"gres", GPU_FLAGS},
    {"mem", "het-group"},
    {"mem-per-cpu", "het-group"},
    {"mem-per-gpu", "het-group"},
    {"cpus-per-gpu", "het-group"},
};

/* Of a component's own options, these also hold in the components after it. */
#define CARRIED "mem,exclude,reservation,distribution"

int fail_at(const struct origin *origin, struct error *err)
{
    return origin->place ? fail_within(err, "%s", origin->place) : -1;
}

void warn_at(struct parser *parser, const struct origin *origin, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *text = arena_vprintf(parser->options->arena, format, args);
    va_end(args);
    warnings_add(&parser->options->warnings, "%s%s%s", origin->place ? origin->place : "",
                 origin->place ? ": " : "", text);
}

const struct setting *setting_find(const setting_vec *chosen, const char *name)
{
    for (size_t i = chosen->count; i-- > 0;)
        if (text_equal(chosen->at[i].option->name, name))
            return &chosen->at[i];
    return NULL;
}

static void drop(setting_vec *chosen, const char *name, enum source up_to)
{
    size_t kept = 0;
    vec_each (setting, chosen)
        if (setting->origin.source > up_to || !text_equal(setting->option->name, name))
            chosen->at[kept++] = *setting;
    chosen->count = kept;
}

static bool is_job_wide(const struct parser *parser, const struct option *option)
{
    return option->field >= offsetof(struct draft, job) ||
           (parser->command != FOR_SRUN && !option_is_of_component(option));
}

/* A job ends with its first component, so that one's limit keeps any that is no shorter. */
static int check_later_time(const struct setting *first, const struct setting *later,
                            struct error *err)
{
    seconds first_limit, later_limit;
    if (time_limit_parse(first->value, &first_limit, err) < 0 ||
        time_limit_parse(later->value, &later_limit, err) < 0)
        return fail_within(err, "Invalid --time specification");
    if (later_limit >= first_limit)
        return 0;
    return fail(err, ERR_INVALID,
                "the components of a job end together, so --time=%s cannot be shorter than the "
                "first one's %s",
                later->value, first->value);
}

/* The first component to give an option of the whole job decides it. Returns 1 if this setting
 * comes too late for that. */
static int comes_too_late(struct parser *parser, const struct setting *setting,
                          const setting_vec *chosen, struct error *err)
{
    const struct option *option = setting->option;
    const struct setting *first = setting_find(chosen, option->name);
    if (!first || first->origin.source != setting->origin.source ||
        first->origin.component == setting->origin.component)
        return 0;
    if (!first->value || !setting->value || text_equal(first->value, setting->value))
        return 1;
    if (text_equal(option->name, "time") && check_later_time(first, setting, err) < 0)
        return fail_at(&setting->origin, err);
    if (text_list_has("account,qos,begin,deadline,dependency", option->name)) {
        error_set(err, ERR_INVALID,
                  "the components of a job share one --%s, but here are '%s' and '%s'",
                  option->name, first->value, setting->value);
        return fail_at(&setting->origin, err);
    }
    warn_at(parser, &setting->origin, "the components of a job share one --%s, so it stays '%s'",
            option->name, first->value);
    return 1;
}

static int gather(struct parser *parser, uint32_t component, enum source source,
                  setting_vec *chosen, struct error *err)
{
    vec_each (setting, &parser->settings) {
        uint32_t given_in = setting->origin.component;
        if (setting->origin.source != source)
            continue;
        if (is_job_wide(parser, setting->option)) {
            int late = comes_too_late(parser, setting, chosen, err);
            if (late < 0)
                return -1;
            if (!late)
                vec_push(chosen, *setting);
        } else if (given_in == EVERY_COMPONENT || given_in == component ||
                   (given_in < component && !option_is_of_component(setting->option) &&
                    !text_equal(setting->option->name, "relative"))) {
            vec_push(chosen, *setting);
        }
    }
    return 0;
}

static void gather_carried(const struct parser *parser, uint32_t component, setting_vec *chosen)
{
    for (uint32_t earlier = 0; earlier < component; earlier++) {
        for (enum source source = 0; source < SOURCE_COUNT; source++) {
            vec_each (setting, &parser->settings) {
                if (setting->origin.component == earlier && setting->origin.source == source &&
                    text_list_has(CARRIED, setting->option->name)) {
                    drop(chosen, setting->option->name, FROM_EARLIER_COMPONENT);
                    vec_push(chosen, *setting);
                    vec_last(chosen).origin.source = FROM_EARLIER_COMPONENT;
                }
            }
        }
    }
}

static int settle_rivals(struct parser *parser, const char *const pair[2], setting_vec *chosen,
                         struct error *err)
{
    const struct setting *a = setting_find(chosen, pair[0]), *b = setting_find(chosen, pair[1]);
    if (!a || !b)
        return 0;
    const struct setting *later = MAX(a, b), *earlier = MIN(a, b);
    enum source source = later->origin.source;
    /* Variables pile up when one job submits another, through nobody's fault. */
    if (earlier->origin.source == source &&
        (source == FROM_DIRECTIVE || source == FROM_COMMAND_LINE)) {
        parser->exit_status = EXIT_BAD_JOB;
        error_set(err, ERR_INVALID, "--%s and --%s are mutually exclusive: remove one", pair[0],
                  pair[1]);
        return fail_at(&later->origin, err);
    }
    drop(chosen, earlier->option->name, source);
    return 0;
}

static bool has_flag_among(const setting_vec *chosen, const char *names)
{
    vec_each (setting, chosen)
        if (setting->origin.source == FROM_COMMAND_LINE &&
            text_list_has(names, setting->option->name))
            return true;
    return false;
}

static void yield_to_flags(const struct parser *parser, setting_vec *chosen)
{
    const struct setting *job = setting_find(chosen, "jobid");
    if (!job)
        return;
    const char *around = environment_get(parser->options->environment, "SLURM_JOB_ID");
    bool elsewhere = parser->components.count > 1 || (around && !text_equal(job->value, around));
    drop(chosen, "job-name", FROM_ENVIRONMENT);
    for (size_t i = 0; i < ARRAY_LEN(yields); i++)
        if (elsewhere || has_flag_among(chosen, yields[i].flags))
            drop(chosen, yields[i].variable, FROM_ENVIRONMENT);
}

int parser_select(struct parser *parser, uint32_t component, setting_vec *chosen, struct error *err)
{
    gather_carried(parser, component, chosen);
    for (enum source source = 0; source < SOURCE_COUNT; source++)
        if (gather(parser, component, source, chosen, err) < 0)
            return -1;
    if (parser->command == FOR_SRUN)
        yield_to_flags(parser, chosen);
    for (size_t i = 0; i < ARRAY_LEN(rivals); i++)
        if (settle_rivals(parser, rivals[i], chosen, err) < 0)
            return -1;
    return 0;
}
