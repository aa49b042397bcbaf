/* berth labels: what is said of each node, by whom, and since when. */
#include <inttypes.h>
#include <stdio.h>

#include "base/hostlist.h"
#include "base/map.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/own_command.h"
#include "model/label.h"
#include "view/json.h"
#include "view/site.h"

static const struct flag flags[] = {OWN_COMMAND_FLAGS};

static const struct command_line command_line = {
    "[NODES] [OPTION...]", "List the nodes' labels, each with its source and its age.", flags,
    ARRAY_LEN(flags), NULL};

typedef VEC(const NodeInfo *) node_vec;

/* The most trusted source comes first. */
static const LabelRecord *overrider_of(const NodeInfo *node, const LabelRecord *label)
{
    for (size_t i = 0; label->overridden && i < node->n_labels; i++)
        if (text_equal(node->labels[i]->key, label->key))
            return node->labels[i];
    return NULL;
}

static seconds age_of(const LabelRecord *label, seconds now)
{
    return label->time ? MAX(now - label->time, 0) : 0;
}

/* ---- For programs ---- */

static json_t *label_to_json(const NodeInfo *node, const LabelRecord *label, seconds now)
{
    const LabelRecord *overrider = overrider_of(node, label);
    return json_pack("{so so so ss sb so sI sI so}", "node", json_text(node->record->name), "key",
                     json_text(label->key), "value", json_text(label->value), "source",
                     label_source_name(label->source), "discovered",
                     label_source_discovers(label->source), "user",
                     *label->user ? json_text(label->user) : json_null(), "time",
                     (json_int_t)label->time, "age", (json_int_t)age_of(label, now),
                     "overridden_by", overrider ? json_text(overrider->value) : json_null());
}

static void print_json(const node_vec *nodes, seconds now)
{
    json_t *labels = json_array();
    vec_each (node, nodes)
        for (size_t i = 0; i < (*node)->n_labels; i++)
            json_array_append_new(labels, label_to_json(*node, (*node)->labels[i], now));
    json_print(json_pack("{so}", "labels", labels));
}

/* ---- For people ---- */

enum {
    NODE,
    LABEL,
    SOURCE,
    AGE,
    NOTE,
    COLUMN_COUNT,
};

struct line {
    const char *cells[COLUMN_COUNT];
};

static const char *printable(struct arena *arena, const char *text)
{
    struct buf out = {0};
    text_put_printable(&out, text);
    return arena_take(arena, &out);
}

static struct line line_of(const NodeInfo *node, const LabelRecord *label, seconds now,
                           struct arena *arena)
{
    const LabelRecord *overrider = overrider_of(node, label);
    const char *source = label_source_name(label->source);
    struct buf age = {0};
    if (label->time)
        duration_format_short(&age, age_of(label, now));
    else
        buf_putc(&age, '-');
    if (label_source_discovers(label->source))
        source = arena_printf(arena, "discovered (%s)", source);
    else if (*label->user)
        source = arena_printf(arena, "%s (%s)", source, label->user);
    return (struct line){{
        [NODE] = node->record->name,
        [LABEL] = printable(arena, arena_printf(arena, "%s:%s", label->key, label->value)),
        [SOURCE] = printable(arena, source),
        [AGE] = arena_take(arena, &age),
        [NOTE] = overrider ? printable(arena, arena_printf(arena, "overridden by %s:%s",
                                                           overrider->key, overrider->value))
                           : "",
    }};
}

static void print_text(const node_vec *nodes, seconds now, struct arena *arena)
{
    VEC(struct line) lines = {0};
    vec_push(&lines, (struct line){{"NODE", "LABEL", "SOURCE", "AGE", ""}});
    vec_each (node, nodes)
        for (size_t i = 0; i < (*node)->n_labels; i++)
            vec_push(&lines, line_of(*node, (*node)->labels[i], now, arena));

    int widths[COLUMN_COUNT] = {0};
    vec_each (line, &lines)
        for (int column = 0; column < COLUMN_COUNT; column++)
            widths[column] = MAX(widths[column], (int)strlen(line->cells[column]));
    vec_each (line, &lines) {
        const char *const *cells = line->cells;
        printf("%-*s  %-*s  %-*s  %*s%s%s\n", widths[NODE], cells[NODE], widths[LABEL],
               cells[LABEL], widths[SOURCE], cells[SOURCE], widths[AGE], cells[AGE],
               *cells[NOTE] ? "  " : "", cells[NOTE]);
    }
    vec_free(&lines);
}

/* ---- The command ---- */

/* With no host lists, all. */
static int choose_nodes(const Reply *site, const string_vec *hostlists, node_vec *nodes,
                        struct arena *arena, struct error *err)
{
    struct map by_name = {0};
    string_vec names = {0};
    int result = 0;
    for (size_t i = 0; i < site->n_nodes; i++) {
        map_put_text(&by_name, site->nodes[i]->record->name, site->nodes[i]);
        if (!hostlists->count)
            vec_push(nodes, site->nodes[i]);
    }
    for (size_t i = 0; result == 0 && i < hostlists->count; i++)
        result = hostlist_expand(arena, hostlists->at[i], HOSTLIST_MOST_NAMES, &names, err);
    for (size_t i = 0; result == 0 && i < names.count; i++) {
        const NodeInfo *node = map_get_text(&by_name, names.at[i]);
        if (node)
            vec_push(nodes, node);
        else
            result = fail(err, ERR_NOT_FOUND, "there is no node %s", names.at[i]);
    }
    map_free(&by_name);
    vec_free(&names);
    return result;
}

static int list(struct own_command *command, struct error *err)
{
    struct arena *arena = &command->arena;
    node_vec nodes = {0};
    const Reply *site = site_ask(&command->client, REQUEST__BODY_LIST_NODE_DETAILS,
                                 &(struct display){0}, arena, err);
    int result = site ? choose_nodes(site, &command->words, &nodes, arena, err) : -1;
    if (result == 0 && command->json)
        print_json(&nodes, site->now);
    else if (result == 0)
        print_text(&nodes, site->now, arena);
    vec_free(&nodes);
    return result;
}

int labels_main(int argc, char **argv)
{
    cli_name = "berth labels";
    return own_command_run(&command_line, argc, argv, &(struct own_command){0}, list);
}
