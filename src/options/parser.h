/* Parsing has two stages. Words from each source become settings, and the settings that hold are
 * then applied to one draft for each component. */
#pragma once

#include "options/table.h"

/* In rising precedence. */
enum source {
    FROM_EARLIER_COMPONENT,
    FROM_FOREIGN_DIRECTIVE,
    FROM_DIRECTIVE,
    FROM_ENVIRONMENT,
    FROM_COMMAND_LINE,
    SOURCE_COUNT,
};

#define EVERY_COMPONENT UINT32_MAX

enum {
    MOST_COMPONENTS = 128
};

struct origin {
    enum source source;
    uint32_t component;
    const char *place; /* for messages: "job.sh:3" or a variable's name; NULL for a flag */
};

struct setting {
    const struct option *option;
    const char *value;
    struct origin origin;
};

typedef VEC(struct setting) setting_vec;

/* A program and its arguments. */
struct command_words {
    const char **at;
    size_t count;
};

struct parser {
    struct options *options;
    enum option_command command;
    setting_vec settings;
    VEC(struct command_words) components;
    const char *line;     /* the whole command line */
    size_t line_warnings; /* how many of the warnings its words drew */
    int exit_status;
};

/* Slurm's exit statuses. */
enum {
    EXIT_BAD_OPTION = 255,
    EXIT_BAD_JOB = 1,
};

/* words.c: reads options until a word that is not one, and leaves `*next` there. */
int parser_read_words(struct parser *parser, const string_vec *words, size_t *next,
                      struct origin origin, struct error *err);
/* Makes sure that there is a component of this number. */
int parser_reach_component(struct parser *parser, uint32_t component, struct error *err);
/* Whether any source has given this option. */
bool parser_has(const struct parser *parser, const char *name);

/* environment.c */
void parser_read_variables(struct parser *parser);
const char *environment_get(char *const *environment, const char *name);

/* hosts.c: settles an arbitrary distribution, which srun's `host_file` implies. That may be NULL.
 */
int draft_arrange_hosts(struct draft *draft, const char *host_file, const setting_vec *chosen,
                        struct error *err);

/* script_check.c: `script` has a NUL after its `length` bytes. */
int script_check(const char *name, const char *script, size_t length, struct error *err);

/* script.c */
int parser_read_script(struct parser *parser, const char *name, const char *script, size_t length,
                       struct error *err);

/* foreign.c: translates the words of a #PBS or #BSUB line. What it cannot, it warns about. */
void parser_read_pbs(struct parser *parser, const string_vec *words, struct origin origin);
void parser_read_bsub(struct parser *parser, const string_vec *words, struct origin origin);

/* select.c: the settings that apply to a component, in rising precedence. */
int parser_select(struct parser *parser, uint32_t component, setting_vec *chosen,
                  struct error *err);
/* The last setting of this option among those, or NULL. */
const struct setting *setting_find(const setting_vec *chosen, const char *name);
/* Puts the setting's place before the error, and returns -1. */
int fail_at(const struct origin *origin, struct error *err);
PRINTF(3, 4)
void warn_at(struct parser *parser, const struct origin *origin, const char *format, ...);

/* draft.c */
void draft_init(struct draft *draft, enum option_command command, struct options *options);
int parser_make_draft(struct parser *parser, uint32_t component, struct draft *draft,
                      struct error *err);

/* context.c: adds the directories, host, umask and limits of this process. */
int draft_add_context(struct draft *draft, const struct parser *parser, struct error *err);
