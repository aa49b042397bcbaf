#include "filter/view.h"

#include <math.h>

#include "base/text.h"
#include "filter/environment.h"

#define VIEW_TYPE "job"

/* The object's user values. */
enum {
    FACTS = 1,
    ENVIRONMENT,
};

struct object {
    struct view view;
    bool is_open;
};

#define MARK(mark) .value = {.is_number = true, .number = (mark)}

/* What Berth lacks, and a job would run differently without. To set one refuses the job. */
static const struct lack {
    const char *name;
    struct value value;
} lacks[] = {
    {"bitflags", MARK(0)},
    {"boards_per_node", MARK(NO_VAL16)},
    {"core_spec", MARK(NO_VAL16)},
    {"end_time", MARK(0)},
    {"immediate", MARK(0)},
    {"max_cpus", MARK(NO_VAL)},
    {"ntasks_per_board", MARK(NO_VAL16)},
    {"reboot", MARK(NO_VAL16)},
    {"sockets_per_board", MARK(NO_VAL16)},
    {.name = "batch_features"},
    {.name = "burst_buffer"},
    {.name = "container"},
    {.name = "mcs_label"},
    {.name = "selinux_context"},
};

/* To set one of these, or a name that is in no table, draws a warning. */
static const struct lack trifles[] = {
    {"cpu_freq_gov", MARK(NO_VAL)}, {"cpu_freq_max", MARK(NO_VAL)}, {"cpu_freq_min", MARK(NO_VAL)},
    {"delay_boot", MARK(NO_VAL)},   {"site_factor", MARK(NO_VAL)},
};

static const struct lack *lack_find(const struct lack *table, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (text_equal(table[i].name, name))
            return &table[i];
    return NULL;
}

static struct view *view_at(lua_State *lua, int index)
{
    struct object *object = luaL_checkudata(lua, index, VIEW_TYPE);
    if (!object->is_open)
        luaL_error(lua, "this job is from an earlier call");
    return &object->view;
}

static bool push_fact(lua_State *lua, const char *name)
{
    lua_getiuservalue(lua, 1, FACTS);
    return lua_getfield(lua, -1, name) != LUA_TNIL;
}

static bool is_batch_submission(const struct view *view)
{
    return view->kind == VIEW_OF_SUBMISSION && view->job.spec->form == JOB_SPEC__FORM__BATCH;
}

static void warn_without_effect(lua_State *lua, const char *name, const char *why)
{
    struct script *script = script_of(lua);
    const char *text =
        arena_printf(&script->arena, "job_submit.lua set %s, which has no effect %s", name, why);
    library_say(script, TO_LOG_AS_ERROR, text);
    library_say(script, TO_USER, arena_printf(&script->arena, "warning: %s", text));
}

/* ---- Reading ---- */

static void push_environment(lua_State *lua, const struct view *view)
{
    if (lua_getiuservalue(lua, 1, ENVIRONMENT) != LUA_TNIL)
        return;
    environment_push(lua, view->payload ? view->payload->environment : (ProtobufCBinaryData){0});
    lua_pushvalue(lua, -1);
    lua_setiuservalue(lua, 1, ENVIRONMENT);
}

static struct value read_value(const struct view *view, const char *name)
{
    const struct field *field = field_find(name);
    if (field)
        return view->amendment ? amendment_read(view->amendment, field)
                               : field_read(field, &view->job);
    if (text_equal(name, "admin_comment"))
        return (struct value){.text = **view->admin_comment ? *view->admin_comment : NULL};
    const struct lack *lack = lack_find(lacks, ARRAY_LEN(lacks), name);
    if (!lack)
        lack = lack_find(trifles, ARRAY_LEN(trifles), name);
    return lack ? lack->value : (struct value){0};
}

static int get(lua_State *lua)
{
    const struct view *view = view_at(lua, 1);
    const char *name = luaL_checkstring(lua, 2);
    if (push_fact(lua, name))
        return 1;
    if (text_equal(name, "environment"))
        push_environment(lua, view);
    else if (text_equal(name, "script") && is_batch_submission(view))
        lua_pushlstring(lua, (char *)view->payload->script.data, view->payload->script.len);
    else
        push_value(lua, read_value(view, name));
    return 1;
}

/* ---- Writing. The stack has the object, the name and the new value. ---- */

static struct value take_value(lua_State *lua, const char *name, bool is_text)
{
    if (lua_isnil(lua, 3))
        return (struct value){0};
    if (!(is_text ? lua_isstring : lua_isnumber)(lua, 3))
        luaL_error(lua, "job_desc.%s takes a %s, not this %s", name, is_text ? "string" : "number",
                   luaL_typename(lua, 3));
    if (is_text)
        return (struct value){.text = arena_strdup(&script_of(lua)->arena, lua_tostring(lua, 3))};
    if (!isfinite(lua_tonumber(lua, 3)))
        luaL_error(lua, "job_desc.%s takes a finite number", name);
    return value_of_number(trunc(lua_tonumber(lua, 3)));
}

static bool means_unset(const struct field *field, struct value value)
{
    if (value.text)
        return !*value.text;
    return !value.is_number || value.number == NO_VAL || value.number == NO_VAL64 ||
           value_equal(value, field->unset);
}

static void set_field(lua_State *lua, struct view *view, const struct field *field)
{
    struct value value = take_value(lua, field->name, field_is_text(field));
    struct error err;
    int result = 0;
    if (view->amendment && !value.text && means_unset(field, value))
        amendment_clear(view->amendment, field);
    else if (view->amendment)
        result = amendment_write(view->amendment, field, value, &err);
    else if (field_is_of_process(field) && !is_batch_submission(view))
        warn_without_effect(lua, field->name, "on a job of srun");
    else if (means_unset(field, value))
        field_clear(field, &view->job);
    else
        result = field_write(field, &view->job, value, &(Assignment){0}, &err);
    if (result < 0)
        luaL_error(lua, "job_desc.%s: %s", field->name, err.message);
}

static void set_script(lua_State *lua, const struct view *view)
{
    size_t length;
    const char *text = luaL_checklstring(lua, 3, &length);
    view->payload->script.len = length;
    view->payload->script.data = arena_memdup(&script_of(lua)->arena, text, length);
}

static bool changes_nothing(lua_State *lua)
{
    get(lua);
    return lua_compare(lua, -1, 3, LUA_OPEQ);
}

static int set(lua_State *lua)
{
    struct view *view = view_at(lua, 1);
    const char *name = luaL_checkstring(lua, 2);
    const struct field *field = field_find(name);
    if (changes_nothing(lua))
        return 0;
    if (view->kind == VIEW_OF_RECORD)
        return luaL_error(lua, "job_rec.%s cannot be set: set job_desc.%s", name, name);
    if (push_fact(lua, name) || text_equal(name, "environment"))
        return luaL_error(lua, "job_desc.%s cannot be set", name);
    if (lack_find(lacks, ARRAY_LEN(lacks), name))
        return luaL_error(lua, "Berth cannot honour job_desc.%s", name);

    if (field) {
        set_field(lua, view, field);
    } else if (text_equal(name, "admin_comment")) {
        const char *text = take_value(lua, name, true).text;
        *view->admin_comment = text ? text : "";
    } else if (text_equal(name, "script") && is_batch_submission(view)) {
        set_script(lua, view);
    } else {
        warn_without_effect(lua, name, "in Berth");
    }
    return 0;
}

void view_push(lua_State *lua, struct view view)
{
    static const luaL_Reg methods[] = {{"__index", get}, {"__newindex", set}, {0}};
    struct object *object = lua_newuserdatauv(lua, sizeof *object, ENVIRONMENT);
    *object = (struct object){view, true};
    if (luaL_newmetatable(lua, VIEW_TYPE))
        luaL_setfuncs(lua, methods, 0);
    lua_setmetatable(lua, -2);
    lua_newtable(lua);
    lua_pushvalue(lua, -1);
    lua_setiuservalue(lua, -3, FACTS);
}

void view_close(lua_State *lua, int index)
{
    struct object *object = lua_touserdata(lua, index);
    object->is_open = false;
    if (lua_getiuservalue(lua, index, ENVIRONMENT) != LUA_TNIL) {
        ProtobufCBinaryData environment = environment_take(lua, &script_of(lua)->arena);
        if (is_batch_submission(&object->view))
            object->view.payload->environment = environment;
        else if (environment.len)
            warn_without_effect(lua, "environment", "except when a batch job is submitted");
    }
    lua_pop(lua, 1);
}
