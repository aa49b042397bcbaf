/* The commands of PMI-2. Each is answered by its own name with "-response" after it. */
#include "base/text.h"
#include "pmi/service.h"

enum {
    WAITERS_PER_RANK = 64
};

#define WRITE(client, name, thread, ...)                                                           \
    command_write(&(client)->out, SYNTAX_PMI2, name,                                               \
                  (const char *const[]){"thrid", thread, __VA_ARGS__, NULL})
#define ANSWER(service, client, command, ...)                                                      \
    WRITE(client, arena_printf(&(service)->scratch, "%s-response", (command)->name),               \
          command_get(command, "thrid"), __VA_ARGS__)

/* `why` is NULL for success. */
static void conclude(struct service *service, struct client *client, const struct command *command,
                     const char *why)
{
    ANSWER(service, client, command, "rc", why ? "-1" : "0", "errmsg", why);
}

static void give_value(struct service *service, struct client *client,
                       const struct command *command, const char *value)
{
    ANSWER(service, client, command, "rc", "0", "found", value ? "TRUE" : "FALSE", "value", value);
}

static void fullinit(struct service *service, struct client *client, const struct command *command)
{
    ANSWER(service, client, command, "rc", "0", "pmi-version", "2", "pmi-subversion", "0", "rank",
           service_number(service, client->rank), "size",
           service_number(service, service->world->size), "appnum",
           service_number(service, service->world->places[client->rank].app), "debugged", "FALSE",
           "pmiverbose", "FALSE");
}

/* The task may go on to run another program, which opens as the first did. */
static void finalize(struct service *service, struct client *client, const struct command *command)
{
    service_report(service, client, TO_HUB__BODY_FINALIZED);
    conclude(service, client, command, NULL);
    client->syntax = SYNTAX_PMI1;
}

static void abort_step(struct service *service, struct client *client,
                       const struct command *command)
{
    service_abort(service, client, 1, command_get(command, "msg"));
}

static void job_getid(struct service *service, struct client *client, const struct command *command)
{
    ANSWER(service, client, command, "rc", "0", "jobid", service->world->map->job_id);
}

static void kvs_put(struct service *service, struct client *client, const struct command *command)
{
    conclude(service, client, command,
             service_put(service, &service->keys, command_get(command, "key"),
                         command_get(command, "value")));
}

static void kvs_get(struct service *service, struct client *client, const struct command *command)
{
    give_value(service, client, command, service_get(&service->keys, command_get(command, "key")));
}

static void kvs_fence(struct service *service, struct client *client, const struct command *command)
{
    service_enter_fence(service, client, command_get(command, "thrid"));
}

void pmi2_end_fence(struct client *client)
{
    WRITE(client, "kvs-fence-response", client->fence_thread, "rc", "0");
}

static void get_job_attribute(struct service *service, struct client *client,
                              const struct command *command)
{
    const char *key = command_get(command, "key"), *value = NULL;
    if (key && text_equal(key, "PMI_process_mapping"))
        value = service->mapping;
    else if (key && text_equal(key, "universeSize"))
        value = service_number(service, service->world->size);
    give_value(service, client, command, value);
}

static const char *node_attribute(struct service *service, const char *key)
{
    const PmiNode *own = service->world->own;
    if (text_equal(key, "localRanksCount"))
        return service_number(service, own->n_ranks);
    if (!text_equal(key, "localRanks"))
        return service_get(&service->node_attributes, key);
    struct buf list = {0};
    for (size_t i = 0; i < own->n_ranks; i++) {
        buf_separate(&list, ",");
        buf_put_number(&list, own->ranks[i], 0);
    }
    return arena_take(&service->scratch, &list);
}

static void get_node_attribute(struct service *service, struct client *client,
                               const struct command *command)
{
    const char *key = command_get(command, "key"), *wait = command_get(command, "wait");
    const char *value = key ? node_attribute(service, key) : NULL;
    const char *thread = command_get(command, "thrid");
    if (value || !key || !wait || !text_equal_nocase(wait, "TRUE"))
        give_value(service, client, command, value);
    else if (service->waiters.count >= WAITERS_PER_RANK * service->client_count)
        conclude(service, client, command, "too many requests are waiting");
    else
        vec_push(&service->waiters,
                 (struct waiter){client, xstrdup(key), thread ? xstrdup(thread) : NULL});
}

static void put_node_attribute(struct service *service, struct client *client,
                               const struct command *command)
{
    const char *key = command_get(command, "key"), *value = command_get(command, "value");
    const char *why = service_put(service, &service->node_attributes, key, value);
    conclude(service, client, command, why);

    for (size_t i = service->waiters.count; !why && i-- > 0;) {
        struct waiter waiter = service->waiters.at[i];
        if (!text_equal(waiter.key, key))
            continue;
        WRITE(waiter.client, "info-getnodeattr-response", waiter.thread, "rc", "0", "found", "TRUE",
              "value", value);
        vec_remove(&service->waiters, i);
        free(waiter.key);
        free(waiter.thread);
    }
}

static void use_name(struct service *service, struct client *client, const struct command *command)
{
    conclude(service, client, command, "Berth has no MPI name service");
}

static void spawn(struct service *service, struct client *client, const struct command *command)
{
    conclude(service, client, command, "srun cannot add processes to a step");
}

static void unknown(struct service *service, struct client *client, const struct command *command)
{
    conclude(service, client, command, "Berth does not have this command");
}

const struct verb pmi2_verbs[] = {
    {"kvs-get", kvs_get},
    {"kvs-put", kvs_put},
    {"kvs-fence", kvs_fence},
    {"fullinit", fullinit},
    {"finalize", finalize},
    {"abort", abort_step},
    {"job-getid", job_getid},
    {"info-getjobattr", get_job_attribute},
    {"info-getnodeattr", get_node_attribute},
    {"info-putnodeattr", put_node_attribute},
    {"name-publish", use_name},
    {"name-unpublish", use_name},
    {"name-lookup", use_name},
    {"spawn", spawn},
    {NULL, unknown},
};
