/* sacctmgr: its options, its commands, and reading those from standard input. */
#include "cli/sacctmgr/sacctmgr.h"

#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "base/words.h"
#include "cli/view/flags.h"

#define IN(member) offsetof(struct session, member)

static const struct flag flags[] = {
    {"associations", 's', FLAG_ON, IN(with_associations), .help = "Show as with WithAssoc"},
    {"immediate", 'i', FLAG_ON, IN(immediate), .help = "Commit changes without asking"},
    {"noheader", 'n', FLAG_ON, IN(no_header), .help = "Leave out the headings"},
    {"parsable", 'p', FLAG_ON, IN(parsable), .help = "End each field with |"},
    {"parsable2", 'P', FLAG_ON, IN(parsable2), .help = "Put | between the fields"},
    {"quiet", 'Q', FLAG_ON, IN(quiet), .help = "Do not list the changes that were made"},
    {"readonly", 'r', FLAG_ON, IN(read_only), .help = "Refuse every change"},
    {"verbose", 'v', FLAG_OFF, IN(quiet), .help = "Undo --quiet"},
    {"json", 0, FLAG_REFUSED, .help = "use -P, with format="},
    {"yaml", 0, FLAG_REFUSED, .help = "use -P, with format="},
    {"commands", 'h', FLAG_ON, IN(wants_help), .help = "As --help"},
};

static void print_keys(const char *title, unsigned scope)
{
    int column = printf("\n%s:", title);
    for (const struct roster_key *key = roster_keys; key < roster_keys + roster_key_count; key++) {
        if (!(key->scope & scope) || key->traits || key->instead)
            continue;
        if (column + strlen(key->name) > 90)
            column = printf("\n ");
        column += printf(" %s", key->name);
    }
    putchar('\n');
}

static void print_commands(void)
{
    puts("\nCommands, which are read from standard input if none is given:\n"
         "  add account|user|qos NAME... [Key=value...]\n"
         "  add|delete coordinator Account=LIST Names=LIST\n"
         "  modify account|user|qos|cluster [where] CONDITION... set Key=value...\n"
         "  delete account|user|qos [where] CONDITION...\n"
         "  show account|association|user|qos|cluster|coordinator|tres [CONDITION...]\n"
         "       [format=Key[%WIDTH],...] [WithAssoc] [WithCoord] [Tree] [WithSubAccounts]\n"
         "       [OnlyDefaults] [WOLimits] [WOPLimits] [WithRawQOS]\n"
         "  dump [CLUSTER] [File=FILE]\n"
         "  load [File=]FILE [clean]\n\n"
         "A condition is a name, or Key=LIST. Account=, User= and Partition= are conditions too.\n"
         "-1 clears a value, and += and -= amend a list.");
    print_keys("Keys of an account, a user or the cluster", OF_ASSOCIATION);
    print_keys("Of an account", OF_ACCOUNT);
    print_keys("Of a user", OF_USER);
    print_keys("Of a QOS", OF_QOS);
}

static const struct command_line command_line = {
    "[OPTION...] [COMMAND]", "Shows and changes accounts, users and QOS.", flags, ARRAY_LEN(flags),
    print_commands,
};

/* Those that only change how later commands behave, or need no controller. */
static bool run_local(struct session *session, const char *word)
{
    if (word_abbreviates(word, "help", 2))
        flags_print_help(&command_line);
    else if (word_abbreviates(word, "version", 4))
        cli_print_version();
    else if (word_abbreviates(word, "quiet", 4))
        session->quiet = true;
    else if (word_abbreviates(word, "verbose", 4))
        session->quiet = false;
    else if (word_abbreviates(word, "readonly", 4))
        session->read_only = true;
    else if (word_abbreviates(word, "associations", 3))
        session->with_associations = true;
    else
        return false;
    return true;
}

static int dispatch(struct session *session, const char *const *words, size_t count,
                    struct error *err)
{
    if (roster_verb_named(words[0]))
        return command_change(session, words, count, err);
    if (word_abbreviates(words[0], "show", 3) || word_abbreviates(words[0], "list", 3))
        return command_show(session, words, count, err);
    if (word_abbreviates(words[0], "load", 2))
        return command_load(session, words, count, err);
    if (word_abbreviates(words[0], "dump", 3))
        return command_dump(session, words, count, err);
    if (text_list_has("archive,clear,reconfigure,shutdown,rollup,ping", words[0]))
        return fail(err, ERR_UNSUPPORTED,
                    "there is no accounting daemon to %s: the controller keeps the accounts",
                    words[0]);
    if (!run_local(session, words[0]))
        return fail(err, ERR_INVALID, "invalid keyword: %s", words[0]);
    return 0;
}

static int run(struct session *session, const string_vec *words)
{
    struct error err;
    int result = dispatch(session, words->at, words->count, &err);
    if (result < 0)
        cli_error("%s", err.message);
    return result != 0;
}

/* The status is 1 if any command failed. */
static int converse(struct session *session)
{
    char *line = NULL, *last = xstrdup("");
    size_t size = 0;
    int status = 0;
    for (bool goes_on = true; goes_on; arena_reset(&session->arena)) {
        if (isatty(STDIN_FILENO))
            fputs("sacctmgr: ", stdout);
        fflush(stdout);
        if (getline(&line, &size, stdin) < 0)
            break;
        if (!text_equal(text_trim(line), "!!")) {
            free(last);
            last = xstrdup(line);
        }
        string_vec words = {0};
        struct error err;
        if (words_split_line(last, &session->arena, &words, &err) < 0) {
            cli_error("%s", err.message);
            status = 1;
        } else if (words.count) {
            goes_on = !word_abbreviates(words.at[0], "exit", 4) && !text_equal(words.at[0], "quit");
            status |= goes_on && run(session, &words);
        }
        vec_free(&words);
    }
    free(line);
    free(last);
    return status;
}

int sacctmgr_main(int argc, char **argv)
{
    struct session session = {0};
    string_vec words = {0};
    client_init(&session.client);
    enum flags_outcome outcome =
        flags_read(&command_line, argc, argv, &session, &session.arena, &words);
    int status = outcome == FLAGS_WRONG;
    if (outcome == FLAGS_READ && session.wants_help)
        flags_print_help(&command_line);
    else if (outcome == FLAGS_READ)
        status = words.count ? run(&session, &words) : converse(&session);
    client_close(&session.client);
    vec_free(&words);
    arena_free(&session.arena);
    return status;
}
