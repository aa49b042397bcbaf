/* A site's job_submit.lua, loaded, and what is put to it.
 *
 * A function here that takes a lua_State may raise a Lua error, and so keeps what it allocates in
 * the script's arena. */
#pragma once

#include <lauxlib.h>

#include "filter/fields.h"
#include "model/message.h"
#include "wire/filter.pb-c.h"

/* The cluster as the last question described it. */
struct site {
    struct arena arena;
    ProtobufCBinaryData packed;
    const FilterSite *facts;
    const char **nodelists; /* of each partition */
};

/* Zeroed has loaded nothing. */
struct script {
    lua_State *lua;
    struct buf source;
    size_t memory;
    struct site site;
    /* For one question. */
    struct arena arena;
    const FilterQuestion *question;
    FilterAnswer *answer;
};

/* ---- script.c ---- */

/* Reads the file, and runs it afresh unless it is as it was. */
int script_load(struct script *script, const char *path, struct error *err);

/* Runs `work`, and turns a Lua error into `err`. The script is unloaded then, since it may have
 * left its own variables half changed. */
int script_protect(struct script *script, lua_CFunction work, struct error *err);

static inline struct script *script_of(lua_State *lua)
{
    return *(struct script **)lua_getextraspace(lua);
}

/* ---- library.c: the `slurm` table ---- */

enum audience {
    TO_USER,
    TO_LOG,
    TO_LOG_AS_ERROR,
};

void library_open(lua_State *lua);
/* Adds the lines of the text to the answer, unless it has too many. */
void library_say(struct script *script, enum audience audience, const char *text);
/* Slurm's sentence for what a script returned. */
NEVER_NULL const char *library_explain(lua_State *lua, lua_Integer code);

void push_value(lua_State *lua, struct value value);
/* These set a key of the table on top of the stack. "" is nil. */
void put_number(lua_State *lua, const char *key, double number);
void put_text(lua_State *lua, const char *key, const char *text);

/* ---- site.c ---- */

int site_update(struct site *site, ProtobufCBinaryData packed, struct error *err);
void site_push_partitions(lua_State *lua, const struct site *site, const Caller *caller);
/* Sets those keys of `slurm` that describe the cluster. */
void site_publish(lua_State *lua, const struct site *site);

/* ---- ask.c ---- */

/* Fills the script's answer to its question. To be run by script_protect(). */
int ask_script(lua_State *lua);
