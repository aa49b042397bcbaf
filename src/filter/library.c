/* The `slurm` table: messages, constants and error codes. */
#include <math.h>

#include "base/text.h"
#include "filter/script.h"

enum {
    MOST_LINES = 200,
    MOST_LINE_BYTES = 4096,
    FIRST_MADE_UP_CODE = 20000,
};

/* In the registry: the names that were given such codes, in order. */
#define MADE_UP_CODES "made-up codes"

static const struct {
    const char *name;
    double number;
} constants[] = {
    {"SUCCESS", 0},
    {"ERROR", -1},
    {"FAILURE", -1},
    {"NO_VAL8", NO_VAL8},
    {"NO_VAL16", NO_VAL16},
    {"NO_VAL", NO_VAL},
    {"NO_VAL64", NO_VAL64},
    {"INFINITE", INFINITE},
    {"INFINITE64", NO_VAL64},
    {"MEM_PER_CPU", MEM_PER_CPU},
    {"NICE_OFFSET", NICE_OFFSET},
    {"JOB_SHARED_NONE", 0},
    {"JOB_SHARED_OK", 1},
    {"JOB_SHARED_USER", JOB_SHARED_USER},
    {"JOB_SHARED_MCS", 3},
    {"SHARED_FORCE", 32768},
    {"MAIL_JOB_BEGIN", 1},
    {"MAIL_JOB_END", 2},
    {"MAIL_JOB_FAIL", 4},
    {"MAIL_JOB_REQUEUE", 8},
    {"MAIL_JOB_TIME100", 16},
    {"MAIL_JOB_TIME90", 32},
    {"MAIL_JOB_TIME80", 64},
    {"MAIL_JOB_TIME50", 128},
    {"MAIL_JOB_STAGE_OUT", 256},
    {"MAIL_INVALID_DEPEND", 1024},
    {"KILL_INV_DEP", 1},
    {"NO_KILL_INV_DEP", 2},
    {"GRES_ENFORCE_BIND", 16},
    {"SPREAD_JOB", 256},
    {"USE_MIN_NODES", 512},
    {"GRES_DISABLE_BIND", 524288},
    {"ALLOC_SID_ADMIN_HOLD", 1},
    {"ALLOC_SID_USER_HOLD", 2},
};

/* Scripts also return these as bare numbers, and users' tools match the sentences. */
static const struct {
    const char *name;
    int code;
    const char *sentence;
} errors[] = {
    {"ESLURM_INVALID_PARTITION_NAME", 2000, "Invalid partition name specified"},
    {"ESLURM_ACCESS_DENIED", 2002, "Access/permission denied"},
    {"ESLURM_INVALID_NODE_COUNT", 2006, "Node count specification invalid"},
    {"ESLURM_JOB_MISSING_SIZE_SPECIFICATION", 2008, "Job size specification needs to be provided"},
    {"ESLURM_PATHNAME_TOO_LONG", 2012, "Pathname of a file, directory or other parameter too long"},
    {"ESLURM_BAD_TASK_COUNT", 2025, "Task count specification invalid"},
    {"ESLURM_INVALID_FEATURE", 2029, "Invalid feature specification"},
    {"ESLURM_INVALID_TASK_MEMORY", 2044, "Memory required by task is not available"},
    {"ESLURM_INVALID_ACCOUNT", 2045, "Invalid account or account/partition combination specified"},
    {"ESLURM_INVALID_LICENSES", 2048, "Invalid license specification"},
    {"ESLURM_ACCOUNTING_POLICY", 2050, "Job violates accounting/QOS policy"},
    {"ESLURM_INVALID_TIME_LIMIT", 2051, "Requested time limit is invalid"},
    {"ESLURM_INVALID_QOS", 2066, "Invalid qos specification"},
    {"ESLURM_INVALID_GRES", 2072, "Invalid generic resource (gres) specification"},
    {"ESLURM_MISSING_TIME_LIMIT", 8000, "Time limit specification required, but not provided"},
};

/* ---- Values ---- */

/* Whole numbers are integers, so that they print as 5 and not as 5.0. */
void push_value(lua_State *lua, struct value value)
{
    if (!value.is_number)
        lua_pushstring(lua, value.text);
    else if (fabs(value.number) < 0x1p53 && value.number == trunc(value.number))
        lua_pushinteger(lua, (lua_Integer)value.number);
    else
        lua_pushnumber(lua, value.number);
}

void put_number(lua_State *lua, const char *key, double number)
{
    push_value(lua, value_of_number(number));
    lua_setfield(lua, -2, key);
}

void put_text(lua_State *lua, const char *key, const char *text)
{
    lua_pushstring(lua, *text ? text : NULL);
    lua_setfield(lua, -2, key);
}

/* ---- Messages ---- */

static void add_line(struct script *script, enum audience audience, const char *line)
{
    FilterAnswer *answer = script->answer;
    if (audience == TO_USER)
        MESSAGE_APPEND(&script->arena, answer, notices, line);
    else if (audience == TO_LOG)
        MESSAGE_APPEND(&script->arena, answer, log, line);
    else
        MESSAGE_APPEND(&script->arena, answer, errors, line);
}

void library_say(struct script *script, enum audience audience, const char *text)
{
    const FilterAnswer *answer = script->answer;
    const size_t *counts[] = {&answer->n_notices, &answer->n_log, &answer->n_errors};
    do {
        size_t length = strcspn(text, "\r\n"), count = *counts[audience];
        if (count > MOST_LINES)
            return;
        add_line(script, audience,
                 count == MOST_LINES
                     ? "(further lines are left out)"
                     : arena_strndup(&script->arena, text, MIN(length, (size_t)MOST_LINE_BYTES)));
        text += length;
        scan_char(&text, '\r');
        scan_char(&text, '\n');
    } while (*text);
}

/* Its upvalues are the audience and string.format. A lone argument that is no valid format is said
 * as it stands: scripts join users' text into theirs, and that may have a '%'. */
static int say(lua_State *lua)
{
    int count = lua_gettop(lua);
    const char *format = luaL_checkstring(lua, 1);
    lua_pushvalue(lua, lua_upvalueindex(2));
    lua_pushvalue(lua, 1);
    lua_rotate(lua, 2, 2);
    bool formatted = lua_pcall(lua, count, 1, 0) == LUA_OK;
    if (!formatted && count > 1)
        return luaL_error(lua, "%s", lua_tostring(lua, -1));
    library_say(script_of(lua), (enum audience)lua_tointeger(lua, lua_upvalueindex(1)),
                formatted ? lua_tostring(lua, -1) : format);
    return 0;
}

static int say_nothing(UNUSED lua_State *lua)
{
    return 0;
}

/* slurm.log(LEVEL, TEXT), where the levels above 0 are for debugging. */
static int log_at_level(lua_State *lua)
{
    if (luaL_checkinteger(lua, 1) <= 0)
        library_say(script_of(lua), TO_LOG, luaL_checkstring(lua, 2));
    return 0;
}

static void put_speakers(lua_State *lua)
{
    static const struct {
        const char *name;
        enum audience audience;
    } speakers[] = {
        {"log_user", TO_USER},          {"user_msg", TO_USER},      {"log_info", TO_LOG},
        {"log_error", TO_LOG_AS_ERROR}, {"error", TO_LOG_AS_ERROR},
    };
    for (size_t i = 0; i < ARRAY_LEN(speakers); i++) {
        lua_pushinteger(lua, speakers[i].audience);
        lua_getglobal(lua, "string");
        lua_getfield(lua, -1, "format");
        lua_remove(lua, -2);
        lua_pushcclosure(lua, say, 2);
        lua_setfield(lua, -2, speakers[i].name);
    }
}

/* ---- The rest ---- */

static int time_to_minutes(lua_State *lua)
{
    seconds time;
    struct error err;
    bool is_time = duration_parse(luaL_checkstring(lua, 1), &time, &err) == 0;
    push_value(lua, value_of_number(is_time ? minutes_of(time) : NO_VAL));
    return 1;
}

/* Slurm has hundreds of error names. One that is not above gets a code when it is first used. */
static int find_missing(lua_State *lua)
{
    const char *name = lua_type(lua, 2) == LUA_TSTRING ? lua_tostring(lua, 2) : "";
    if (text_equal(name, "jobs"))
        return luaL_error(lua, "Berth has no slurm.jobs: use a limit of sacctmgr, or run squeue");
    if (!text_starts_with(name, "ESLURM_"))
        return 0;
    lua_getfield(lua, LUA_REGISTRYINDEX, MADE_UP_CODES);
    lua_Integer number = luaL_len(lua, -1) + 1;
    lua_pushvalue(lua, 2);
    lua_seti(lua, -2, number);
    lua_pushinteger(lua, FIRST_MADE_UP_CODE + number);
    lua_pushvalue(lua, -1);
    lua_setfield(lua, 1, name);
    return 1;
}

const char *library_explain(lua_State *lua, lua_Integer code)
{
    struct arena *arena = &script_of(lua)->arena;
    const char *refused = "refused by the site's job_submit.lua";
    for (size_t i = 0; i < ARRAY_LEN(errors); i++)
        if (errors[i].code == code)
            return arena_printf(arena, "%s: %s", errors[i].sentence, refused);
    if (code <= FIRST_MADE_UP_CODE)
        return refused;
    lua_getfield(lua, LUA_REGISTRYINDEX, MADE_UP_CODES);
    if (lua_geti(lua, -1, code - FIRST_MADE_UP_CODE) == LUA_TSTRING)
        refused = arena_printf(arena, "%s (%s)", refused, lua_tostring(lua, -1));
    lua_pop(lua, 2);
    return refused;
}

void library_open(lua_State *lua)
{
    static const luaL_Reg functions[] = {
        {"log", log_at_level},
        {"log_verbose", say_nothing},
        {"log_debug", say_nothing},
        {"log_debug2", say_nothing},
        {"log_debug3", say_nothing},
        {"log_debug4", say_nothing},
        {"time_str2mins", time_to_minutes},
        {0},
    };
    lua_newtable(lua);
    lua_setfield(lua, LUA_REGISTRYINDEX, MADE_UP_CODES);

    lua_newtable(lua);
    luaL_setfuncs(lua, functions, 0);
    put_speakers(lua);
    for (size_t i = 0; i < ARRAY_LEN(constants); i++)
        put_number(lua, constants[i].name, constants[i].number);
    for (size_t i = 0; i < ARRAY_LEN(errors); i++)
        put_number(lua, errors[i].name, errors[i].code);
    lua_newtable(lua);
    lua_pushcfunction(lua, find_missing);
    lua_setfield(lua, -2, "__index");
    lua_setmetatable(lua, -2);
    lua_setglobal(lua, "slurm");
}
