#include "cli/view/site.h"

#include <grp.h>
#include <unistd.h>

#include "base/hostlist.h"
#include "base/text.h"

Reply *site_ask(struct client *client, Request__BodyCase what, struct display *display,
                struct arena *arena, struct error *err)
{
    Request request = REQUEST__INIT;
    request.body_case = what;
    request.ping = MESSAGE_NEW(arena, empty); /* the bodies share their place */
    Reply *reply = client_call(client, &request, arena, err);
    if (reply) {
        display->now = reply->now;
        display->cluster = reply->cluster;
    }
    return reply;
}

struct row site_node_row(const Reply *site, uint32_t index, const struct display *display)
{
    const NodeInfo *node = site->nodes[index];
    return (struct row){
        .display = display,
        .node_index = index,
        .node = node,
        .record = node->record,
        .status = node->status,
        .site = site,
    };
}

bool partition_is_visible(const PartitionInfo *partition)
{
    if (getuid() == 0)
        return true;
    struct arena arena = {0};
    string_vec names = {0};
    text_split(&arena, partition->allow_groups, ",", &names);
    bool admitted = !names.count;
    vec_each (name, &names) {
        const struct group *entry = getgrnam(*name);
        admitted |= entry && (entry->gr_gid == getgid() || group_member(entry->gr_gid));
    }
    vec_free(&names);
    arena_free(&arena);
    return admitted && !partition->hidden;
}

void site_put_nodes(struct buf *out, const Reply *site, const uint32_t *nodes, size_t count)
{
    const char **names = NEW_ARRAY(const char *, count);
    for (size_t i = 0; i < count; i++)
        names[i] = site->nodes[nodes[i]]->record->name;
    hostlist_sort(names, count);
    hostlist_compress(out, names, count);
    free(names);
}

int64_t partition_most_cpus(const struct row *row)
{
    uint32_t most = row->partition->max_cpus_per_node;
    return most == UINT32_MAX ? NO_NUMBER : most;
}

int64_t partition_most_nodes(const struct row *row)
{
    return row->partition->max_nodes == UINT32_MAX ? NO_NUMBER : row->partition->max_nodes;
}
