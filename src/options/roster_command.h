/* From sacctmgr's words and files to the edits that a ChangeRoster request carries.
 *
 * Keys and the form of values are checked here. Whether accounts and QOS exist is for core/. All
 * that is made lives in the arena. */
#pragma once

#include "base/error.h"
#include "model/roster_edit.pb-c.h"

/* Each is 0 for a word that is none. */
RosterEdit__Verb roster_verb_named(const char *word);
RosterEdit__Entity roster_entity_named(const char *word);

/* Appends the edit of one command, such as: add qos high Priority=10. */
int roster_read_command(ChangeRoster *change, const char *const *words, size_t count,
                        struct arena *arena, struct error *err);
/* Adds to the edit one word that follows its entity: a name, or Key=value. */
int roster_read_word(RosterEdit *edit, const char *word, bool after_set, struct arena *arena,
                     struct error *err);

/* Appends the edits of a file: what `sacctmgr dump` writes, or one command a line, or both. `name`
 * is for messages. */
int roster_read_file(ChangeRoster *change, const char *text, size_t length, const char *name,
                     struct arena *arena, struct error *err);
