/* VolumeName and DomainName rows. They are read last, when the domains are known. */
#include "base/text.h"
#include "config/keyword.h"

/* Whether an earlier row has the same key and name, which is then reported. */
static bool is_repeated(struct reader *reader, struct map *seen, const char *what,
                        const struct pair *name)
{
    const char *key = arena_printf(&reader->arena, "%s %s", what, name->value);
    const struct pair *twin = map_get_text(seen, key);
    if (twin)
        reader_error(reader, name->place, "%s is defined twice, on %s and line %u", key,
                     reader_cite(reader, twin->place, name->place), name->place.line);
    else
        map_put_text(seen, key, (void *)name);
    return twin;
}

static void volume_read(struct reader *reader, const struct row *row, struct map *seen)
{
    static const struct keyword keys[] = {
        {"VolumeName", conf_name, FIELD(struct volume, name)},
        {"Nodes", conf_nodes, FIELD(struct volume, nodes)},
        {"Bandwidth", conf_bandwidth, FIELD(struct volume, bandwidth)},
    };
    static const struct keyword_table table = KEYWORD_TABLE("volume key", keys);
    struct cluster *cluster = reader->cluster;
    const struct pair *name = &row->pairs[0];
    struct volume volume = {.index = (uint32_t)cluster->volumes.count};
    bool is_good =
        row_apply(reader, &table, row, &volume) && !is_repeated(reader, seen, "volume", name);
    if (is_good && volume.name && bitset_count(&volume.nodes)) {
        vec_push(&cluster->volumes, volume);
        return;
    }
    if (is_good && !reader->lost_nodes)
        reader_error(reader, name->place,
                     "a volume needs a name and the nodes that reach it, such as VolumeName=home "
                     "Nodes=ALL");
    bitset_free(&volume.nodes);
}

static void warn_of_no_domain(struct reader *reader, const struct pair *name)
{
    struct suggestion near = {.typed = name->value};
    vec_each (level, &reader->cluster->topology.levels)
        vec_each (domain, &(*level)->domains)
            suggestion_offer(&near, (*domain)->name);
    reader_warn(reader, name->place,
                "DomainName=%s has no effect: it is no node's label, nor a switch or block that "
                "divides the nodes%s",
                name->value,
                near.best ? arena_printf(&reader->arena, "; did you mean %s?", near.best) : "");
}

static void uplink_read(struct reader *reader, const struct row *row, struct map *seen)
{
    static const struct keyword keys[] = {
        {"DomainName", conf_text, FIELD(struct uplink, domain)},
        {"Bandwidth", conf_bandwidth, FIELD(struct uplink, bandwidth)},
    };
    static const struct keyword_table table = KEYWORD_TABLE("domain key", keys);
    const struct pair *name = &row->pairs[0];
    struct uplink uplink = {.domain = ""};
    if (!row_apply(reader, &table, row, &uplink) || is_repeated(reader, seen, "domain", name))
        return;
    const char *colon = strchr(uplink.domain, ':');
    if (!colon || colon == uplink.domain || !colon[1]) {
        reader_error(reader, name->place, "DomainName: '%s' is not LEVEL:NAME, such as rack:r1",
                     name->value);
    } else if (!uplink.bandwidth) {
        reader_warn(reader, name->place, "DomainName=%s has no effect: it has no Bandwidth",
                    name->value);
    } else {
        if (!topology_find_domain(&reader->cluster->topology, uplink.domain) && !reader->lost_nodes)
            warn_of_no_domain(reader, name);
        vec_push(&reader->cluster->uplinks, uplink);
    }
}

void attachments_read(struct reader *reader, const row_vec *rows)
{
    struct map seen = {0};
    vec_each (row, rows) {
        bool is_volume = text_equal_nocase(row->pairs[0].key, "VolumeName");
        (is_volume ? volume_read : uplink_read)(reader, row, &seen);
    }
    map_free(&seen);
}
