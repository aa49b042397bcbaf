#include "filter/environment.h"

void environment_push(lua_State *lua, ProtobufCBinaryData environment)
{
    lua_newtable(lua);
    for (size_t at = 0, length; at < environment.len; at += length + 1) {
        const char *entry = (const char *)environment.data + at;
        length = strnlen(entry, environment.len - at);
        const char *equals = memchr(entry, '=', length);
        if (!equals)
            continue;
        lua_pushlstring(lua, entry, (size_t)(equals - entry));
        lua_pushlstring(lua, equals + 1, (size_t)(entry + length - equals - 1));
        lua_rawset(lua, -3);
    }
}

/* Also makes each value a string, so that joining them can raise no error. */
static void check_entries(lua_State *lua)
{
    for (lua_pushnil(lua); lua_next(lua, -2);) {
        if (lua_type(lua, -2) != LUA_TSTRING || strchr(lua_tostring(lua, -2), '='))
            luaL_error(lua, "a name in job_desc.environment must be a string with no '='");
        if (!lua_tostring(lua, -1))
            luaL_error(lua, "job_desc.environment.%s must be a string", lua_tostring(lua, -2));
        lua_pushvalue(lua, -2);
        lua_insert(lua, -2);
        lua_rawset(lua, -4);
    }
}

ProtobufCBinaryData environment_take(lua_State *lua, struct arena *arena)
{
    check_entries(lua);
    struct buf text = {0};
    for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1)) {
        buf_printf(&text, "%s=%s", lua_tostring(lua, -2), lua_tostring(lua, -1));
        buf_putc(&text, '\0');
    }
    ProtobufCBinaryData packed = {text.length, arena_memdup(arena, buf_text(&text), text.length)};
    buf_free(&text);
    return packed;
}
