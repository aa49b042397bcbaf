/* Finding and running a command, or the subject of `show`. */

#include <stdio.h>

#include "base/text.h"
#include "cli/scontrol/scontrol.h"
#include "view/site.h"

const struct command *command_find(const struct command *table, size_t count, const char *word)
{
    for (size_t i = 0; i < count; i++)
        if (word_abbreviates(word, table[i].name, table[i].shortest))
            return &table[i];
    return NULL;
}

int command_run(struct scontrol *scontrol, const struct command *command, struct words words,
                struct error *err)
{
    if (words.count < command->least_words)
        return complain("too few arguments for keyword:%s", command->name);
    if (words.count > command->most_words)
        return complain("too many arguments for keyword:%s", command->name);
    return command->run(scontrol, words, err);
}

void command_print_help(const struct command *table, size_t count, const char *prefix)
{
    for (size_t i = 0; i < count; i++) {
        if (!table[i].usage)
            continue;
        int used = printf("  %s%s %s", prefix, table[i].name, table[i].usage);
        printf("%*s%s\n", MAX(1, 42 - used), "", table[i].help);
    }
}

const Reply *scontrol_ask(struct scontrol *scontrol, Request__BodyCase what, struct error *err)
{
    return site_ask(&scontrol->client, what, &scontrol->display, &scontrol->arena, err);
}

char *words_join(struct arena *arena, struct words words, const char *separator)
{
    struct buf text = {0};
    text_join(&text, words.at, words.count, separator);
    return arena_take(arena, &text);
}

int complain(const char *format, ...)
{
    struct buf line = {0};
    va_list args;
    va_start(args, format);
    text_put_message(&line, format, args);
    va_end(args);
    fflush(stdout);
    fputs(buf_text(&line), stderr);
    buf_free(&line);
    return 1;
}
