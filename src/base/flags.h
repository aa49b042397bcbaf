/* Command lines. One table gives the options, the environment variables that stand for them, and
 * --help, from which the manual pages and the shells' completion come in turn. Values land as typed
 * in a struct of the program's own. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"

enum flag_kind {
    FLAG_ON,       /* a bool */
    FLAG_SWITCH,   /* as FLAG_ON, and its variable may say 0, no or false */
    FLAG_OFF,      /* a bool, which the option clears */
    FLAG_TEXT,     /* a string: the last one given, or NULL */
    FLAG_LIST,     /* a string: all that were given, joined by commas */
    FLAG_OPTIONAL, /* as FLAG_LIST, and "" if the option came without a value */
    FLAG_ATTACHED, /* as FLAG_TEXT, and "" if no value was joined to the option */
    FLAG_IMPLIED,  /* asks for what is so anyway, as --local does where nothing is federated */
    FLAG_REFUSED,  /* `help` says why */
};

struct flag {
    const char *name;
    char letter;
    enum flag_kind kind;
    size_t offset;
    const char *argument; /* its name in --help, or NULL if the option takes none */
    const char *help;     /* NULL for another spelling of the row above */
    const char *variable;
};

struct command_line {
    const char *synopsis, *purpose;
    const struct flag *flags;
    size_t flag_count;
    void (*print_more_help)(void);
};

/* Whose command line it is. */
struct speaker {
    const char *name;
    const char *version; /* the answer to --version; NULL for the name and Berth's version */
    const struct command_line *line;
};

enum flags_outcome {
    FLAGS_READ,
    FLAGS_ANSWERED, /* --help, --usage or --version */
    FLAGS_WRONG,    /* and the user has been told */
};

/* Fills `values`, and appends the other words to `operands`. Options may come after them, and with
 * NULL there may be none. The environment counts for each value that the command line leaves alone.
 * Only lists need the arena. */
enum flags_outcome flags_parse(const struct speaker *speaker, int argc, char **argv, void *values,
                               struct arena *arena, string_vec *operands);
/* For a program with no operands or lists. Exits with 0 once it has answered, or 2 at a mistake. */
void flags_parse_or_exit(const struct speaker *speaker, int argc, char **argv, void *values);

void flags_describe(const struct speaker *speaker);

/* For a program that only another of Berth's starts, when someone else has: answers --help and
 * --version, and refuses all else. Returns the exit status. */
int flags_turn_away(const char *name, const char *starter, const char *purpose, int argc,
                    char **argv);
