#include "unit.h"

#include "fixture.h"
#include "model/message.h"

static NodeInfo *make_node(struct arena *arena)
{
    NodeInfo *node = MESSAGE_NEW(arena, node_info);
    node->record = MESSAGE_NEW(arena, node_record);
    node->record->name = "n2";
    node->cpus = 4;
    node->sockets = node->cores_per_socket = 2;
    for (uint32_t number = 0; number < 8; number++) {
        DeviceInfo *device = MESSAGE_NEW(arena, device_info);
        device->kind = "gpu";
        device->number = number;
        device->cores = number < 4 ? "0-1" : "2-3";
        MESSAGE_APPEND(arena, node, devices, device);
    }
    return node;
}

static NodeGrant *make_grant(struct arena *arena)
{
    NodeGrant *grant = MESSAGE_NEW(arena, node_grant);
    grant->cpu_milli = 4000;
    grant->cpu_ids = "0-3";
    for (uint32_t number = 2; number <= 5; number++) {
        DeviceGrant *device = MESSAGE_NEW(arena, device_grant);
        device->kind = "gpu";
        device->number = number;
        MESSAGE_APPEND(arena, grant, devices, device);
    }
    return grant;
}

static Layout *make_layout(struct arena *arena)
{
    Layout *layout = MESSAGE_NEW(arena, layout);
    layout->nodelist = "n[1-2]";
    for (int node = 0; node < 2; node++) {
        MESSAGE_APPEND(arena, layout, tasks, 2);
        MESSAGE_APPEND(arena, layout, cpus, 4);
    }
    return layout;
}

void fixture_script(struct fixture *fixture)
{
    *fixture = (struct fixture){0};
    struct arena *arena = &fixture->arena;
    fixture->spec = MESSAGE_NEW(arena, job_spec);
    fixture->spec->process = MESSAGE_NEW(arena, process);
    fixture->spec->process->work_dir = "/home";
    MESSAGE_APPEND(arena, fixture->spec, parts, MESSAGE_NEW(arena, part));

    Launch *launch = fixture->launch = MESSAGE_NEW(arena, launch);
    launch->key = MESSAGE_NEW(arena, step_key);
    launch->key->step = STEP_SCRIPT;
    launch->job = MESSAGE_NEW(arena, job_record);
    launch->key->job = launch->job->id = 7;
    launch->job->time_limit = launch->time_left = 600;
    launch->job_grant = make_grant(arena);
    MESSAGE_APPEND(arena, launch, job_layouts, make_layout(arena));

    fixture->charge = MESSAGE_NEW(arena, charge);
    fixture->charge->launch = launch;
    fixture->charge->payload = MESSAGE_NEW(arena, payload);
    fixture->charge->node = make_node(arena);
}

void fixture_step(struct fixture *fixture)
{
    fixture_script(fixture);
    struct arena *arena = &fixture->arena;
    Launch *launch = fixture->launch;
    launch->key->step = 0;
    launch->step = MESSAGE_NEW(arena, step_spec);
    launch->step->part = MESSAGE_NEW(arena, part);
    launch->step->process = message_copy(arena, fixture->spec->process);
    launch->step_layout = make_layout(arena);
    launch->step_grant = make_grant(arena);
    launch->node_index = 1;
}

void fixture_ask_gpus(struct fixture *fixture, Part *part, DeviceAsk__Per per, uint64_t count)
{
    DeviceAsk *ask = MESSAGE_NEW(&fixture->arena, device_ask);
    ask->kind = "gpu";
    ask->per = per;
    ask->milli = count * 1000;
    MESSAGE_APPEND(&fixture->arena, part, devices, ask);
}

const struct step *fixture_open(struct fixture *fixture)
{
    struct error err;
    fixture->launch->job->spec = message_pack(&fixture->arena, fixture->spec);
    step_close(&fixture->step);
    if (step_open(&fixture->step, fixture->charge, "MARK=1", &fixture->arena, &err) < 0)
        fail_msg("%s", err.message);
    return &fixture->step;
}

void fixture_close(struct fixture *fixture)
{
    step_close(&fixture->step);
    arena_free(&fixture->arena);
}
