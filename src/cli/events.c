/* `berth events`: a line for each change to a job or a node, as soon as it is stored. */
#include <stdio.h>

#include "base/text.h"
#include "cli/cli.h"
#include "cli/own_command.h"
#include "client/feed.h"
#include "view/json.h"
#include "view/summary.h"

struct options {
    const char *clusters, *after;
    bool json;
};

#define IN(member) offsetof(struct options, member)

static const struct flag flags[] = {
    {"after", 0, FLAG_TEXT, IN(after), "ID", "Resume after this event, whose id --json gave", NULL},
    FLAG_THIS_CLUSTER(IN(clusters)),
    {"json", 0, FLAG_ON, IN(json), .help = "Print a line of JSON for each"},
};

static const struct command_line command_line = {
    "[OPTION...]", "Print each change to a job or a node, until interrupted.", flags,
    ARRAY_LEN(flags), NULL};

static void put_job(struct buf *out, const JobRecord *record)
{
    struct summary *job = summary_of(record, NULL);
    buf_printf(out, "job %s %s", job->label, summary_state(job));
    if (!text_equal(job->reason, "None"))
        buf_printf(out, " (%s)", job->reason);
    if (job->has_started)
        buf_printf(out, " on %s", job->nodes);
    buf_printf(out, " user=%s name=%s", job->user, job->name);
    free(job);
}

static void print_text(const Change *change)
{
    const NodeRecord *node = change->node;
    struct buf line = {0}, printable = {0};
    moment_format(&line, change->time);
    buf_putc(&line, ' ');
    if (change->job)
        put_job(&line, change->job);
    else
        buf_printf(&line, "node %s %s%s%s%s", node->name, node->down ? "DOWN" : "UP",
                   node->drain ? "+DRAIN" : "", *node->reason ? " reason=" : "", node->reason);
    text_put_printable(&printable, buf_text(&line));
    puts(buf_text(&printable));
    buf_free(&line);
    buf_free(&printable);
}

/* In ASCII, so that no control character reaches a terminal. */
static void print_json(json_t *event, const Position *position)
{
    struct buf id = {0};
    position_format(&id, position);
    json_object_set_new(event, "id", json_text(buf_text(&id)));
    char *text = json_ascii(event, JSON_COMPACT | JSON_REAL_PRECISION(15));
    puts(text);
    free(text);
    json_decref(event);
    buf_free(&id);
}

static void print_changes(const struct options *options, const Changes *changes,
                          struct arena *arena)
{
    Position position = *changes->last;
    position.number -= changes->n_changes;
    if (changes->missed && options->json)
        print_json(JSON_MEMBERS({"type", json_string("missed")}), &position);
    else if (changes->missed)
        cli_warning("some events were missed: the controller restarted, or they came too fast");
    for (size_t i = 0; i < changes->n_changes; i++) {
        const Change *change =
            MESSAGE_UNPACK(arena, change, changes->changes[i].data, changes->changes[i].len);
        position.number++;
        if (!change || (!change->job && !change->node))
            continue;
        if (options->json)
            print_json(change_to_json(change), &position);
        else
            print_text(change);
    }
}

static int run(void *values, struct client *client, struct arena *arena, struct error *err)
{
    const struct options *options = values;
    Position position;
    const Position *after = options->after ? &position : NULL;
    if (after && position_parse(options->after, &position, err) < 0)
        return -1;

    const Changes *changes;
    while ((changes = feed_await(client, after, arena, err))) {
        print_changes(options, changes, arena);
        if (fflush(stdout) != 0)
            break;
        position = (Position)POSITION__INIT;
        position.feed = changes->last->feed;
        position.number = changes->last->number;
        after = &position;
        arena_reset(arena);
    }
    return changes ? 1 : -1;
}

int events_main(int argc, char **argv)
{
    struct options options = {0};
    cli_name = "berth events";
    return flags_run(&command_line, argc, argv, &options, &options.clusters, run);
}
