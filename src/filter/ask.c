/* Putting a question to slurm_job_submit or slurm_job_modify. */
#include "base/clock.h"
#include "filter/view.h"

static void put_submitter(lua_State *lua, const FilterQuestion *question)
{
    put_number(lua, "user_id", question->caller->uid);
    put_number(lua, "group_id", question->caller->gid);
    put_text(lua, "user_name", question->caller->user);
    put_text(lua, "default_account", question->default_account);
    put_text(lua, "default_qos", question->default_qos);
}

/* From 0, and none for a script that has no file. */
static void put_arguments(lua_State *lua, const Process *process)
{
    put_number(lua, "argc", *process->command ? (double)process->n_arguments + 1 : 0);
    if (!*process->command)
        return;
    lua_newtable(lua);
    for (size_t i = 0; i <= process->n_arguments; i++) {
        lua_pushstring(lua, i ? process->arguments[i - 1] : process->command);
        lua_seti(lua, -2, (lua_Integer)i);
    }
    lua_setfield(lua, -2, "argv");
}

/* Calls the function with the views, which are all that is on the stack. Returns its refusal, or
 * "". One that returns nothing accepts, as in Slurm. One that returns nil has misspelt a constant.
 */
static const char *consult(lua_State *lua, const char *function)
{
    const struct script *script = script_of(lua);
    int views = lua_gettop(lua);
    lua_getglobal(lua, function);
    for (int i = 1; i <= views; i++)
        lua_pushvalue(lua, i);
    site_push_partitions(lua, &script->site, script->question->caller);
    lua_pushinteger(lua, script->question->caller->uid);
    lua_call(lua, views + 2, LUA_MULTRET);

    int is_code = true;
    lua_Integer code = lua_gettop(lua) > views ? lua_tointegerx(lua, views + 1, &is_code) : 0;
    if (!is_code)
        luaL_error(lua, "%s returned a %s, where slurm.SUCCESS or an error code must be", function,
                   luaL_typename(lua, views + 1));
    lua_settop(lua, views);
    for (int i = 1; i <= views; i++)
        view_close(lua, i);
    lua_settop(lua, 0);
    return code ? library_explain(lua, code) : "";
}

static void ask_of_submission(lua_State *lua, struct script *script)
{
    const FilterQuestion *question = script->question;
    const Submit *submit = question->request->submit;
    FilterAnswer *answer = script->answer;
    JobSpec *spec = answer->spec = submit->spec;
    Payload *payload = submit->payload ? submit->payload : MESSAGE_NEW(&script->arena, payload);
    const Payload given = *payload;
    if (!spec->process)
        spec->process = MESSAGE_NEW(&script->arena, process);
    spec->admin_comment = "";

    for (uint32_t part = 0; part < spec->n_parts && !*answer->refusal; part++) {
        view_push(lua, (struct view){
                           VIEW_OF_SUBMISSION,
                           .job = {spec, part, &script->arena, clock_now(), false},
                           .admin_comment = &spec->admin_comment,
                           .payload = payload,
                       });
        put_submitter(lua, question);
        put_arguments(lua, spec->process);
        put_text(lua, "alloc_node", *question->host ? question->host : spec->submit_host);
        put_number(lua, "het_job_offset", spec->n_parts > 1 ? part : NO_VAL);
        put_number(lua, "pack_job_offset", spec->n_parts > 1 ? part : NO_VAL);
        lua_pop(lua, 1);
        answer->refusal = consult(lua, "slurm_job_submit");
    }
    if (payload->script.data != given.script.data ||
        payload->environment.data != given.environment.data)
        answer->payload = payload;
}

static void put_record(lua_State *lua, const FilterJob *job)
{

    const JobRecord *record = job->record;
    put_number(lua, "job_state", record->state); /* PENDING and RUNNING have Slurm's numbers */
    put_number(lua, "job_id", record->id + job->part);
    put_number(lua, "user_id", record->uid);
    put_number(lua, "group_id", record->gid);
    put_text(lua, "user_name", record->user);
    put_number(lua, "priority", record->hold ? 0 : record->priority);
    put_number(lua, "restart_cnt", record->attempt);
    put_number(lua, "array_job_id", record->array_id);
    put_number(lua, "array_task_id",
               record->array_id && !*record->array_tasks ? record->array_task : NO_VAL);
    put_number(lua, "submit_time", (double)record->submit_time);
    put_number(lua, "start_time", (double)record->start_time);
    put_number(lua, "end_time", (double)record->end_time);
    if (record->state != JOB_STATE__PENDING && job->part < record->n_parts) {
        put_text(lua, "partition", record->parts[job->part]->partitions);
        put_text(lua, "nodes", record->parts[job->part]->nodelist);
    }
}

static FilteredUpdate *ask_of_update(lua_State *lua, struct script *script, const FilterJob *job)
{
    const Act *act = script->question->request->act;
    FilteredUpdate *update = MESSAGE_NEW(&script->arena, filtered_update);
    update->id = job->record->id;
    update->part = job->part;
    update->bundle_of = *job->record->array_tasks ? job->record->array_id : 0;
    for (size_t i = 0; i < act->n_assignments; i++)
        MESSAGE_APPEND(&script->arena, update, assignments, act->assignments[i]);

    struct amendment amendment = {job, update, &script->arena, clock_now()};
    view_push(lua, (struct view){VIEW_OF_UPDATE, .amendment = &amendment,
                                 .admin_comment = &update->admin_comment});
    put_submitter(lua, script->question);
    put_number(lua, "job_id", job->record->id + job->part);
    put_number(lua, "argc", 0);
    if (act->verb != ACT__VERB__UPDATE)
        put_number(lua, "priority", act->verb == ACT__VERB__RELEASE ? INFINITE : 0);
    lua_pop(lua, 1);
    struct spec_update before = amendment_before(&amendment);
    view_push(lua,
              (struct view){VIEW_OF_RECORD, before, .admin_comment = &before.spec->admin_comment});
    put_record(lua, job);
    lua_pop(lua, 1);
    update->refusal = consult(lua, "slurm_job_modify");
    return update;
}

static int compare_jobs(const void *a, const void *b)
{
    const FilterJob *x = *(FilterJob *const *)a, *y = *(FilterJob *const *)b;
    int order = COMPARE(x->record->id, y->record->id);
    return order ? order : COMPARE(x->part, y->part);
}

int ask_script(lua_State *lua)
{
    struct script *script = script_of(lua);
    const FilterQuestion *question = script->question;
    site_publish(lua, &script->site);
    if (question->request->body_case == REQUEST__BODY_SUBMIT)
        ask_of_submission(lua, script);
    else
        qsort(question->jobs, question->n_jobs, sizeof(FilterJob *), compare_jobs);
    for (size_t i = 0; i < question->n_jobs; i++)
        MESSAGE_APPEND(&script->arena, script->answer, updates,
                       ask_of_update(lua, script, question->jobs[i]));
    return 0;
}
