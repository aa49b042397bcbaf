/* The file of srun --multi-prog: on each line some ranks, a program and its arguments. */
#include "base/bitset.h"
#include "base/file.h"
#include "base/text.h"
#include "base/users_text.h"
#include "model/programs.h"
#include "options/values.h"

#define BLANKS " \t"

enum {
    MOST_FILE_BYTES = 4 << 20
};

struct reader {
    struct arena *arena;
    const char *at;
    unsigned line;
    struct bitset ranks; /* that have a program */
    size_t end;          /* past the highest of them */
    bool has_rest;       /* a '*' line */
};

static bool at_line_end(const char *at)
{
    return !*at || *at == '\n' || *at == '\r';
}

static bool scan_line_end(struct reader *reader)
{
    bool found = scan_char(&reader->at, '\r');
    found = scan_char(&reader->at, '\n') || found;
    reader->line += found;
    return found;
}

/* A backslash at the end of a line continues it. */
static void skip_blanks(struct reader *reader)
{
    for (;;) {
        reader->at += strspn(reader->at, BLANKS);
        if (*reader->at != '\\' || !at_line_end(reader->at + 1 + strspn(reader->at + 1, BLANKS)))
            return;
        reader->at += 1 + strspn(reader->at + 1, BLANKS);
        scan_line_end(reader);
    }
}

static void put_literal(struct buf *word, char c)
{
    buf_fill(word, c, c == '%' ? 2 : 1);
}

/* Single quotes and a backslash keep what they cover as it is. Double quotes are not special. */
static const char *read_word(struct reader *reader, struct error *err)
{
    struct buf word = {0};
    bool is_quoted = false;
    const char *at = reader->at;
    for (; !at_line_end(at) && (is_quoted || !strchr(BLANKS, *at)); at++) {
        if (*at == '\'')
            is_quoted = !is_quoted;
        else if (!is_quoted && *at == '\\' && at_line_end(at + 1))
            break;
        else if (!is_quoted && *at == '\\')
            put_literal(&word, *++at);
        else if (!is_quoted && *at == '%' && (at[1] == 't' || at[1] == 'o'))
            buf_putc(&word, '%');
        else
            put_literal(&word, *at);
    }
    reader->at = at;
    const char *text = arena_take(reader->arena, &word);
    if (is_quoted)
        error_set(err, ERR_INVALID, "a quote is not closed");
    return is_quoted ? NULL : text;
}

static int read_ranks(struct reader *reader, Program *program, struct error *err)
{
    size_t length = strcspn(reader->at, BLANKS "\r\n");
    const char *list = arena_strndup(reader->arena, reader->at, length);
    reader->at += length;
    if (reader->has_rest)
        return fail(err, ERR_INVALID, "the line for '*' must be the last");
    if ((reader->has_rest = text_equal(list, "*")))
        return 0;

    struct bitset ranks = {0};
    int result = 0;
    if (text_find_lookalike(list))
        result = fail(err, ERR_INVALID, "'%s' has %s", list, text_find_lookalike(list));
    else if (!bitset_parse(&ranks, list, MOST_RANKS))
        result = fail(err, ERR_INVALID, "'%s' is not a list of tasks such as 0-3,8, or '*'", list);
    bitset_each (rank, &ranks) {
        if (result == 0 && bitset_has(&reader->ranks, rank))
            result = fail(err, ERR_INVALID, "Duplicate record for task %zu", rank);
        reader->end = MAX(reader->end, rank + 1);
    }
    bitset_unite(&reader->ranks, &ranks);
    bitset_free(&ranks);
    program->ranks = list;
    return result;
}

static int read_line(struct reader *reader, Process *process, struct error *err)
{
    Program *program = MESSAGE_NEW(reader->arena, program);
    if (read_ranks(reader, program, err) < 0)
        return -1;
    for (skip_blanks(reader); !at_line_end(reader->at); skip_blanks(reader)) {
        const char *word = read_word(reader, err);
        if (!word)
            return -1;
        MESSAGE_APPEND(reader->arena, program, words, word);
    }
    if (!program->n_words)
        return fail(err, ERR_INVALID, "it names tasks, but no program");
    if (text_find_lookalike(program->words[0]))
        return fail(err, ERR_INVALID, "'%s' has %s", program->words[0],
                    text_find_lookalike(program->words[0]));
    MESSAGE_APPEND(reader->arena, process, programs, program);
    return 0;
}

static int read_lines(struct reader *reader, const char *path, Process *process, struct error *err)
{
    do {
        skip_blanks(reader);
        if (*reader->at == '#')
            reader->at += strcspn(reader->at, "\r\n");
        else if (!at_line_end(reader->at) && read_line(reader, process, err) < 0)
            return fail_within(err, "%s:%u", path, reader->line);
    } while (scan_line_end(reader));
    return process->n_programs ? 0 : fail(err, ERR_INVALID, "%s names no programs", path);
}

/* Where nothing counts the tasks, the file does. */
static int fit_tasks(const struct reader *reader, const char *path, Part *part, struct error *err)
{
    if (!part->tasks && !part->tasks_per_node && !part->tasks_per_gpu &&
        (!reader->has_rest || reader->end > MAX(part->min_nodes, 1U)))
        part->tasks = (uint32_t)reader->end;
    if (part->tasks && reader->end > part->tasks)
        return fail(err, ERR_INVALID,
                    "Invalid task id: %s names task %zu, and the step has %u tasks", path,
                    reader->end - 1, part->tasks);
    for (uint32_t rank = 0; !reader->has_rest && rank < part->tasks; rank++)
        if (!bitset_has(&reader->ranks, rank))
            return fail(err, ERR_INVALID,
                        "Configuration file %s invalid, no record for task id %u: add a line for "
                        "it, or for '*'",
                        path, rank);
    return 0;
}

int draft_read_programs(struct draft *draft, const char *path, struct error *err)
{
    struct buf text = {0};
    int result = users_text_read(path, MOST_FILE_BYTES, &text, err);
    struct reader reader = {.arena = draft->arena, .at = buf_text(&text), .line = 1};
    if (result == 0)
        result = read_lines(&reader, path, &draft->run.process, err);
    if (result == 0)
        result = fit_tasks(&reader, path, &draft->own.part, err);
    bitset_free(&reader.ranks);
    buf_free(&text);
    return result;
}
