#include "core/filter.h"

#include "base/text.h"
#include "core/describe.h"
#include "core/jobs.h"
#include "core/outbox.h"
#include "core/reservations.h"
#include "model/inherit.h"

static FilterQuestion *question_of(struct core *core, struct call *call)
{
    if (!call->question)
        call->question = MESSAGE_NEW(&core->scratch, filter_question);
    return call->question;
}

void filter_add_job(struct core *core, struct call *call, const struct entry *entry, uint32_t part)
{
    FilterQuestion *question = question_of(core, call);
    FilterJob *job = MESSAGE_NEW(&core->scratch, filter_job);
    job->record = describe_job(core, entry, WITH_SPEC, &core->scratch);
    job->part = part;
    MESSAGE_APPEND(&core->scratch, question, jobs, job);
}

static ProtobufCBinaryData describe_site(struct core *core)
{
    struct arena *arena = &core->scratch;
    FilterSite site = FILTER_SITE__INIT;
    site.cluster = settings_of(core)->cluster_name;
    vec_each (node, &core->cluster->nodes) {
        MESSAGE_APPEND(arena, &site, node_names, (*node)->name);
        MESSAGE_APPEND(arena, &site, node_cpus, (*node)->cpus);
    }
    vec_each (partition, &core->cluster->partitions)
        MESSAGE_APPEND(arena, &site, partitions, describe_partition(core, *partition, arena));
    Reply listing = REPLY__INIT;
    reservations_describe(core, &listing);
    site.n_reservations = listing.n_reservations;
    site.reservations = listing.reservations;
    return message_pack(arena, &site);
}

static void describe_defaults(struct core *core, FilterQuestion *question)
{
    const Submit *submit =
        question->request->body_case == REQUEST__BODY_SUBMIT ? question->request->submit : NULL;
    const struct user *user = roster_find_user(core->roster, question->caller->user);
    if (!user)
        return;
    question->default_account = user->record->default_account;
    const char *account =
        submit && *submit->spec->account ? submit->spec->account : question->default_account;
    const struct association *at =
        roster_find_association(core->roster, text_lower(&core->scratch, account), user->name, "");
    if (at)
        question->default_qos = association_default_qos(at);
}

int filter_ask(struct core *core, struct call *call)
{
    FilterQuestion *question = question_of(core, call);
    question->script = settings_of(core)->filter_script;
    question->site = describe_site(core);
    question->request = (Request *)call->request;
    question->caller = (Caller *)call->origin->caller;
    question->host = call->origin->host ? call->origin->host : "";
    describe_defaults(core, question);
    outbox_effect(core, EFFECT_FILTER, call->origin->client, question, 0);
    core->requests[call->request->body_case]--; /* it is counted when it comes back */
    call->deferred = true;
    return 0;
}

void core_filtered(struct core *core, const struct origin *origin, const Request *request,
                   const FilterAnswer *answer)
{
    core->filtered = answer;
    core_request(core, origin, request);
    core->filtered = NULL;
}

int filter_check(const struct core *core, struct error *err)
{
    const FilterAnswer *answer = core->filtered;
    if (answer && *answer->failure)
        return fail(err, ERR_SYSTEM, "the site's filter failed, so tell an administrator: %s",
                    answer->failure);
    return answer && *answer->refusal ? fail(err, ERR_DENIED, "%s", answer->refusal) : 0;
}

static int compare_updates(const void *a, const void *b)
{
    const FilteredUpdate *x = *(FilteredUpdate *const *)a, *y = *(FilteredUpdate *const *)b;
    return x->id != y->id ? COMPARE(x->id, y->id) : COMPARE(x->part, y->part);
}

const FilteredUpdate *filter_find_update(const struct core *core, const struct entry *entry,
                                         uint32_t part, struct error *err)
{
    const FilterAnswer *answer = core->filtered;
    const FilteredUpdate *key = &(FilteredUpdate){.id = entry->job.id, .part = part};
    FilteredUpdate *const *found = bsearch(&key, answer->updates, answer->n_updates,
                                           sizeof(FilteredUpdate *), compare_updates);
    /* A task that started meanwhile has an id of its own now. */
    for (size_t i = 0; !found && entry->member && i < answer->n_updates; i++)
        if (answer->updates[i]->bundle_of == entry->member->array->id)
            found = &answer->updates[i];
    if (!found)
        error_set(err, ERR_BUSY, "the job changed while the site's filter ran: try again");
    else if (*(*found)->refusal)
        error_set(err, ERR_DENIED, "%s", (*found)->refusal);
    else
        return *found;
    return NULL;
}
