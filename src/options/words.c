/* From words to settings, by the rules of getopt_long(): -N2, -N 2, -vHN2, --nodes=2, --nod 2. */
#include "base/text.h"
#include "options/parser.h"

struct reader {
    struct parser *parser;
    const string_vec *words;
    size_t next;
    struct origin origin;
};

/* `value` is what was attached to the option, or NULL. */
static int add(struct reader *reader, const struct option *option, const char *value,
               struct error *err)
{
    if (!value && option_needs_value(option)) {
        if (reader->next == reader->words->count)
            return fail(err, ERR_INVALID, "--%s needs a value: write --%s=%s", option->name,
                        option->name, option->argument);
        value = reader->words->at[reader->next++];
        if (*value == '=' && (!value[1] || !option_takes_any_text(option)))
            return fail(err, ERR_INVALID, "blanks must not surround '=': write --%s=%s",
                        option->name,
                        value[1]                              ? value + 1
                        : reader->next < reader->words->count ? reader->words->at[reader->next]
                                                              : option->argument);
    }
    vec_push(&reader->parser->settings, (struct setting){option, value, reader->origin});
    return 0;
}

static int read_long(struct reader *reader, const char *word, struct error *err)
{
    const char *equals = strchr(word, '=');
    struct arena *arena = reader->parser->options->arena;
    const char *name = equals ? arena_strndup(arena, word, (size_t)(equals - word)) : word;
    const struct option *option = option_find(reader->parser->command, name, err);
    if (!option)
        return -1;
    if (equals && !option->argument)
        return fail(err, ERR_INVALID, "--%s takes no value", option->name);
    return add(reader, option, equals ? equals + 1 : NULL, err);
}

static int check_attached(struct reader *reader, const struct option *option, const char *value,
                          struct error *err)
{
    if (*value != '=')
        return 0;
    if (!option_takes_any_text(option))
        return fail(err, ERR_INVALID, "-%c takes no '=': write -%c%s or --%s=%s", option->letter,
                    option->letter, value + 1, option->name, value + 1);
    warn_at(reader->parser, &reader->origin, "the '=' of -%c%s is part of the value",
            option->letter, value);
    return 0;
}

static int read_letters(struct reader *reader, const char *letters, struct error *err)
{
    /* Otherwise -mem=4G would be a distribution of "em=4G", and -time=5 a time of "ime=5". */
    char *name = arena_strndup(reader->parser->options->arena, letters, strcspn(letters, "="));
    if (option_named(reader->parser->command, name))
        return fail(err, ERR_INVALID, "-%s needs two dashes: write --%s", name, letters);

    for (const char *at = letters; *at; at++) {
        const struct option *option = option_find_letter(reader->parser->command, *at, err);
        if (!option)
            return -1;
        if (!option->argument) {
            add(reader, option, NULL, err);
            continue;
        }
        if (check_attached(reader, option, at + 1, err) < 0)
            return -1;
        return add(reader, option, at[1] ? at + 1 : NULL, err);
    }
    return 0;
}

static int read_option(struct reader *reader, struct error *err)
{
    const char *word = reader->words->at[reader->next++];
    int result =
        word[1] == '-' ? read_long(reader, word + 2, err) : read_letters(reader, word + 1, err);
    if (result < 0 && text_find_lookalike(word))
        return fail(err, ERR_INVALID, "'%s' has %s", word, text_find_lookalike(word));
    return result;
}

int parser_read_words(struct parser *parser, const string_vec *words, size_t *next,
                      struct origin origin, struct error *err)
{
    struct reader reader = {parser, words, *next, origin};
    while (reader.next < words->count) {
        const char *word = words->at[reader.next];
        if (text_equal(word, "--")) {
            reader.next++;
            break;
        }
        if (word[0] != '-' || !word[1])
            break;
        if (read_option(&reader, err) < 0)
            return fail_at(&origin, err);
    }
    *next = reader.next;
    return 0;
}

int parser_reach_component(struct parser *parser, uint32_t component, struct error *err)
{
    if (component >= MOST_COMPONENTS)
        return fail(err, ERR_LIMIT, "a heterogeneous job has at most %d components",
                    MOST_COMPONENTS);
    while (parser->components.count <= component)
        vec_push(&parser->components, (struct command_words){0});
    return 0;
}

bool parser_has(const struct parser *parser, const char *name)
{
    return setting_find(&parser->settings, name) != NULL;
}
