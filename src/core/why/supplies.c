/* Needed against free in each domain, for the resources that matter. */
#include "base/sizes.h"
#include "base/text.h"
#include "core/why/case.h"

enum {
    MOST_DOMAINS = 256
};

struct table {
    struct job_case *job;
    uint32_t part;
    const struct level *level; /* NULL for the partition */
    const char *cell; /* numa or island, if that rule binds: a node then counts for its best one */
    bool spreads;
    struct stocktaking taking;
};

void supplies_add(struct job_case *job, DomainSupply *row, const char *resource, Supply__Unit unit,
                  uint64_t needed, uint64_t free)
{
    Supply *supply = MESSAGE_NEW(job->arena, supply);
    supply->resource = resource;
    supply->unit = unit;
    supply->needed = needed;
    supply->free = free;
    MESSAGE_APPEND(job->arena, row, supplies, supply);
}

/* Devices come first, and nodes last: they are short whenever anything else is. */
static size_t column_at(const struct stocktaking *taking, size_t place)
{
    size_t devices = taking->width - STOCK_DEVICES;
    return place < devices ? STOCK_DEVICES + place : taking->width - 1 - place;
}

/* The first that the domain is short of, or SIZE_MAX. */
static size_t short_column(const struct stocktaking *taking, const struct stock *stock)
{
    for (size_t place = 0; place < taking->width; place++) {
        size_t column = column_at(taking, place);
        if (stock->free[column] < taking->needed[column])
            return column;
    }
    return SIZE_MAX;
}

static const char *resource_name(const struct table *table, size_t column)
{
    static const char *const names[] = {
        [STOCK_NODES] = "node",
        [STOCK_MEMORY_BANDWIDTH] = "mem-bandwidth",
        [STOCK_BANDWIDTH] = "bandwidth",
        [STOCK_MEMORY] = "mem",
        [STOCK_CPU] = "cpu",
    };
    const struct stocktaking *taking = &table->taking;
    if (column < STOCK_DEVICES)
        return names[column];
    for (size_t other = STOCK_DEVICES; taking->types[column] && other < taking->width; other++)
        if (other != column && text_equal(taking->kinds[other], taking->kinds[column]))
            return arena_printf(table->job->arena, "%s:%s", taking->kinds[column],
                                taking->types[column]);
    return taking->kinds[column];
}

static Supply__Unit unit_of(size_t column)
{
    if (column == STOCK_BANDWIDTH || column == STOCK_MEMORY_BANDWIDTH)
        return SUPPLY__UNIT__BITS;
    return column == STOCK_MEMORY ? SUPPLY__UNIT__MIB : SUPPLY__UNIT__COUNT;
}

static const char *note_of(const struct table *table, const struct stock *stock)
{
    struct buf text = {0};
    if (stock->down)
        buf_printf(&text, "%u node%s down or drained", stock->down, stock->down == 1 ? "" : "s");
    if (stock->reserved) {
        buf_separate(&text, ", ");
        buf_printf(&text, "%u node%s reserved", stock->reserved, stock->reserved == 1 ? "" : "s");
    }
    return arena_take(table->job->arena, &text);
}

static void list_rows(struct table *table)
{
    struct job_case *job = table->job;
    const struct stocktaking *taking = &table->taking;
    size_t count = MIN(taking->stocks.count, (size_t)MOST_DOMAINS);
    bool is_shown[MOST_STOCKS] = {false};
    is_shown[column_at(taking, 0)] = true;
    for (size_t i = 0; i < count; i++)
        if (short_column(taking, &taking->stocks.at[i]) != SIZE_MAX)
            is_shown[short_column(taking, &taking->stocks.at[i])] = true;

    job->answer->level = table->level ? table->level->name : "partition";
    job->answer->domain_count = (uint32_t)taking->stocks.count;
    for (const struct stock *stock = taking->stocks.at; count--; stock++) {
        DomainSupply *row = MESSAGE_NEW(job->arena, domain_supply);
        row->name = stock->domain
                        ? stock->domain->name
                        : arena_printf(job->arena, "partition:%s", taking->partition->name);
        row->note = note_of(table, stock);
        for (size_t place = 0; place < taking->width; place++) {
            size_t column = column_at(taking, place);
            if (is_shown[column])
                supplies_add(job, row, resource_name(table, column), unit_of(column),
                             (uint64_t)taking->needed[column], (uint64_t)stock->free[column]);
        }
        MESSAGE_APPEND(job->arena, job->answer, domains, row);
    }
}

/* ---- In words ---- */

static void put_number(struct buf *out, size_t column, int64_t milli)
{
    if (column == STOCK_MEMORY)
        size_format_mib(out, (uint64_t)milli / MILLI);
    else if (unit_of(column) == SUPPLY__UNIT__BITS)
        rate_format_bits(out, (uint64_t)milli / MILLI);
    else
        count_format_milli(out, (uint64_t)milli);
}

static void put_need(struct buf *out, const struct stocktaking *taking, size_t column)
{
    const char *plural = taking->needed[column] > MILLI ? "s" : "";
    put_number(out, column, taking->needed[column]);
    if (column >= STOCK_DEVICES && taking->types[column])
        buf_printf(out, " %s", taking->types[column]);
    if (column == STOCK_MEMORY)
        buf_puts(out, " of memory");
    else if (unit_of(column) == SUPPLY__UNIT__BITS)
        buf_puts(out, column == STOCK_BANDWIDTH ? " of bandwidth" : " of memory bandwidth");
    else if (column == STOCK_CPU)
        buf_printf(out, " CPU%s", plural);
    else if (column == STOCK_NODES)
        buf_puts(out,
                 *plural ? " nodes that each have room for their share" : " node with room for it");
    else if (text_equal(taking->kinds[column], "gpu"))
        buf_printf(out, " GPU%s", plural);
    else
        buf_printf(out, " %s", taking->kinds[column]);
}

static const char *shortage_of(const struct table *table)
{
    const struct stocktaking *taking = &table->taking;
    if (!taking->partition || !taking->stocks.count)
        return NULL;
    const struct stock *stock = table->spreads ? &vec_last(&taking->stocks) : taking->stocks.at;
    size_t column = short_column(taking, stock);
    if (column == SIZE_MAX)
        return NULL;
    if (column == STOCK_NODES && table->level && text_equal(table->level->name, LEVEL_HOST))
        return "no one node has all that it needs free";

    struct buf text = {0};
    if (table->job->spec->n_parts > 1)
        buf_printf(&text, "component %u needs ", table->part);
    else
        buf_puts(&text, "it needs ");
    put_need(&text, taking, column);
    if (table->cell && !table->level)
        buf_printf(&text, " with each node's in one %s", table->cell);
    if (!table->level)
        buf_printf(&text, ", and partition %s has ", taking->partition->name);
    else if (table->spreads)
        buf_printf(&text, " in each %s, and %s has ", table->level->name, stock->domain->name);
    else
        buf_printf(&text, " in one %s, and %s%s%s has ",
                   table->cell ? table->cell : table->level->name,
                   taking->stocks.count > 1 ? "the best, " : "", stock->domain->name,
                   taking->stocks.count > 1 ? "," : "");
    put_number(&text, column, stock->free[column]);
    buf_puts(&text, column == STOCK_NODES ? "" : " free");
    return arena_take(table->job->arena, &text);
}

/* ---- The level ---- */

static void note_unlabelled(struct job_case *job, const struct partition *partition,
                            const struct level *level)
{
    struct bitset nodes = {0};
    bitset_each (node, &partition->nodes)
        if (!level->of_node[node])
            bitset_add(&nodes, node);
    size_t count = bitset_count(&nodes);
    if (count)
        case_note(job, "%s %s no %s label, and so %s in no %s.", case_nodes(job, &nodes),
                  count == 1 ? "has" : "have", level->name, count == 1 ? "is" : "are", level->name);
    bitset_free(&nodes);
}

static void take_stock(struct table *table, const char *level)
{
    struct job_case *job = table->job;
    table->level = level ? topology_find_level(&job->core->cluster->topology, level) : NULL;
    vec_free(&table->taking.stocks);
    table->taking = inquiry_take_stock(job->inquiry, table->part, table->level, table->spreads);
}

/* The narrowest level that the part must stay within; or its hosts, or its partition. */
static void take_usual_stock(struct table *table)
{
    const struct topology *topology = &table->job->core->cluster->topology;
    const Part *part = table->job->spec->parts[table->part];
    const struct level *narrowest = NULL;
    for (size_t i = 0; i < part->n_rules; i++) {
        const struct level *level = topology_find_level(topology, part->rules[i]->level);
        if (level && part->rules[i]->kind == RULE__KIND__WITHIN && !part->rules[i]->soft &&
            (!narrowest || level->domains.count > narrowest->domains.count))
            narrowest = level;
    }
    take_stock(table, narrowest ? narrowest->name : NULL);
    if (!narrowest && table->taking.is_one_node)
        take_stock(table, LEVEL_HOST);
}

const char *supplies_list(struct job_case *job, const struct lever *binding)
{
    struct table table = {.job = job};
    if (binding && binding->level && !level_is_within_node(binding->level)) {
        table.part = binding->part;
        table.spreads = binding->spreads;
        take_stock(&table, binding->level);
    } else if (binding) {
        table.part = binding->part;
        take_usual_stock(&table);
        if (!table.level || text_equal(table.level->name, LEVEL_HOST))
            table.cell = binding->level;
    } else {
        /* A part that is short, or else the first. */
        for (table.part = (uint32_t)job->spec->n_parts; table.part--;) {
            take_usual_stock(&table);
            if (!table.part || shortage_of(&table) || inquiry_is_spent(job->inquiry))
                break;
        }
    }
    if (table.taking.partition)
        list_rows(&table);
    if (table.taking.partition && table.level)
        note_unlabelled(job, table.taking.partition, table.level);
    const char *shortage = shortage_of(&table);
    vec_free(&table.taking.stocks);
    return shortage;
}
