#include "base/words.h"

#include <string.h>
#include <strings.h>

#include "base/buf.h"

#define BLANKS " \t\r\n\f\v"

bool word_abbreviates(const char *word, const char *name, size_t shortest)
{
    size_t length = strlen(word);
    return length >= shortest && strncasecmp(word, name, length) == 0;
}

int words_split_line(const char *line, struct arena *arena, string_vec *words, struct error *err)
{
    while (*(line += strspn(line, BLANKS)) && *line != '#') {
        struct buf word = {0};
        char quote = 0;
        for (; *line && (quote || !strchr(BLANKS, *line)); line++) {
            if (*line == quote)
                quote = 0;
            else if (!quote && strchr("'\"", *line))
                quote = *line;
            else
                buf_putc(&word, *line);
        }
        vec_push(words, arena_take(arena, &word));
        if (quote)
            return fail(err, ERR_INVALID, "a quote (%c) is not closed, in: %s", quote,
                        vec_last(words));
    }
    return 0;
}
