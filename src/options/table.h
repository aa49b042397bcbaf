/* The options, and the draft that their parsers fill. */
#pragma once

#include "options/options.h"

typedef VEC(DeviceAsk *) device_asks;

/* One component of a job, while its options are applied. */
struct draft {
    /* Each component has its own. */
    struct {
        Part part;
        device_asks gres, gpus[4]; /* the latter by DeviceAsk.Per */
        const char *het_groups;
        bool fewest_nodes, multi_prog;
        const char *counted_hosts; /* --nodelist, with its counts; or NULL */
        Part *step_part;           /* where srun's step and its job differ */
    } own;
    /* Each of srun's commands has its own, and starts from the one before. */
    struct {
        Process process;
        StepSpec step;
        uint32_t unpropagated; /* a bit for each RLIMIT_* that is not passed on */
        bool exports_little;   /* --export leaves out variables that a login would set */
    } run;
    /* The whole job has one. */
    JobSpec job;
    struct command_flags flags;

    enum option_command command; /* 0 in an update, where no file may be read */
    bool is_remote;              /* nor may one then */
    struct arena *arena;
    struct warnings *warnings;
    seconds now;
    /* Slurm's sbatch leaves some values for the controller to refuse, and then exits with 1. */
    bool refused_late;
};

/* Stores the value in `field`, a member of the draft. `value` is NULL if there was none, and
 * outlives the draft. */
typedef int value_parser(struct draft *draft, void *field, const char *value, struct error *err);

struct option {
    const char *name;
    char letter;
    enum option_command commands;
    const char *argument; /* NULL if it takes none, and all in brackets if it may be left out */
    value_parser *parse;
    size_t field;
    /* The variables that stand for it, split by blanks. Of those that are set, the last holds.
     * salloc has those of sbatch, with SALLOC_ for SBATCH_. */
    const char *sbatch_variables, *srun_variables;
    const char *help; /* for one that is not honoured: the reason */
};

enum support {
    HONOURED,
    WARNED,
    REFUSED,
};

struct section {
    const char *title;
    enum support support;
    const struct option *options;
    size_t count;
    bool is_added; /* they give way to the others where an abbreviation fits both */
};

extern const struct section sections[];
extern const size_t section_count;

#define option_each(option, section)                                                               \
    for (const struct section *(section) = sections; (section) < sections + section_count;         \
         (section)++)                                                                              \
        for (const struct option *(option) = (section)->options;                                   \
             (option) < (section)->options + (section)->count; (option)++)

/* By its exact name, or NULL. */
const struct option *option_named(enum option_command command, const char *name);
/* As a user may type it: by an old name, or any beginning that only one option has. */
const struct option *option_find(enum option_command command, const char *typed, struct error *err);
const struct option *option_find_letter(enum option_command command, char letter,
                                        struct error *err);
enum support option_support(const struct option *option);
/* By its whole name, with the dashes. */
bool option_is_honoured(const char *typed);

static inline bool option_needs_value(const struct option *option)
{
    const char *argument = option->argument;
    return argument && !(*argument == '[' && argument[strlen(argument) - 1] == ']');
}

/* Whether each component has its own value. */
static inline bool option_is_of_component(const struct option *option)
{
    return option->field < offsetof(struct draft, run);
}

/* A name, a path or a remark: any text is a valid value. */
bool option_takes_any_text(const struct option *option);
