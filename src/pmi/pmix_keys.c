#include "pmi/pmix_keys.h"

#include <pmix_server.h>

/* Keys under construction, and the first failure. */
struct list {
    void *items;
    pmix_status_t status;
};

static struct list list_start(void)
{
    void *items = PMIx_Info_list_start();
    return (struct list){items, items ? PMIX_SUCCESS : PMIX_ERR_NOMEM};
}

static pmix_status_t list_finish(struct list *list, pmix_data_array_t *keys)
{
    *keys = (pmix_data_array_t){.type = PMIX_INFO};
    if (list->status == PMIX_SUCCESS)
        list->status = PMIx_Info_list_convert(list->items, keys);
    if (list->items)
        PMIx_Info_list_release(list->items);
    return list->status;
}

static void add(struct list *list, const char *key, const void *value, pmix_data_type_t type)
{
    if (list->status == PMIX_SUCCESS)
        list->status = PMIx_Info_list_add(list->items, key, value, type);
}

static void add_text(struct list *list, const char *key, const char *text)
{
    add(list, key, text, PMIX_STRING);
}

static void add_flag(struct list *list, const char *key, bool flag)
{
    add(list, key, &flag, PMIX_BOOL);
}

static void add_count(struct list *list, const char *key, size_t count)
{
    add(list, key, &(uint32_t){(uint32_t)count}, PMIX_UINT32);
}

static void add_rank(struct list *list, const char *key, pmix_rank_t rank)
{
    add(list, key, &rank, PMIX_PROC_RANK);
}

static void add_list(struct list *list, const char *key, struct list *inner)
{
    pmix_data_array_t keys;
    if (list_finish(inner, &keys) != PMIX_SUCCESS)
        list->status = inner->status;
    add(list, key, &keys, PMIX_DATA_ARRAY);
    PMIX_DATA_ARRAY_DESTRUCT(&keys);
}

/* `fold` is one of libpmix's two ways to shorten a map. */
static void add_map(struct list *list, const char *key, struct buf *map,
                    pmix_status_t (*fold)(const char *, char **))
{
    char *folded = NULL;
    if (list->status == PMIX_SUCCESS)
        list->status = fold(buf_text(map), &folded);
    add(list, key, folded, PMIX_REGEX);
    free(folded);
    buf_free(map);
}

static const char *job_directory(const char *directory, struct arena *arena)
{
    return arena_printf(arena, "%s/job", directory);
}

const char *rank_directory(const char *directory, uint32_t rank, struct arena *arena)
{
    return arena_printf(arena, "%s/%u", job_directory(directory, arena), rank);
}

pmix_status_t keys_of_server(const struct world *world, const char *directory, struct arena *arena,
                             pmix_data_array_t *keys)
{
    struct list list = list_start();
    add_text(&list, PMIX_SERVER_NSPACE, arena_printf(arena, "%s.servers", world->map->name));
    add_rank(&list, PMIX_SERVER_RANK, world->own_index);
    add_text(&list, PMIX_HOSTNAME, world->own->name);
    add_count(&list, PMIX_NODEID, world->own_index);
    add_text(&list, PMIX_SERVER_TMPDIR, directory);
    add_text(&list, PMIX_SYSTEM_TMPDIR, directory);
    return list_finish(&list, keys);
}

static void put_ranks(struct buf *out, const PmiNode *node)
{
    for (size_t i = 0; i < node->n_ranks; i++)
        buf_printf(out, "%s%u", i ? "," : "", node->ranks[i]);
}

static void describe_job(struct list *list, const struct world *world, struct arena *arena)
{
    const PmiWorld *map = world->map;
    add_text(list, PMIX_JOBID, map->job_id);
    add_count(list, PMIX_UNIV_SIZE, world->size);
    add_count(list, PMIX_JOB_SIZE, world->size);
    add_count(list, PMIX_MAX_PROCS, world->size);
    add_count(list, PMIX_NUM_NODES, map->n_nodes);
    add_count(list, PMIX_JOB_NUM_APPS, world->places[world->size - 1].app + 1);
    add_rank(list, PMIX_NPROC_OFFSET, 0);
    add_flag(list, PMIX_SPAWNED, false);
    add_text(list, PMIX_ANL_MAP, world_mapping(world, SIZE_MAX, arena));

    struct buf names = {0}, ranks = {0};
    for (size_t i = 0; i < map->n_nodes; i++) {
        buf_separate(&names, ",");
        buf_puts(&names, map->nodes[i]->name);
        buf_separate(&ranks, ";");
        put_ranks(&ranks, map->nodes[i]);
    }
    add_map(list, PMIX_NODE_MAP, &names, PMIx_generate_regex);
    add_map(list, PMIX_PROC_MAP, &ranks, PMIx_generate_ppn);
}

static void describe_apps(struct list *list, const struct world *world)
{
    for (uint32_t rank = 0; rank < world->size; rank++) {
        struct place last = world->places[rank];
        if (rank + 1 < world->size && world->places[rank + 1].app == last.app)
            continue;
        struct list keys = list_start();
        add_count(&keys, PMIX_APPNUM, last.app);
        add_count(&keys, PMIX_APP_SIZE, last.app_rank + 1);
        add_rank(&keys, PMIX_APPLDR, rank - last.app_rank);
        add_list(list, PMIX_APP_INFO_ARRAY, &keys);
    }
}

static void describe_node(struct list *list, const PmiNode *node, size_t index, struct arena *arena)
{
    struct buf peers = {0};
    put_ranks(&peers, node);
    struct list keys = list_start();
    add_count(&keys, PMIX_NODEID, index);
    add_text(&keys, PMIX_HOSTNAME, node->name);
    add_text(&keys, PMIX_LOCAL_PEERS, arena_take(arena, &peers));
    add_count(&keys, PMIX_LOCAL_SIZE, node->n_ranks);
    add_count(&keys, PMIX_NODE_SIZE, node->n_ranks);
    add_rank(&keys, PMIX_LOCALLDR, node->ranks[0]);
    add_list(list, PMIX_NODE_INFO_ARRAY, &keys);
}

static void describe_rank(struct list *list, const struct world *world, uint32_t rank,
                          const char *directory, struct arena *arena)
{
    struct place place = world->places[rank];
    uint16_t local_rank = (uint16_t)place.local_rank;
    struct list keys = list_start();
    add_rank(&keys, PMIX_RANK, rank); /* it must come first */
    add_rank(&keys, PMIX_GLOBAL_RANK, rank);
    add_rank(&keys, PMIX_APP_RANK, place.app_rank);
    add_count(&keys, PMIX_APPNUM, place.app);
    add(&keys, PMIX_LOCAL_RANK, &local_rank, PMIX_UINT16);
    add(&keys, PMIX_NODE_RANK, &local_rank, PMIX_UINT16);
    add_count(&keys, PMIX_NODEID, place.node);
    add_text(&keys, PMIX_HOSTNAME, world->map->nodes[place.node]->name);
    if (place.node == world->own_index)
        add_text(&keys, PMIX_PROCDIR, rank_directory(directory, rank, arena));
    add_list(list, PMIX_PROC_DATA, &keys);
}

pmix_status_t keys_of_job(const struct world *world, const char *directory, struct arena *arena,
                          pmix_data_array_t *keys)
{
    struct list list = list_start();
    describe_job(&list, world, arena);
    describe_apps(&list, world);
    add_text(&list, PMIX_TMPDIR, directory);
    add_text(&list, PMIX_NSDIR, job_directory(directory, arena));
    add_flag(&list, PMIX_TDIR_RMCLEAN, true);
    for (size_t i = 0; i < world->map->n_nodes; i++)
        describe_node(&list, world->map->nodes[i], i, arena);
    for (uint32_t rank = 0; rank < world->size; rank++)
        describe_rank(&list, world, rank, directory, arena);
    return list_finish(&list, keys);
}
