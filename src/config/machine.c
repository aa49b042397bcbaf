#include "config/machine.h"

#include "base/text.h"

#define KIND_GPU "gpu"
#define KIND_NIC "nic"

/* ---- Reading ---- */

static void machine_destroy(struct machine *machine)
{
    hardware_free(&machine->hardware);
    vec_free(&machine->labels);
    free(machine);
}

static void list_labels(struct machine *machine, struct arena *arena, seconds time)
{
    string_vec facts = {0};
    hardware_list_facts(&machine->hardware, &facts);
    vec_each (fact, &facts) {
        struct label label = {.source = LABEL_RECORD__SOURCE__HWLOC, .time = time};
        struct error ignored;
        if (label_parse(*fact, arena, &label, &ignored) == 0)
            vec_push(&machine->labels, label);
    }
    vec_free(&facts);
}

static struct machine *machine_load(struct reader *reader, const char *path, const char *name,
                                    struct error *err)
{
    struct machine *machine = NEW(struct machine);
    struct buf text = {0};
    machine->name = name;
    int result = text_read_lines(path, &text, err);
    if (result == 0 && hardware_read_xml(&machine->hardware, buf_text(&text), err) < 0)
        result = fail_within(err, "%s", path);
    buf_free(&text);
    if (result < 0) {
        machine_destroy(machine);
        return NULL;
    }
    list_labels(machine, &reader->cluster->arena, file_changed_at(path));
    map_put_text(&reader->machines, path, machine);
    return machine;
}

int conf_machine(struct reader *reader, const char *value, void *field, struct error *err)
{
    const char *path =
        *value == '/' ? value : arena_printf(&reader->arena, "%s/%s", reader->directory, value);
    const struct machine *machine = map_get_text(&reader->machines, path);
    if (!machine)
        machine = machine_load(reader, path, value, err);
    *(const struct machine **)field = machine;
    return machine ? 0 : -1;
}

void machines_free(struct reader *reader)
{
    map_each (entry, &reader->machines)
        machine_destroy(entry->value);
    map_free(&reader->machines);
}

/* ---- Gres= ---- */

/* A site may be more exact than the model's name, or less: a100_80gb, for a100. */
static bool has_type(const card_vec *cards, const char *type)
{
    vec_each (card, cards)
        if (strcasestr(type, card->type) || strcasestr(card->type, type))
            return true;
    return false;
}

/* Returns how many devices of the kind the list has. */
static uint64_t check_kind(struct reader *reader, const struct gres_list *list, const char *kind,
                           const card_vec *cards)
{
    uint64_t count = 0;
    for (const struct gres_item *item = list->items; item < list->items + list->count; item++) {
        if (!text_equal(item->kind, kind))
            continue;
        count += item->count;
        if (cards->count && !has_type(cards, item->type))
            reader_warn(reader, list->place, "Gres has %s:%s, but %s has %s:%s: the row holds",
                        kind, item->type, list->machine->name, kind, cards->at[0].type);
    }
    if (count && count != cards->count)
        reader_warn(reader, list->place, "Gres has %ju of %s, but %s has %zu: %s", (uintmax_t)count,
                    kind, list->machine->name, cards->count,
                    count < cards->count ? "only the first are used"
                                         : "nothing is known to be near the rest");
    return count;
}

static void complete_kind(struct reader *reader, struct gres_list *list, const char *kind,
                          const card_vec *cards)
{
    if (check_kind(reader, list, kind, cards))
        return;
    for (size_t i = 0; i < MIN(cards->count, (size_t)MOST_DEVICES); i++) {
        if (!i || !text_equal(cards->at[i].type, cards->at[i - 1].type))
            list->items[list->count++] =
                (struct gres_item){.kind = kind, .type = cards->at[i].type};
        list->items[list->count - 1].count++;
    }
}

struct gres_list *machine_complete_gres(struct reader *reader, const struct machine *machine,
                                        const struct gres_list *given, struct place place)
{
    const struct hardware *hardware = &machine->hardware;
    size_t count = given ? given->count : 0;
    struct gres_list *list = ARENA_NEW(&reader->arena, struct gres_list);
    *list = (struct gres_list){
        .items = ARENA_ARRAY(&reader->arena, struct gres_item,
                             count + hardware->gpus.count + hardware->nics.count),
        .count = count,
        .place = given ? given->place : place,
        .machine = machine,
    };
    for (size_t i = 0; i < count; i++)
        list->items[i] = given->items[i];
    complete_kind(reader, list, KIND_GPU, &hardware->gpus);
    complete_kind(reader, list, KIND_NIC, &hardware->nics);
    return list;
}

/* ---- One node ---- */

const struct card *machine_card(const struct machine *machine, const struct device *device)
{
    if (!machine || device->is_pool)
        return NULL;
    const card_vec *cards = text_equal(device->kind, KIND_GPU)   ? &machine->hardware.gpus
                            : text_equal(device->kind, KIND_NIC) ? &machine->hardware.nics
                                                                 : NULL;
    return cards && device->number < cards->count ? &cards->at[device->number] : NULL;
}

void machine_map_cores(const struct machine *machine, const struct node *node,
                       const struct bitset *own, struct bitset *cores)
{
    size_t own_count = (size_t)machine->hardware.sockets * machine->hardware.cores_per_socket;
    size_t count = (size_t)node->sockets * node->cores_per_socket;
    if (count == own_count)
        bitset_unite(cores, own);
    for (size_t core = 0; count != own_count && core < count; core++)
        if (bitset_has(own, core * own_count / count))
            bitset_add(cores, core);
}

void machine_describe_devices(const struct machine *machine, struct cluster *cluster,
                              struct node *node)
{
    vec_each (device, &node->devices) {
        const struct card *card = machine_card(machine, device);
        if (card && !*device->type)
            device->type = cluster_intern(cluster, card->type);
        if (card && !bitset_count(&device->cores))
            machine_map_cores(machine, node, &card->cores, &device->cores);
    }
}
