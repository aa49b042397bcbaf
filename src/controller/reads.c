/* Requests that read files, and so are served off the loop. */
#include "base/clock.h"
#include "controller/controller.h"

struct history_read {
    struct task task;
    struct controller *controller;
    peer_id client;
    const char *cluster;
    ProtobufCBinaryData request;
    struct buf reply;
    struct error err;
    struct arena arena;
};

struct store *reads_store(struct controller *controller, struct error *err)
{
    if (!controller->reader)
        controller->reader = store_open_reader(controller->database, err);
    return controller->reader;
}

static void history_work(struct task *task)
{
    struct history_read *read = CONTAINER_OF(task, struct history_read, task);
    struct store *reader = reads_store(read->controller, &read->err);
    const ListHistory *list =
        MESSAGE_UNPACK(&read->arena, list_history, read->request.data, read->request.len);
    Reply reply = REPLY__INIT;
    reply.cluster = read->cluster;
    reply.now = clock_now();
    if (reader && store_read_history(reader, list, &read->arena, &reply, &read->err) == 0)
        message_pack_onto(&read->reply, &reply);
    arena_free(&read->arena);
}

static void history_done(struct task *task)
{
    struct history_read *read = CONTAINER_OF(task, struct history_read, task);
    if (read->err.code)
        peer_refuse(read->controller, read->client, &read->err);
    else
        peer_send(read->controller, read->client, read->reply.data, read->reply.length);
    buf_free(&read->reply);
    free(read);
}

void reads_history(struct controller *controller, peer_id client, ProtobufCBinaryData request)
{
    struct history_read *read = NEW(struct history_read);
    read->task = (struct task){.work = history_work, .done = history_done};
    read->controller = controller;
    read->client = client;
    read->cluster =
        arena_strdup(&read->arena, core_cluster(controller->core)->settings.cluster_name);
    read->request.len = request.len;
    read->request.data = arena_memdup(&read->arena, request.data, request.len);
    worker_add(&controller->background, &read->task);
}

struct config_read {
    struct task task;
    struct controller *controller;
    peer_id client;
    struct cluster *cluster;
    struct findings findings;
};

static void config_work(struct task *task)
{
    struct config_read *read = CONTAINER_OF(task, struct config_read, task);
    read->cluster = config_load(read->controller->options.conf, &read->findings);
}

static void config_done(struct task *task)
{
    struct config_read *read = CONTAINER_OF(task, struct config_read, task);
    struct controller *controller = read->controller;
    core_reconfigure(controller_core(controller), read->client, read->cluster, &read->findings);
    links_review(controller);
    directory_consult(controller);
    purge_soon(controller);
    findings_free(&read->findings);
    free(read);
}

void reads_config(struct controller *controller, peer_id client)
{
    struct config_read *read = NEW(struct config_read);
    read->task = (struct task){.work = config_work, .done = config_done};
    read->controller = controller;
    read->client = client;
    worker_add(&controller->background, &read->task);
}
