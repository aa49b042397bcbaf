/* The commands of PMI-1, which MPICH speaks even under --mpi=pmi2. */
#include <limits.h>

#include "base/text.h"
#include "pmi/service.h"

#define ANSWER(client, name, ...)                                                                  \
    command_write(&(client)->out, SYNTAX_PMI1, name, (const char *const[]){__VA_ARGS__, NULL})

/* A message is one word here. */
static void refuse(struct service *service, struct client *client, const char *answer,
                   const char *why)
{
    char *word = arena_strdup(&service->scratch, why);
    for (char *space = word; (space = strchr(space, ' '));)
        *space = '_';
    ANSWER(client, answer, "rc", "-1", "msg", word);
}

static void init(struct service *service, struct client *client, const struct command *command)
{
    const char *version = command_get(command, "pmi_version");
    bool is_first = version && text_equal(version, "1");
    bool is_second = version && text_equal(version, "2");
    if (is_first || is_second)
        service_report(service, client, TO_HUB__BODY_INITIALIZED);
    ANSWER(client, "response_to_init", "rc", is_first || is_second ? "0" : "-1", "pmi_version",
           is_first ? "1" : "2", "pmi_subversion", is_first ? "1" : "0");
    if (is_second)
        client->syntax = SYNTAX_PMI2;
}

static void finalize(struct service *service, struct client *client,
                     UNUSED const struct command *command)
{
    service_report(service, client, TO_HUB__BODY_FINALIZED);
    ANSWER(client, "finalize_ack", "rc", "0");
}

static void abort_step(struct service *service, struct client *client,
                       const struct command *command)
{
    const char *code = command_get(command, "exitcode");
    long status = code ? strtol(code, NULL, 10) : 1;
    service_abort(service, client, status < INT_MIN || status > INT_MAX ? 1 : (int)status,
                  command_get(command, "error_msg"));
}

static void get_maxes(struct service *service, struct client *client,
                      UNUSED const struct command *command)
{
    ANSWER(client, "maxes", "rc", "0", "kvsname_max", service_number(service, NAME_MOST_BYTES),
           "keylen_max", service_number(service, KEY_MOST_BYTES), "vallen_max",
           service_number(service, VALUE_MOST_BYTES));
}

static void get_appnum(struct service *service, struct client *client,
                       UNUSED const struct command *command)
{
    ANSWER(client, "appnum", "rc", "0", "appnum",
           service_number(service, service->world->places[client->rank].app));
}

static void get_universe_size(struct service *service, struct client *client,
                              UNUSED const struct command *command)
{
    ANSWER(client, "universe_size", "rc", "0", "size",
           service_number(service, service->world->size));
}

static void get_my_kvsname(struct service *service, struct client *client,
                           UNUSED const struct command *command)
{
    ANSWER(client, "my_kvsname", "rc", "0", "kvsname", service->world->map->name);
}

static void put(struct service *service, struct client *client, const struct command *command)
{
    const char *why = service_put(service, &service->keys, command_get(command, "key"),
                                  command_get(command, "value"));
    if (why)
        refuse(service, client, "put_result", why);
    else
        ANSWER(client, "put_result", "rc", "0", "msg", "success");
}

static void get(struct service *service, struct client *client, const struct command *command)
{
    const char *key = command_get(command, "key");
    const char *value = key && text_equal(key, "PMI_process_mapping")
                            ? service->mapping
                            : service_get(&service->keys, key);
    if (value)
        ANSWER(client, "get_result", "rc", "0", "msg", "success", "value", value);
    else
        refuse(service, client, "get_result", "key not found");
}

static void barrier_in(struct service *service, struct client *client,
                       UNUSED const struct command *command)
{
    service_enter_fence(service, client, NULL);
}

void pmi1_end_fence(struct client *client)
{
    ANSWER(client, "barrier_out", "rc", "0");
}

/* publish_name is answered by publish_result, and so on. */
static void use_name(struct service *service, struct client *client, const struct command *command)
{
    const char *answer = arena_printf(&service->scratch, "%.*s_result",
                                      (int)strcspn(command->name, "_"), command->name);
    refuse(service, client, answer, "Berth has no MPI name service");
}

/* A request comes as one block for each program, and only the last is answered. */
static void spawn(struct service *service, struct client *client, const struct command *command)
{
    const char *total = command_get(command, "totspawns");
    const char *so_far = command_get(command, "spawnssofar");
    if (!total || !so_far || text_equal(total, so_far))
        refuse(service, client, "spawn_result", "srun cannot add processes to a step");
}

/* Only its sender knows what answer it expects, so there is no way to refuse it. */
static void unknown(struct service *service, struct client *client, const struct command *command)
{
    service_abort(
        service, client, 1,
        arena_printf(&service->scratch, "'%.40s' is not a command of PMI-1", command->name));
}

const struct verb pmi1_verbs[] = {
    {"get", get},
    {"put", put},
    {"barrier_in", barrier_in},
    {"init", init},
    {"finalize", finalize},
    {"abort", abort_step},
    {"get_maxes", get_maxes},
    {"get_appnum", get_appnum},
    {"get_universe_size", get_universe_size},
    {"get_my_kvsname", get_my_kvsname},
    {"publish_name", use_name},
    {"unpublish_name", use_name},
    {"lookup_name", use_name},
    {"spawn", spawn},
    {NULL, unknown},
};
