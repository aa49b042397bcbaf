/* The #PBS and #BSUB lines of a script that came from another scheduler, as sbatch options. */
#include "base/text.h"
#include "options/parser.h"

struct translator {
    struct parser *parser;
    struct origin origin;
};

/* Returns false if the value has no equivalent. */
typedef bool translation(struct translator *to, const char *option, char *value);

struct foreign_option {
    const char *name, *option;
    translation *translate;
};

/* A leftover that would be refused must not stop a script whose #SBATCH lines are sound. */
static bool set(struct translator *to, const char *name, char *value)
{
    const struct option *option = option_named(FOR_SBATCH, name);
    struct draft trial;
    struct error err;
    draft_init(&trial, FOR_SBATCH, to->parser->options);
    if (option->parse(&trial, (char *)&trial + option->field, value, &err) < 0)
        return false;
    vec_push(&to->parser->settings, (struct setting){option, value, to->origin});
    return true;
}

/* The translations of options that take no value. */
static bool set_flag(struct translator *to, const char *option, UNUSED char *value)
{
    return !option || set(to, option, NULL);
}

/* Joining the two streams is what sbatch does anyway. */
static bool pbs_join(UNUSED struct translator *to, UNUSED const char *option, char *value)
{
    return text_equal(value, "oe");
}

static bool pbs_mail(struct translator *to, const char *option, char *value)
{
    if (value[strspn(value, "aben")])
        return false;
    return set(to, option,
               arena_printf(to->parser->options->arena, "NONE%s%s%s",
                            strchr(value, 'b') ? ",BEGIN" : "", strchr(value, 'e') ? ",END" : "",
                            strchr(value, 'a') ? ",FAIL" : ""));
}

static bool pbs_attribute(struct translator *to, const char *option, char *value)
{
    return text_starts_with(value, "depend=") && set(to, option, value + strlen("depend="));
}

static bool pbs_variables(struct translator *to, const char *option, char *value)
{
    return set(to, option, arena_printf(to->parser->options->arena, "ALL,%s", value));
}

/* [[HOURS:]MINUTES:]SECONDS */
static bool pbs_walltime(struct translator *to, const char *option, char *value)
{
    return set(to, option,
               strchr(value, ':') ? value
                                  : arena_printf(to->parser->options->arena, "0:%s", value));
}

static const struct foreign_option *find(const struct foreign_option *table, const char *name)
{
    for (; table->name; table++)
        if (text_equal(table->name, name))
            return table;
    return NULL;
}

/* Translates each NAME=VALUE of a list, and warns of those that it cannot. */
static void translate_pairs(struct translator *to, const struct foreign_option *table, char *list,
                            const char *separator)
{
    for (char *value; (value = strsep(&list, separator));) {
        const char *name = strsep(&value, "=");
        const struct foreign_option *row = find(table, name);
        if (!row || !value || !row->translate(to, row->option, value))
            warn_at(to->parser, &to->origin, "the resource '%s' is ignored", name);
    }
}

/* COUNT[:NAME=VALUE...] */
static bool pbs_nodes(struct translator *to, const char *option, char *value)
{
    static const struct foreign_option per_node[] = {
        {"ppn", "ntasks-per-node", set},
        {"mpiprocs", "ntasks-per-node", set},
        {"ncpus", "mincpus", set},
        {"mem", "mem", set},
        {"gpus", "gpus-per-node", set},
        {"ngpus", "gpus-per-node", set},
        {0},
    };
    if (!set(to, option, strsep(&value, ":")))
        return false;
    translate_pairs(to, per_node, value, ":");
    return true;
}

static bool pbs_resources(struct translator *to, UNUSED const char *option, char *value)
{
    static const struct foreign_option resources[] = {
        {"walltime", "time", pbs_walltime},
        {"nodes", "nodes", pbs_nodes},
        {"select", "nodes", pbs_nodes},
        {"ncpus", "cpus-per-task", set},
        {"procs", "ntasks", set},
        {"mem", "mem", set},
        {"pmem", "mem-per-cpu", set},
        {"ngpus", "gpus", set},
        {"file", "tmp", set},
        {0},
    };
    translate_pairs(to, resources, value, ",");
    return true;
}

/* [HOURS:]MINUTES */
static bool bsub_time(struct translator *to, const char *option, char *value)
{
    return set(to, option,
               strchr(value, ':') ? arena_printf(to->parser->options->arena, "%s:00", value)
                                  : value);
}

static const struct foreign_option pbs_options[] = {
    {"-A", "account", set},
    {"-e", "error", set},
    {"-h", "hold", set_flag},
    {"-J", "array", set},
    {"-j", NULL, pbs_join},
    {"-l", NULL, pbs_resources},
    {"-M", "mail-user", set},
    {"-m", "mail-type", pbs_mail},
    {"-N", "job-name", set},
    {"-o", "output", set},
    {"-q", "partition", set},
    {"-t", "array", set},
    {"-V", NULL, set_flag},
    {"-v", "export", pbs_variables},
    {"-W", "dependency", pbs_attribute},
    {0},
};

static const struct foreign_option bsub_options[] = {
    {"-cwd", "chdir", set},     {"-e", "error", set},          {"-J", "job-name", set},
    {"-M", "mem-per-cpu", set}, {"-m", "nodelist", set},       {"-n", "ntasks", set},
    {"-o", "output", set},      {"-P", "account", set},        {"-q", "partition", set},
    {"-W", "time", bsub_time},  {"-x", "exclusive", set_flag}, {0},
};

static void translate(struct translator *to, const struct foreign_option *table,
                      const string_vec *words)
{
    for (size_t next = 0; next < words->count;) {
        const char *name = words->at[next++];
        const struct foreign_option *row = find(table, name);
        bool has_value = next < words->count && *words->at[next] != '-';
        const char *value = has_value ? words->at[next++] : "";
        if (!row || has_value == (row->translate == set_flag) ||
            !row->translate(to, row->option, arena_strdup(to->parser->options->arena, value)))
            warn_at(to->parser, &to->origin, "'%s%s%s' is ignored", name, has_value ? " " : "",
                    value);
    }
}

void parser_read_pbs(struct parser *parser, const string_vec *words, struct origin origin)
{
    translate(&(struct translator){parser, origin}, pbs_options, words);
}

void parser_read_bsub(struct parser *parser, const string_vec *words, struct origin origin)
{
    translate(&(struct translator){parser, origin}, bsub_options, words);
}
