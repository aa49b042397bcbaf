/* The answer for a person: the cause, the few domains and jobs that matter most, and what helps. */
#include "base/text.h"
#include "base/sizes.h"
#include "cli/view/output.h"
#include "cli/why/why.h"
#include "model/states.h"
#include "view/job_fields.h"

enum {
    MOST_ROWS = 5,
    MOST_REMEDIES = 5,
    WIDTH = 100,
};

/* Fills lines with the words of the text. */
static void put_paragraph(struct buf *out, const char *text)
{
    struct buf safe = {0};
    text_put_printable(&safe, text);
    size_t column = 0;
    for (char *rest = buf_text(&safe), *word; (word = strsep(&rest, " "));) {
        bool breaks = column + 1 + strlen(word) > WIDTH;
        if (column)
            buf_putc(out, breaks ? '\n' : ' ');
        column = (column && !breaks ? column + 1 : 0) + strlen(word);
        buf_puts(out, word);
    }
    buf_putc(out, '\n');
    buf_free(&safe);
}

static void put_cell(struct buf *out, const char *text, size_t width)
{
    buf_puts(out, "  ");
    text_put_printable(out, text);
    buf_fill(out, ' ', width - MIN(strlen(text), width));
}

/* As a shell must be given it. */
static void put_word(struct buf *out, const char *word)
{
    bool is_plain = !word[strcspn(word, " \t\n\"'`$&|;<>()[]{}*?!#~\\")];
    struct buf quoted = {0};
    for (const char *at = word; *at; at++)
        buf_add(&quoted, *at == '\'' ? "'\\''" : at, *at == '\'' ? 4 : 1);
    buf_puts(out, is_plain ? "" : "'");
    text_put_printable(out, buf_text(&quoted));
    buf_puts(out, is_plain ? "" : "'");
    buf_free(&quoted);
}

static void put_words(struct buf *out, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        buf_puts(out, i ? " " : "");
        put_word(out, words[i]);
    }
}

/* ---- Domains ---- */

static void put_amount(struct buf *out, const Supply *supply, uint64_t milli)
{
    if (supply->unit == SUPPLY__UNIT__MIB)
        size_format_mib(out, milli / MILLI);
    else if (supply->unit == SUPPLY__UNIT__BITS)
        rate_format_bits(out, milli / MILLI);
    else
        count_format_milli(out, milli);
}

static void put_shortages(struct buf *out, const DomainSupply *domain)
{
    size_t count = 0;
    for (size_t i = 0; i < domain->n_supplies; i++) {
        const Supply *supply = domain->supplies[i];
        if (supply->free >= supply->needed)
            continue;
        buf_puts(out, count++ ? ", " : "  ");
        text_put_printable(out, supply->resource);
        buf_putc(out, ' ');
        put_amount(out, supply, supply->free);
        buf_puts(out, " of ");
        put_amount(out, supply, supply->needed);
    }
    buf_puts(out, count ? "" : "  enough");
}

static void put_domains(struct buf *out, const Explanation *why)
{
    size_t count = MIN(why->n_domains, (size_t)MOST_ROWS), width = 0;
    for (size_t i = 0; i < count; i++)
        width = MAX(width, strlen(why->domains[i]->name));
    buf_puts(out, count ? "\nFree now, of what it needs:\n" : "");
    for (size_t i = 0; i < count; i++) {
        const DomainSupply *domain = why->domains[i];
        put_cell(out, domain->name, width);
        put_shortages(out, domain);
        if (*domain->note) {
            buf_puts(out, "  (");
            text_put_printable(out, domain->note);
            buf_putc(out, ')');
        }
        buf_putc(out, '\n');
    }
    if (why->domain_count > count)
        buf_printf(out, "  and %zu more, none nearer\n", why->domain_count - count);
}

/* ---- Jobs ---- */

static void put_blocker_state(struct buf *out, const Blocker *blocker, seconds now)
{
    if (!*blocker->nodes) {
        buf_puts(out, blocker->role == BLOCKER__ROLE__AHEAD ? "waits ahead of it" : "waits too");
        return;
    }
    if (blocker->role == BLOCKER__ROLE__BOOKED) {
        buf_printf(out, "is booked on %s, to start ", blocker->nodes);
        buf_puts(out, blocker->from ? "in " : "after a job that has no time limit");
        if (blocker->from)
            duration_format_words(out, blocker->from - now);
    } else if (blocker->until && blocker->until <= now) {
        buf_printf(out, "%s on %s", blocker->role == BLOCKER__ROLE__PREEMPTED ? "was" : "is ending",
                   blocker->nodes);
    } else {
        buf_printf(out, "runs on %s, %s", blocker->nodes,
                   blocker->until ? "for up to " : "with no time limit");
        if (blocker->until)
            duration_format_words(out, blocker->until - now);
    }
}

static void put_blockers(struct buf *out, const struct answer *answer)
{
    const Explanation *why = answer->why;
    size_t count = MIN(why->n_blockers, (size_t)MOST_ROWS), names = 0, users = 0;
    for (size_t i = 0; i < count; i++) {
        names = MAX(names, strlen(why->blockers[i]->name));
        users = MAX(users, strlen(why->blockers[i]->user));
    }
    if (count)
        buf_puts(out, why->blockers[0]->role == BLOCKER__ROLE__PREEMPTED ? "\nIt preempted:\n"
                                                                         : "\nIn the way:\n");
    for (size_t i = 0; i < count; i++) {
        put_cell(out, why->blockers[i]->name, names);
        put_cell(out, why->blockers[i]->user, users);
        buf_puts(out, "  ");
        put_blocker_state(out, why->blockers[i], answer->display.now);
        buf_putc(out, '\n');
    }
    if (why->blocker_count > count)
        buf_printf(out, "  and %zu more\n", why->blocker_count - count);
}

static void put_grants(struct buf *out, const JobRecord *job)
{
    size_t count = MIN(job->n_grants, (size_t)MOST_ROWS), width = 0;
    for (size_t i = 0; i < count; i++)
        width = MAX(width, strlen(job->grants[i]->node));
    buf_puts(out, "\nIt has:\n");
    for (size_t i = 0; i < count; i++) {
        const NodeGrant *grant = job->grants[i];
        struct buf devices = {0};
        grant_put_devices(&devices, grant);
        put_cell(out, grant->node, width);
        buf_printf(out, "  %s%sCPUs %s", buf_text(&devices), devices.length ? ", " : "",
                   *grant->cpu_ids ? grant->cpu_ids : "shared");
        if (*grant->numa)
            buf_printf(out, ", in NUMA %s", grant->numa);
        if (*grant->islands)
            buf_printf(out, ", island %s", grant->islands);
        buf_putc(out, '\n');
        buf_free(&devices);
    }
    if (job->n_grants > count)
        buf_printf(out, "  and %zu more, which `scontrol -d show job` lists\n",
                   job->n_grants - count);
}

/* ---- Remedies ---- */

static void put_prospect(struct buf *out, const Prospect *prospect)
{
    if (prospect->victims)
        buf_printf(out, "preempts %u job%s and ", prospect->victims,
                   prospect->victims == 1 ? "" : "s");
    if (!prospect->start_in) {
        buf_puts(out, prospect->backfills ? "backfills now" : "starts now");
        return;
    }
    buf_puts(out, "starts in ");
    duration_format_words(out, prospect->start_in);
}

/* An option with an empty value drops what the job had. */
static void put_change(struct buf *out, const Remedy *remedy)
{
    buf_puts(out, remedy->n_options ? "" : "Once released");
    for (size_t i = 0; i < remedy->n_options; i++) {
        const char *option = remedy->options[i];
        size_t name = strcspn(option, "=");
        bool drops = name + 1 == strlen(option);
        buf_printf(out, "%s%s ", i ? " and with" : "With", drops ? "out" : "");
        if (drops)
            buf_add(out, option, name);
        else
            put_word(out, option);
    }
}

static void put_remedy(struct buf *out, const Remedy *remedy, const Explanation *why)
{
    const Prospect *again = remedy->resubmitted, *best = remedy->updated ? remedy->updated : again;
    buf_puts(out, "  ");
    put_change(out, remedy);
    if (remedy->n_options && why->job->n_parts > 1)
        buf_printf(out, " in component %u", remedy->part);
    buf_puts(out, !why->is_replica  ? " it "
                  : remedy->updated ? " this replica "
                                    : " the whole service ");
    put_prospect(out, best);
    if (remedy->n_options && !why->is_replica && (!again || again->start_in > best->start_in))
        buf_puts(out, ", if it keeps its place in the queue");
    buf_puts(out, remedy->updated ? ":\n      " : ", if it is submitted again.");
    if (remedy->updated)
        put_words(out, remedy->command, remedy->n_command);
    buf_putc(out, '\n');
}

static void put_outlook(struct buf *out, const struct answer *answer)
{
    const Explanation *why = answer->why;
    buf_puts(out, why->expected_start ? "\nExpected start: " : "\nNo start can be foreseen.\n");
    if (why->expected_start) {
        put_moment(out, why->expected_start, &answer->display);
        buf_puts(out, ", in ");
        duration_format_words(out, why->expected_start - answer->display.now);
        buf_puts(out, ".\n");
    }
    buf_puts(out, why->n_remedies ? "\nTried against the plan:\n" : "");
    for (size_t i = 0; i < MIN(why->n_remedies, (size_t)MOST_REMEDIES); i++)
        if (why->remedies[i]->updated || why->remedies[i]->resubmitted)
            put_remedy(out, why->remedies[i], why);
    if (!why->n_remedies && why->trials > 1)
        buf_printf(out, "None of the %u changes that were tried would start it sooner.\n",
                   why->trials);
    else if (why->cut_short)
        buf_puts(out, "  There was no time to try other changes.\n");
}

void why_print_text(const struct answer *answer)
{
    const Explanation *why = answer->why;
    bool waits = why->job->state == JOB_STATE__PENDING;
    struct buf out = {0};
    buf_printf(&out, "Job %s (", answer->name);
    text_put_printable(&out, why->job->name);
    buf_printf(&out, ") is %s%s%s.\n", answer->state, waits ? ": " : "",
               waits ? answer->reason : "");
    put_paragraph(&out, why->summary);
    for (size_t i = 0; i < why->n_notes; i++)
        put_paragraph(&out, why->notes[i]);
    if (job_state_is_live(why->job->state))
        put_grants(&out, why->job);
    put_domains(&out, why);
    put_blockers(&out, answer);
    if (waits)
        put_outlook(&out, answer);
    output_close(&out);
}
