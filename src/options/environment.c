/* Variables that stand for options. */

#include "base/text.h"
#include "options/parser.h"

static const char *find_value(char *const *environment, const char *name, size_t length)
{
    for (; *environment; environment++)
        if (strncmp(*environment, name, length) == 0 && (*environment)[length] == '=')
            return *environment + length + 1;
    return NULL;
}

const char *environment_get(char *const *environment, const char *name)
{
    return find_value(environment, name, strlen(name));
}

/* Whether a variable turns on an option that needs no value. */
static bool means_yes(const char *value)
{
    uint64_t number;
    return !*value || text_equal_nocase(value, "yes") || text_equal_nocase(value, "true") ||
           (text_to_number(value, UINT64_MAX, &number) && number);
}

/* A bound task has SLURM_CPU_BIND, and its parts in three more variables. That says how the task
 * was bound, and would seldom fit a step that the task starts. So with SLURM_MEM_BIND. */
static bool describes_binding(const struct options *options, const char *name, const char *value)
{
    if (!text_list_has("SLURM_CPU_BIND,SLURM_MEM_BIND", name))
        return false;
    struct arena *arena = options->arena;
    const char *type = environment_get(options->environment, arena_printf(arena, "%s_TYPE", name));
    const char *list = environment_get(options->environment, arena_printf(arena, "%s_LIST", name));
    const char *rest = type && list ? strstr(value, arena_printf(arena, ",%s", type)) : NULL;
    return rest && text_equal(rest + 1 + strlen(type), list);
}

static void read_variable(struct parser *parser, const struct option *option, const char *name,
                          const char *value)
{
    if (describes_binding(parser->options, name, value))
        return;
    bool optional = option->argument && !option_needs_value(option);
    if (!option->argument ||
        (optional && (!*value || text_equal(value, "1") || text_equal_nocase(value, "yes")))) {
        if (!means_yes(value))
            return;
        value = NULL;
    } else if (!*value ||
               (optional && (text_equal(value, "0") || text_equal_nocase(value, "no")))) {
        return;
    }
    vec_push(&parser->settings,
             (struct setting){option, value, {FROM_ENVIRONMENT, EVERY_COMPONENT, name}});
}

static const char *variables_of(const struct parser *parser, const struct option *option)
{
    if (!(option->commands & parser->command))
        return NULL;
    if (parser->command == FOR_SRUN)
        return option->srun_variables;
    if (parser->command == FOR_SBATCH || !option->sbatch_variables)
        return option->sbatch_variables;

    static const char own[] = "SALLOC_";
    char *names = arena_strdup(parser->options->arena, option->sbatch_variables);
    for (char *at = names; (at = strstr(at, "SBATCH_"));)
        memcpy(at, own, sizeof own - 1);
    return names;
}

void parser_read_variables(struct parser *parser)
{
    /* Usually there are few of these, or none, among many. */
    VEC(char *) likely = {0};
    for (char *const *entry = parser->options->environment; *entry; entry++)
        if (text_starts_with(*entry, "SBATCH_") || text_starts_with(*entry, "SLURM") ||
            text_starts_with(*entry, "SRUN_") || text_starts_with(*entry, "SALLOC_"))
            vec_push(&likely, *entry);
    vec_push(&likely, NULL);

    option_each (option, section) {
        const char *names = variables_of(parser, option);
        for (; names && *names; names += strspn(names, " ")) {
            size_t length = strcspn(names, " ");
            const char *value = find_value(likely.at, names, length);
            if (value)
                read_variable(parser, option, arena_strndup(parser->options->arena, names, length),
                              value);
            names += length;
        }
    }
    vec_free(&likely);
}
