#include "sched/commons/snags.h"

#include "base/sizes.h"
#include "base/text.h"
#include "sched/preempt/state.h"

enum {
    MOST_JOBS_NAMED = 8
};

static const struct tie *tie_of(const struct ties *ties, const struct channel *channel)
{
    const struct tie *tie = ties->all.at;
    while (!tie->rate || tie->volume != channel->volume)
        tie++;
    return tie;
}

static void find_full(const struct view *view, const struct demand *demand,
                      const struct allocation *untied, snag_vec *snags)
{
    const struct channels *channels = view_channels(view);
    load_vec loads = {0};
    if (untied)
        channels_list_loads(channels, demand->ties, untied, &loads);
    vec_each (tie, &demand->ties->all)
        vec_each (shape, &demand->shapes)
            if (!untied && tie->volume && tie->part == shape->part)
                vec_push(&loads, (struct load){tie->volume->index,
                                               amount_times(tie->rate, shape->min_nodes)});
    vec_each (load, &loads) {
        const struct channel *channel = &channels->all.at[load->channel];
        amount free = view_channel_free(view, channel);
        if (load->rate > free)
            vec_push(snags, (struct snag){tie_of(demand->ties, channel), channel, load->rate,
                                          .free = free});
    }
    vec_free(&loads);
}

static void find_broken(const struct view *view, const struct demand *demand,
                        const struct allocation *untied, snag_vec *snags)
{
    const struct tags *tags = &view->calendar->tags;
    vec_each (tie, &demand->ties->all) {
        const struct ties alone = {.all = {tie, 1, 1}};
        if (!tags_have_anchor(tags, tie, view->span) ||
            (untied && !tags_admit(tags, &alone, untied, view->span)))
            vec_push(snags, (struct snag){.tie = tie});
    }
}

/* ---- Who holds it ---- */

static bool is_behind(const struct snag *snag, const struct view *view, const struct claim *claim)
{
    if (!claim->ties || claim->span.from >= view->span.until ||
        claim->span.until <= view->span.from)
        return false;
    bool found = false;
    if (!snag->channel) {
        enum tie_kind kind = snag->tie->kind == TIE_TAG ? TIE_APART : TIE_TAG;
        vec_each (tie, &claim->ties->all)
            found |= tie->kind == kind && text_equal(tie->key, snag->tie->key);
        return found;
    }
    const struct channels *channels = view_channels(view);
    load_vec loads = {0};
    channels_list_loads(channels, claim->ties, claim->allocation, &loads);
    vec_each (load, &loads)
        found |= &channels->all.at[load->channel] == snag->channel;
    vec_free(&loads);
    return found;
}

static int compare_ids(const void *a, const void *b)
{
    return COMPARE(*(const job_id *)a, *(const job_id *)b);
}

static void find_holders(const struct sched *sched, const struct view *view, struct snag *snag)
{
    list_each (tenure, &sched->tenures, struct tenure, link) {
        struct claim claim = ticket_claim(tenure->ticket);
        if (is_behind(snag, view, &claim))
            vec_push(&snag->jobs, tenure->ticket->job->id);
    }
    if (sched->preemption)
        list_each (pledge, &sched->preemption->pledges, struct pledge, link)
            if (is_behind(snag, view, &pledge->claim))
                vec_push(&snag->jobs, pledge->tenure.ticket->job->id);
    vec_sort(&snag->jobs, compare_ids);
}

void snags_find(struct sched *sched, const struct view *view, struct demand *demand,
                snag_vec *snags)
{
    if (!demand->ties)
        return;
    struct view loose = *view;
    loose.untied = true;
    struct allocation *untied = place(&loose, demand);
    find_full(view, demand, untied, snags);
    if (view->calendar) {
        find_broken(view, demand, untied, snags);
        vec_each (snag, snags)
            find_holders(sched, view, snag);
    }
    allocation_destroy(untied);
}

void snags_free(snag_vec *snags)
{
    vec_each (snag, snags)
        vec_free(&snag->jobs);
    vec_free(snags);
}

/* ---- In words ---- */

static void format_jobs(const struct snag *snag, const char *lead, struct buf *out)
{
    size_t count = snag->jobs.count;
    for (size_t i = 0; i < MIN(count, (size_t)MOST_JOBS_NAMED); i++) {
        if (!i)
            buf_printf(out, "%s job%s", lead, count > 1 ? "s" : "");
        buf_printf(out, "%s %u", i ? "," : "", snag->jobs.at[i]);
    }
    if (count > MOST_JOBS_NAMED)
        buf_printf(out, " and %zu more", count - MOST_JOBS_NAMED);
}

static void format_shortage(const struct snag *snag, struct buf *out)
{
    const struct channel *channel = snag->channel;
    buf_puts(out, " needs ");
    rate_format_bits(out, (uint64_t)snag->needed);
    if (channel->volume)
        buf_printf(out, " of volume %s, which has ", channel->volume->name);
    else
        buf_printf(out, " of the uplink of %s, which has ", channel->domain->name);
    if (snag->free < channel->capacity) {
        rate_format_bits(out, (uint64_t)snag->free);
        buf_puts(out, " free of ");
    }
    rate_format_bits(out, (uint64_t)channel->capacity);
    format_jobs(snag, "; it is used by", out);
}

void snag_format(const struct snag *snag, struct buf *out)
{
    const struct tie *tie = snag->tie;
    tie_format(tie, out);
    if (snag->channel) {
        format_shortage(snag, out);
    } else if (tie->kind == TIE_TAG) {
        buf_puts(out, " is kept off the nodes that have room");
        format_jobs(snag, ", by the --apart of", out);
    } else if (tie->kind == TIE_NEAR && !snag->jobs.count) {
        buf_printf(out, " waits for a job with --tag=%s in the same account", tie->tag);
    } else {
        buf_printf(out, " finds no room in a %s %s that tag", tie->level->name,
                   tie->kind == TIE_NEAR ? "that runs" : "without");
        format_jobs(snag, ", which is carried by", out);
    }
}
