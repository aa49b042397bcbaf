/* `berth drill`: what the failure of some domains or volumes would do to the jobs that run. */
#include <stdio.h>

#include "base/text.h"
#include "cli/cli.h"
#include "cli/view/flags.h"
#include "cli/view/json.h"
#include "cli/view/output.h"

struct options {
    const char *clusters;
    bool json;
};

#define IN(member) offsetof(struct options, member)

static const struct flag flags[] = {
    {"clusters", 'M', FLAG_TEXT, IN(clusters), "NAME", "Must be this cluster", NULL},
    {"json", 0, FLAG_ON, IN(json), .help = "Print JSON"},
};

static const struct command_line command_line = {
    "KEY:NAME... [OPTION...]",
    "Show what would happen if these all failed at once, and change nothing. Each is a domain or\n"
    "a label (zone:a), a node (host:n1), or a volume (volume:home).",
    flags, ARRAY_LEN(flags), NULL};

static const struct outcome {
    const char *word, *phrase;
    bool is_replaceable, has_room;
} outcomes[] = {
    [DRILLED_JOB__OUTCOME__UNHARMED] = {"unharmed", "none needed", true, true},
    [DRILLED_JOB__OUTCOME__REPLACED] = {"replaced", "fit", true, true},
    [DRILLED_JOB__OUTCOME__REPLACED_BY_RELAXING] = {"relaxed", "fit by relaxing", true, true},
    [DRILLED_JOB__OUTCOME__HELD_BY_RULES] = {"held_by_rules", "have room, and are held by", false,
                                             true},
    [DRILLED_JOB__OUTCOME__NO_ROOM] = {"no_room", "have no room", false, false},
    [DRILLED_JOB__OUTCOME__NO_VOLUME] = {"no_volume", "would lack their volume", false, false},
    [DRILLED_JOB__OUTCOME__NOT_REQUEUED] = {"not_requeued", "none: it is not requeued", false,
                                            false},
    [DRILLED_JOB__OUTCOME__UNTRIED] = {"untried", "not tried: the drill ran out of time", false,
                                       false},
};

static const struct outcome *outcome_of(const DrilledJob *job)
{
    bool is_known = (size_t)job->outcome < ARRAY_LEN(outcomes);
    return &outcomes[is_known ? job->outcome : DRILLED_JOB__OUTCOME__UNTRIED];
}

static bool keeps_majority(const DrilledJob *job)
{
    return 2 * job->surviving > job->replicas;
}

static bool keeps_enough(const DrilledJob *job)
{
    return job->surviving >= job->needed;
}

/* ---- For a person ---- */

static void put_cell(struct buf *out, const char *text, int width)
{
    struct buf printable = {0};
    text_put_printable(&printable, text);
    cell_put(out, buf_text(&printable), printable.length, width, '+');
    buf_putc(out, ' ');
    buf_free(&printable);
}

static void put_replacements(struct buf *out, const DrilledJob *job)
{
    const struct outcome *outcome = outcome_of(job);
    if (job->replacements && !outcome->is_replaceable)
        buf_printf(out, "%u fit on %s; the rest ", job->replacements, job->nodes);
    buf_puts(out, outcome->phrase);
    if (*job->rules) {
        buf_putc(out, ' ');
        text_put_printable(out, job->rules);
    }
    if (job->replacements && outcome->is_replaceable)
        buf_printf(out, " on %s", job->nodes);
}

static void put_job(struct buf *out, const DrilledJob *job, struct arena *arena)
{
    const char *enough =
        arena_printf(arena, "%s (%u)", keeps_enough(job) ? "yes" : "NO", job->needed);
    buf_printf(out, "%-12s ", job->label);
    put_cell(out, job->name, -16);
    put_cell(out, job->user, -10);
    buf_printf(out, "%4u ", job->lost);
    if (job->is_service)
        buf_printf(out, "%9s %-8s %-9s ",
                   arena_printf(arena, "%u of %u", job->surviving, job->replicas),
                   keeps_majority(job) ? "yes" : "NO", enough);
    else
        buf_printf(out, "%9s %-8s %-9s ", "-", "-", "-");
    put_replacements(out, job);
    buf_putc(out, '\n');
}

static void print_text(const Drill *asked, const DrillReport *report, struct arena *arena)
{
    struct buf out = {0};
    buf_puts(&out, "If ");
    text_join(&out, asked->failures, asked->n_failures, " and ");
    buf_puts(&out, " failed");
    if (report->node_count)
        buf_printf(&out, " (%u node%s: %s)", report->node_count, report->node_count > 1 ? "s" : "",
                   report->nodes);
    if (report->n_jobs)
        buf_printf(&out, ":\n\n%-12s %-16s %-10s %4s %9s %-8s %-9s %s\n", "JOB", "NAME", "USER",
                   "LOST", "SURVIVING", "MAJORITY", "ENOUGH", "REPLACEMENTS");
    else
        buf_puts(&out, ", no job would be lost.\n");
    for (size_t i = 0; i < report->n_jobs; i++) {
        put_job(&out, report->jobs[i], arena);
        output_when_full(&out);
    }
    output_close(&out);
}

/* ---- For a program ---- */

static json_t *verdict(const DrilledJob *job, bool value)
{
    return outcome_of(job) == &outcomes[DRILLED_JOB__OUTCOME__UNTRIED] ? json_null()
                                                                       : json_boolean(value);
}

static json_t *job_to_json(const DrilledJob *job)
{
    const struct outcome *outcome = outcome_of(job);
    return json_pack("{sI so so sb si si si sb si sb so so si so ss so}", "id", (json_int_t)job->id,
                     "name", json_text(job->name), "user", json_text(job->user), "service",
                     job->is_service, "replicas", job->replicas, "lost", job->lost, "surviving",
                     job->surviving, "majority", keeps_majority(job), "needed", job->needed,
                     "enough", keeps_enough(job), "replaceable",
                     verdict(job, outcome->is_replaceable), "room", verdict(job, outcome->has_room),
                     "replacements", job->replacements, "replacement_nodes", json_text(job->nodes),
                     "outcome", outcome->word, "rules", json_text(job->rules));
}

static void print_json(const Drill *asked, const DrillReport *report)
{
    json_t *failures = json_array(), *jobs = json_array();
    for (size_t i = 0; i < asked->n_failures; i++)
        json_array_append_new(failures, json_text(asked->failures[i]));
    for (size_t i = 0; i < report->n_jobs; i++)
        json_array_append_new(jobs, job_to_json(report->jobs[i]));
    json_t *top = json_pack("{so so so}", "failures", failures, "nodes", json_text(report->nodes),
                            "jobs", jobs);
    json_dumpf(top, stdout, JSON_INDENT(2));
    putchar('\n');
    json_decref(top);
}

static int run(const struct options *options, const string_vec *words, struct arena *arena,
               struct error *err)
{
    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_DRILL;
    request.drill = MESSAGE_NEW(arena, drill);
    request.drill->failures = words->at;
    request.drill->n_failures = words->count;

    struct client client;
    client_init(&client);
    client.cluster = options->clusters ? options->clusters : "";
    const Reply *reply = client_call(&client, &request, arena, err);
    client_close(&client);
    if (!reply)
        return -1;
    if (!reply->drill)
        return fail(err, ERR_UNSUPPORTED, "the controller did not run the drill");
    if (options->json)
        print_json(request.drill, reply->drill);
    else
        print_text(request.drill, reply->drill, arena);
    return 0;
}

int drill_main(int argc, char **argv)
{
    struct options options = {0};
    struct arena arena = {0};
    string_vec words = {0};
    struct error err;
    cli_name = "berth drill";
    enum flags_outcome outcome = flags_read(&command_line, argc, argv, &options, &arena, &words);
    int result =
        outcome == FLAGS_READ ? run(&options, &words, &arena, &err) : outcome == FLAGS_WRONG;
    vec_free(&words);
    arena_free(&arena);
    return output_exit_status(result, &err);
}
