#include "site.h"

enum {
    NODES = 4,
    MOST_SLICES = 20,
    SLICE_US = 1000,
};

static const char conf[] =
    "ClusterName=fuzz MaxArraySize=1001 MaxJobCount=2000 MaxHostListNames=1000\n"
    "SelectTypeParameters=CR_Core_Memory DefMemPerCPU=512 TopologyLevels=rack Licenses=tool:2\n"
    "NodeName=DEFAULT Sockets=2 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=16384 TmpDisk=1000\n"
    "NodeName=n[1-2] Gres=gpu:a100:2 Features=a100,ib Labels=rack:r1 Bandwidth=100G\n"
    "NodeName=n[3-4] Gres=gpu:h100:4 Features=h100,ib Labels=rack:r2 Bandwidth=100G\n"
    "VolumeName=home Nodes=n[1-3]\n"
    "PartitionName=main Nodes=ALL Default=YES\n"
    "PartitionName=short Nodes=n[1-2] MaxTime=60\n";

struct cluster *site_cluster(struct arena *arena)
{
    static char *path;
    if (!path)
        path = xstrdup(fuzz_file("site.conf", conf, strlen(conf), arena));
    struct findings findings = {0};
    struct cluster *cluster = config_load(path, &findings);
    if (!cluster)
        fuzz_fail(findings.errors.at[0].message, __FILE__, __LINE__);
    findings_free(&findings);
    return cluster;
}

void site_settle(struct site *site)
{
    for (int slice = 0; slice < MOST_SLICES && core_work(site->core, SLICE_US); slice++)
        ;
    outbox_destroy(core_collect(site->core));
}

void site_request(struct site *site, uid_t uid, const Request *request)
{
    Caller caller = CALLER__INIT;
    caller.uid = caller.gid = uid;
    caller.user = uid ? "alice" : "root";
    core_request(site->core, &(struct origin){++site->last_peer, &caller, NULL}, request);
    site_settle(site);
}

void site_submit(struct site *site, JobSpec *spec)
{
    Payload payload = PAYLOAD__INIT;
    payload.script = (ProtobufCBinaryData){9, (uint8_t *)"#!/bin/sh"};
    Submit submit = SUBMIT__INIT;
    submit.spec = spec;
    submit.payload = &payload;
    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_SUBMIT;
    request.submit = &submit;
    site_request(site, SITE_USER, &request);
}

static JobSpec *new_spec(struct arena *arena)
{
    JobSpec *spec = MESSAGE_NEW(arena, job_spec);
    MESSAGE_APPEND(arena, spec, parts, MESSAGE_NEW(arena, part));
    spec->process = MESSAGE_NEW(arena, process);
    return spec;
}

void site_open(struct site *site, struct arena *arena)
{
    struct core_options options = {.emulated = true, .incarnation = 1, .epoch = 1};
    *site = (struct site){core_create(site_cluster(arena), &options, SITE_NOW), 0, SITE_NOW, arena};
    core_restore_done(site->core);
    for (int node = 1; node <= NODES; node++)
        core_hello(site->core, ++site->last_peer, arena_printf(arena, "n%d", node), "127.0.0.1",
                   MESSAGE_NEW(arena, hello));

    JobSpec *running = new_spec(arena), *held = new_spec(arena), *array = new_spec(arena);
    running->parts[0]->nodelist = "n[1-2]";
    running->parts[0]->min_nodes = 2;
    held->hold = true;
    array->array = "0-3";
    array->dependency = "afterok:1";
    site_submit(site, running);
    site_submit(site, held);
    site_submit(site, array);
}

static void ask_about_jobs(struct site *site)
{
    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_LIST_JOBS;
    request.list_jobs = MESSAGE_NEW(site->arena, list_jobs);
    request.list_jobs->details = true;
    site_request(site, 0, &request);

    request.body_case = REQUEST__BODY_EXPLAIN;
    request.explain = MESSAGE_NEW(site->arena, job_ref);
    for (request.explain->id = 2; request.explain->id <= 4; request.explain->id += 2)
        site_request(site, 0, &request);
}

void site_close(struct site *site)
{
    ask_about_jobs(site);
    core_set_time(site->core, site->now += DAY);
    site_settle(site);
    core_destroy(site->core);
}
