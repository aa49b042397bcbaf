/* A job script's directives. Whatever looks like one and is not obeyed draws a warning, unless it
 * was plainly commented out. */
#include <ctype.h>

#include "base/text.h"
#include "options/parser.h"

#define DIRECTIVE "#SBATCH"
#define BLANKS " \t\f\v"

/* In a name or a path a dash or an apostrophe of any kind may be meant, but a no-break space joins
 * two options into one, and a curly quote quotes nothing. */
static bool is_misleading(const char *at, const char *word, size_t length)
{
    uint32_t code_point = 0;
    text_decode_utf8(at, &code_point);
    bool starts_value = !length || word[length - 1] == '=';
    return code_point == 0xa0 || code_point == 0x202f || code_point == 0x200b ||
           (starts_value && (code_point == 0x2018 || code_point == 0x201c));
}

/* Copies the next word to `word`, without its quotes, and ends at a blank or a comment. A backslash
 * protects any character but a blank. */
static int scan_quoted_word(const char **cursor, char *word, struct error *err)
{
    const char *at = *cursor;
    size_t length = 0;
    char quote = '\0';
    for (; *at && (quote || !strchr(BLANKS "#", *at)); at++) {
        if (!quote && is_misleading(at, word, length))
            return fail(err, ERR_INVALID, "this line has %s", text_find_lookalike(at));
        if (*at == '\\') {
            if (at[1] && (quote || !strchr(BLANKS, at[1])))
                word[length++] = *++at;
        } else if (quote ? *at == quote : *at == '"' || *at == '\'') {
            quote = quote ? '\0' : *at;
        } else {
            word[length++] = *at;
        }
    }
    word[length] = '\0';
    *cursor = at;
    return quote ? fail(err, ERR_INVALID, "a quote (%c) is not closed", quote) : 0;
}

int options_split_words(struct arena *arena, const char *at, string_vec *words, struct error *err)
{
    char *room = arena_alloc(arena, strlen(at) + 1);
    while (*(at += strspn(at, BLANKS)) && *at != '#') {
        if (scan_quoted_word(&at, room, err) < 0)
            return -1;
        vec_push(words, room);
        room += strlen(room) + 1;
    }
    return 0;
}

/* Guesses what was meant by a word that no option takes. `last` is the setting before it. */
static int refuse_stray(const char *word, const struct setting *last, struct error *err)
{
    if (text_find_lookalike(word))
        return fail(err, ERR_INVALID, "'%s' has %s", word, text_find_lookalike(word));
    if (!last)
        return fail(err, ERR_INVALID, "'%s' is not an option: each starts with - or --", word);

    const char *name = last->option->name, *value = last->value;
    if (!last->option->argument)
        return fail(err, ERR_INVALID, "'%s' is not an option, and --%s takes no value", word, name);
    if (!value || !*value)
        return fail(err, ERR_INVALID, "'%s' is not an option: write --%s=%s", word, name,
                    text_equal(word, "=") ? "VALUE" : word + (*word == '='));
    if (value[strlen(value) - 1] == ',' || *word == ',')
        return fail(err, ERR_INVALID, "a list has no blanks: write --%s=%s%s", name, value, word);
    if (option_takes_any_text(last->option))
        return fail(err, ERR_INVALID,
                    "'%s' is not an option: write --%s=\"%s %s\" if it is part of the value", word,
                    name, value, word);
    return fail(err, ERR_INVALID, "'%s' is not an option: if it is a remark, put # before it",
                word);
}

struct foreign_line {
    const char *text;
    struct origin origin;
};

struct script_reader {
    struct parser *parser;
    const char *name;
    size_t line_number;
    uint32_t component;
    size_t first_command; /* its line, or 0 while the header lasts */
    bool warned_late;
    VEC(struct foreign_line) foreign;
};

static struct origin here(const struct script_reader *reader, enum source source)
{
    struct arena *arena = reader->parser->options->arena;
    return (struct origin){source, reader->component,
                           arena_printf(arena, "%s:%zu", reader->name, reader->line_number)};
}

static int read_directive_words(struct script_reader *reader, const string_vec *words,
                                struct error *err)
{
    struct parser *parser = reader->parser;
    size_t earlier_settings = parser->settings.count;
    for (size_t next = 0; next < words->count; next++) {
        struct origin origin = here(reader, FROM_DIRECTIVE);
        if (parser_read_words(parser, words, &next, origin, err) < 0)
            return -1;
        if (next == words->count)
            break;
        const char *word = words->at[next];
        const struct setting *last =
            parser->settings.count > earlier_settings ? &vec_last(&parser->settings) : NULL;
        int result = text_equal_nocase(word, "hetjob") || text_equal_nocase(word, "packjob")
                         ? parser_reach_component(parser, ++reader->component, err)
                         : refuse_stray(word, last, err);
        if (result < 0)
            return fail_at(&origin, err);
    }
    return 0;
}

static int read_directive(struct script_reader *reader, const char *text, struct error *err)
{
    string_vec words = {0};
    int result = options_split_words(reader->parser->options->arena, text, &words, err);
    if (result < 0)
        error_prefix(err, "%s:%zu", reader->name, reader->line_number);
    else
        result = read_directive_words(reader, &words, err);
    vec_free(&words);
    return result;
}

/* Returns what follows the mark, if the line starts with it as a word and goes on to an option. */
static const char *after_mark(const char *line, const char *mark)
{
    if (!text_starts_with(line, mark))
        return NULL;
    line += strlen(mark);
    return line[strspn(line, BLANKS)] == '-' ? line : NULL;
}

static bool is_foreign(const char *line)
{
    return after_mark(line, "#PBS") || after_mark(line, "#BSUB");
}

/* A word such as #SBTACH, with an option after it. ##SBATCH and #!SBATCH are ways to switch one
 * off. */
static bool is_misspelt_directive(struct arena *arena, const char *line)
{
    size_t length = strcspn(line, BLANKS);
    const char *rest = line + length + strspn(line + length, BLANKS);
    if (!isalpha((unsigned char)line[*line == '#']) || rest[0] != '-' || strchr(BLANKS, rest[1]))
        return false;
    struct suggestion suggestion = {.typed = arena_strndup(arena, line, length)};
    suggestion_offer(&suggestion, DIRECTIVE);
    return suggestion.best != NULL;
}

static void warn_if_nearly_directive(struct script_reader *reader, const char *line)
{
    line += strspn(line, BLANKS);
    bool indented = text_starts_with(line, DIRECTIVE);
    if (!indented && !is_misspelt_directive(reader->parser->options->arena, line))
        return;
    struct origin origin = here(reader, FROM_DIRECTIVE);
    warn_at(reader->parser, &origin, "this line is ignored: %s",
            indented ? "a directive must start at the margin" : "did you mean " DIRECTIVE "?");
}

/* To the shell such a character is a command, so it would end the header unseen. */
static const char *name_invisible(const char *text)
{
    uint32_t code_point;
    char first[5] = "";
    if (*text == '\033')
        return "a terminal's escape code, which must be deleted";
    memcpy(first, text, text_decode_utf8(text, &code_point));
    return text_find_lookalike(first);
}

static int read_header_line(struct script_reader *reader, const char *line, struct error *err)
{
    if (text_starts_with(line, DIRECTIVE))
        return read_directive(reader, line + strlen(DIRECTIVE), err);
    if (after_mark(line, "#SLURM"))
        return read_directive(reader, after_mark(line, "#SLURM"), err);

    const char *start = line + strspn(line, BLANKS);
    if (name_invisible(start))
        return fail(err, ERR_INVALID, "%s:%zu: this line starts with %s", reader->name,
                    reader->line_number, name_invisible(start));
    if (*start && *start != '#')
        reader->first_command = reader->line_number;
    if (is_foreign(line))
        vec_push(&reader->foreign,
                 (struct foreign_line){line, here(reader, FROM_FOREIGN_DIRECTIVE)});
    else
        warn_if_nearly_directive(reader, line);
    return 0;
}

static void warn_if_late(struct script_reader *reader, const char *line)
{
    if (reader->warned_late || !(after_mark(line, DIRECTIVE) || is_foreign(line)))
        return;
    reader->warned_late = true;
    struct origin origin = here(reader, FROM_DIRECTIVE);
    warn_at(
        reader->parser, &origin,
        "this directive and any after it are ignored: they follow the first command, on line %zu",
        reader->first_command);
}

static void read_foreign_lines(struct script_reader *reader)
{
    struct parser *parser = reader->parser;
    if (!reader->foreign.count || parser_has(parser, "ignore-pbs"))
        return;
    const struct foreign_line *first = reader->foreign.at;
    warn_at(parser, &first->origin,
            "%.*s lines are obeyed where no #SBATCH line says otherwise; --ignore-pbs skips them",
            (int)strcspn(first->text, BLANKS "-"), first->text);
    vec_each (line, &reader->foreign) {
        const char *pbs = after_mark(line->text, "#PBS");
        string_vec words = {0};
        struct error err;
        if (options_split_words(parser->options->arena, pbs ? pbs : after_mark(line->text, "#BSUB"),
                                &words, &err) < 0)
            warn_at(parser, &line->origin, "this line is ignored: %s", err.message);
        else
            (pbs ? parser_read_pbs : parser_read_bsub)(parser, &words, line->origin);
        vec_free(&words);
    }
}

int parser_read_script(struct parser *parser, const char *name, const char *script, size_t length,
                       struct error *err)
{
    char *rest = arena_alloc(parser->options->arena, length + 1);
    *(char *)mempcpy(rest, script, length) = '\0';
    if (script_check(name, rest, length, err) < 0) {
        parser->exit_status = EXIT_BAD_JOB;
        return -1;
    }

    struct script_reader reader = {.parser = parser, .name = name};
    int result = 0;
    for (char *line; result == 0 && (line = strsep(&rest, "\n"));) {
        reader.line_number++;
        if (reader.first_command)
            warn_if_late(&reader, line);
        else
            result = read_header_line(&reader, line, err);
    }
    if (result == 0)
        read_foreign_lines(&reader);
    vec_free(&reader.foreign);
    return result;
}
