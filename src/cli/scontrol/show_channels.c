/* scontrol show volumes, and uplinks: the bandwidth that jobs on different nodes share. */

#include "base/text.h"
#include "cli/scontrol/record.h"

static int64_t total(const struct row *row)
{
    return row->channel->bandwidth ? (int64_t)row->channel->bandwidth : NO_NUMBER;
}

static int64_t used(const struct row *row)
{
    return row->channel->bandwidth ? (int64_t)row->channel->used : NO_NUMBER;
}

static int64_t unused(const struct row *row)
{
    return row->channel->bandwidth ? MAX(total(row) - used(row), 0) : NO_NUMBER;
}

static const struct column volume_name[] = {{"VolumeName", AT(channel, name)}};
static const struct column uplink_name[] = {{"DomainName", AT(channel, name)}};

static const struct column keys[] = {
    {"Nodes", AT(channel, nodes), UNSET},
    {"Bandwidth", NUMBER(total), "UNLIMITED", AS_RATE, NEW_LINE},
    {"AllocBandwidth", NUMBER(used), NULL, AS_RATE, IF_SET},
    {"FreeBandwidth", NUMBER(unused), NULL, AS_RATE, IF_SET},
};

static const struct column members[] = {
    {"name", AT(channel, name)},        {"nodes", AT(channel, nodes)},
    {"bandwidth", NUMBER(total)},       {"alloc_bandwidth", NUMBER(used)},
    {"free_bandwidth", NUMBER(unused)},
};

struct subject {
    const char *json_key, *noun, *none;
    struct columns name;
};

static int show_channels(struct scontrol *scontrol, struct words words,
                         const struct subject *subject, ChannelInfo *const *channels, size_t count)
{
    struct records records = {scontrol, .json.key = subject->json_key};
    for (size_t i = 0; i < count; i++) {
        const struct row row = {&scontrol->display, .channel = channels[i]};
        if (words.count && !text_equal(words.at[0], channels[i]->name))
            continue;
        if (scontrol->json) {
            record_put_json(&records, json_from_columns(&(struct columns)COLUMNS(members), &row));
        } else {
            record_put(&records, &subject->name, &row);
            record_put(&records, &(struct columns)COLUMNS(keys), &row);
            record_end(&records);
        }
    }
    return records_finish(&records, words, subject->noun, subject->none);
}

int show_volumes(struct scontrol *scontrol, struct words words, struct error *err)
{
    static const struct subject subject = {"volumes", "Volume", "No volumes configured",
                                           COLUMNS(volume_name)};
    const Reply *reply = scontrol_ask(scontrol, REQUEST__BODY_READ_STATISTICS, err);
    return reply ? show_channels(scontrol, words, &subject, reply->volumes, reply->n_volumes) : -1;
}

int show_uplinks(struct scontrol *scontrol, struct words words, struct error *err)
{
    static const struct subject subject = {"uplinks", "Uplink", "No uplinks configured",
                                           COLUMNS(uplink_name)};
    const Reply *reply = scontrol_ask(scontrol, REQUEST__BODY_READ_STATISTICS, err);
    return reply ? show_channels(scontrol, words, &subject, reply->uplinks, reply->n_uplinks) : -1;
}
