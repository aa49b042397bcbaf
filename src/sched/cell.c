#include "sched/cell.h"

#include "base/sizes.h"
#include "base/text.h"
#include "sched/fit.h"

#define EVERY_DOMAIN UINT64_MAX

void shape_read_cells(struct shape *shape, const Part *part)
{
    for (size_t i = 0; i < part->n_rules; i++) {
        const Rule *rule = part->rules[i];
        if (rule->kind != RULE__KIND__WITHIN || rule->soft)
            continue;
        shape->within_numa |= text_equal(rule->level, LEVEL_NUMA);
        shape->within_island |= text_equal(rule->level, LEVEL_ISLAND);
    }
}

/* ---- A node with a layout ---- */

static uint32_t islands_to_try(const struct shape *shape, const struct layout *layout)
{
    return shape->within_island ? MAX(layout->island_count, 1) : 1;
}

uint32_t cell_count(const struct shape *shape, const struct host *host)
{
    return islands_to_try(shape, host->layout) *
           (shape->within_numa ? host->layout->numa_count : 1);
}

struct cell cell_at(const struct shape *shape, const struct host *host, uint32_t index)
{
    const struct layout *layout = host->layout;
    uint32_t islands = islands_to_try(shape, layout);
    struct cell cell = {shape->within_numa ? numa_only(index / islands) : EVERY_DOMAIN, NO_ISLAND};
    if (shape->within_island && layout->island_count) {
        cell.island = index % islands;
        if (layout->island_numa[cell.island])
            cell.numa &= layout->island_numa[cell.island];
    }
    return cell;
}

/* A pool is everywhere. A device of which nothing is known is in no NUMA domain. */
bool cell_has_device(struct cell cell, const struct shape *shape, const struct host *host,
                     uint32_t lane)
{
    const struct spot *spot = &host->layout->spots[lane - LANE_DEVICES];
    if (cell.island != NO_ISLAND && spot->island != NO_ISLAND && spot->island != cell.island)
        return false;
    return spot->numa ? spot->numa & cell.numa
                      : !shape->within_numa || host_device(host, lane)->is_pool;
}

amount numa_free_cpus(numa_set numa, const struct host *host, const amount *room)
{
    if (!host->numa_lane)
        return numa & 1 ? room[LANE_CPU] : 0;
    amount milli = 0;
    for (uint32_t domain = 0; domain < host->layout->numa_count; domain++)
        milli += numa & numa_only(domain) ? MAX(room[host->numa_lane + domain], 0) : 0;
    return milli;
}

static amount supply_in(struct cell cell, const struct shape *shape, const struct ask *ask,
                        const struct host *host, const amount *room)
{
    amount pieces = 0;
    for (uint32_t lane = LANE_DEVICES; lane < host->device_end; lane++) {
        amount piece = room[lane] > 0 ? ask_piece_of(ask, host_device(host, lane)) : 0;
        if (piece && cell_has_device(cell, shape, host, lane))
            pieces += room[lane] / piece;
    }
    return pieces;
}

bool cell_holds(struct cell cell, const struct shape *shape, const struct host *host,
                const amount *room, struct portion portion, amount cpu_milli)
{
    if (numa_free_cpus(cell.numa, host, room) < cpu_milli)
        return false;
    if (!shape_is_confined(shape))
        return true;
    vec_each (ask, &shape->asks)
        if (supply_in(cell, shape, ask, host, room) < ask_wanted(shape, ask, portion))
            return false;
    for (uint32_t lane = LANE_DEVICES; shape->exclusive && lane < host->device_end; lane++)
        if (!cell_has_device(cell, shape, host, lane))
            return false;
    return true;
}

/* ---- A node without ---- */

/* A row that gives only CPUs= has a socket for each, and describes a node with no parts. */
static bool is_one_domain(const struct node *node)
{
    return node->sockets == 1 || node->cores_per_socket == 1;
}

static amount gpus_touched(const struct shape *shape, const struct host *host,
                           struct portion portion)
{
    amount all = host->gpu_end - host->gpu_lane, pieces = 0;
    vec_each (ask, &shape->asks)
        if (ask->is_gpu)
            pieces = MIN(pieces + ask_pieces(ask, portion), all);
    return shape->exclusive ? all : pieces;
}

bool cells_hold(const struct shape *shape, const struct host *host, const amount *room,
                struct portion portion, amount cpu_milli)
{
    if (!host->layout)
        return (!shape->within_numa || is_one_domain(host->node)) &&
               (!shape->within_island || gpus_touched(shape, host, portion) <= 1);
    for (uint32_t i = 0, count = cell_count(shape, host); i < count; i++)
        if (cell_holds(cell_at(shape, host, i), shape, host, room, portion, cpu_milli))
            return true;
    return false;
}

/* ---- Refusing ---- */

static void describe_cell(struct cell cell, const struct shape *shape, const struct host *host,
                          struct buf *out)
{
    count_format_milli(out, (uint64_t)numa_free_cpus(cell.numa, host, host->capacity));
    buf_puts(out, " CPUs");
    vec_each (ask, &shape->asks) {
        struct ask whole = {.kind = ask->kind, .type = ask->type, .piece = MILLI};
        buf_printf(out, ", %jd %s", (intmax_t)supply_in(cell, shape, &whole, host, host->capacity),
                   ask->kind);
    }
}

/* Each different cell once. */
static void describe_cells(const struct shape *shape, const struct host *host, struct buf *out)
{
    struct arena arena = {0};
    string_vec texts = {0};
    for (uint32_t i = 0; i < cell_count(shape, host); i++) {
        struct cell cell = cell_at(shape, host, i);
        struct buf text = {0};
        describe_cell(cell, shape, host, &text);
        const char *kept = arena_take(&arena, &text);
        if (cell.numa && !text_is_among(kept, texts.at, texts.count))
            vec_push(&texts, kept);
    }
    text_join(out, texts.at, texts.count, " or ");
    vec_free(&texts);
    arena_free(&arena);
}

static void describe_need(const struct shape *shape, const struct host *host, struct buf *out)
{
    count_format_milli(out, (uint64_t)usage_given(shape, host, shape->least).cpu_milli);
    buf_puts(out, shape->exclusive ? " CPUs and every device, as it takes whole nodes," : " CPUs");
    for (size_t i = 0; !shape->exclusive && i < shape->asks.count; i++) {
        const struct ask *ask = &shape->asks.at[i];
        buf_printf(out, ", %jd %s", (intmax_t)ask_pieces(ask, shape->least), ask->kind);
    }
}

int cells_refuse(const struct shape *shape, const struct fleet *fleet, const struct bitset *nodes,
                 struct error *err)
{
    struct shape unconfined = *shape;
    unconfined.within_numa = unconfined.within_island = false;
    const struct host *example = NULL;
    bitset_each (node, nodes) {
        const struct host *host = &fleet->hosts[node];
        if (shape_is_confined(shape) && (!example || (host->layout && !example->layout)) &&
            fit_has_layout(shape, host) &&
            fit_holds(&unconfined, host, host->capacity, shape->least))
            example = host;
    }
    if (!example)
        return 0;

    struct buf text = {0};
    buf_printf(&text, "--within=%s needs ",
               !shape->within_island ? LEVEL_NUMA
               : shape->within_numa  ? LEVEL_NUMA "," LEVEL_ISLAND
                                     : LEVEL_ISLAND);
    describe_need(shape, example, &text);
    buf_printf(&text, " in one %s, and ", shape->within_numa ? "NUMA domain" : "link island");
    if (example->layout) {
        buf_printf(&text, "no node has that: one of %s has ", example->node->name);
        describe_cells(shape, example, &text);
    } else {
        buf_printf(&text, "those of %s are not known: give it Hwloc=, or %s in gres.conf",
                   example->node->name, shape->within_numa ? "Cores=" : "Links=");
    }
    error_set(err, ERR_IMPOSSIBLE, NOT_AVAILABLE "%s", buf_text(&text));
    buf_free(&text);
    return -1;
}
