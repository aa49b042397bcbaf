#include "filter/script.h"

#include <lualib.h>

#include "base/file.h"
#include "base/text.h"

#define CHUNK_NAME "job_submit.lua"

enum {
    MOST_SOURCE_BYTES = 16 << 20,
    MOST_MEMORY_MIB = 256,
};

static void *allocate(void *context, void *block, size_t old_size, size_t size)
{
    struct script *script = context;
    size_t others = script->memory - (block ? old_size : 0);
    if (size > ((size_t)MOST_MEMORY_MIB << 20) - others)
        return NULL;
    void *moved = NULL;
    if (!size)
        free(block);
    else if (!(moved = realloc(block, size)))
        return NULL;
    script->memory = others + size;
    return moved;
}

static void script_unload(struct script *script)
{
    if (script->lua)
        lua_close(script->lua);
    script->lua = NULL;
    buf_free(&script->source);
}

int script_protect(struct script *script, lua_CFunction work, struct error *err)
{
    lua_State *lua = script->lua;
    lua_pushcfunction(lua, work);
    int status = lua_pcall(lua, 0, 0, 0);
    if (status == LUA_OK)
        return 0;
    const char *why =
        lua_type(lua, -1) == LUA_TSTRING ? lua_tostring(lua, -1) : "it raised an error";
    if (status == LUA_ERRMEM)
        error_set(err, ERR_LIMIT, CHUNK_NAME ": it needs more than %d MiB", MOST_MEMORY_MIB);
    else
        error_set(err, ERR_INVALID, "%s%s",
                  text_starts_with(why, CHUNK_NAME) ? "" : CHUNK_NAME ": ", why);
    script_unload(script);
    return -1;
}

/* As the `lua` program does, it passes over a byte order mark and a #! line. */
static void compile(lua_State *lua, struct buf *source)
{
    const char *text = buf_text(source), *end = text + source->length;
    if (strlen(text) < source->length)
        luaL_error(lua, "it has NUL bytes, as UTF-16 does: save it as UTF-8");
    if (text_starts_with(text, "\xef\xbb\xbf"))
        text += 3;
    if (*text == '#')
        text += strcspn(text, "\r\n");
    if (luaL_loadbufferx(lua, text, (size_t)(end - text), "=" CHUNK_NAME, "t") != LUA_OK)
        lua_error(lua);
}

static int run_source(lua_State *lua)
{
    static const char *const needed[] = {"slurm_job_submit", "slurm_job_modify"};
    struct script *script = script_of(lua);
    luaL_openlibs(lua);
    library_open(lua);
    site_publish(lua, &script->site);
    compile(lua, &script->source);
    lua_call(lua, 0, 0);
    for (size_t i = 0; i < ARRAY_LEN(needed); i++)
        if (lua_getglobal(lua, needed[i]) != LUA_TFUNCTION)
            luaL_error(lua, "it does not define the function %s", needed[i]);
    return 0;
}

int script_load(struct script *script, const char *path, struct error *err)
{
    struct buf source = {0};
    int result = file_read(path, MOST_SOURCE_BYTES, &source, err);
    if (result < 0 || (script->lua && source.length == script->source.length &&
                       memcmp(buf_text(&source), buf_text(&script->source), source.length) == 0)) {
        buf_free(&source);
        return result;
    }
    script_unload(script);
    script->source = source;
    script->lua = lua_newstate(allocate, script);
    if (!script->lua)
        return fail(err, ERR_SYSTEM, "there is no memory for Lua");
    *(struct script **)lua_getextraspace(script->lua) = script;
    return script_protect(script, run_source, err);
}
