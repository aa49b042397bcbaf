/* The words of a command that is typed at a prompt, as those of scontrol and sacctmgr are. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"

/* Whether `word` is `name` in any case, or at least `shortest` letters from its start. */
bool word_abbreviates(const char *word, const char *name, size_t shortest);

/* Appends the words of a line. Blanks separate them, except between quotes, which are dropped. A
 * word that starts with '#' begins a comment. */
int words_split_line(const char *line, struct arena *arena, string_vec *words, struct error *err);
