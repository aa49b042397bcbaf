/* Requests that wait for the site's job_submit.lua. A thread of their own puts them to it, one at a
 * time, and each then enters the core again with its answer. */
#include "base/log.h"
#include "controller/controller.h"

struct inquiry {
    struct task task;
    struct link link;
    struct controller *controller;
    peer_id client;
    seconds limit;
    const FilterQuestion *question;
    const FilterAnswer *answer;
    struct arena arena;
};

static void inquiry_free(struct inquiry *inquiry)
{
    link_remove(&inquiry->link);
    arena_free(&inquiry->arena);
    free(inquiry);
}

/* A client that gave up is not served: it has either asked again, or said that it does not know. */
static bool is_awaited(const struct inquiry *inquiry)
{
    const struct peer *client = peer_find(inquiry->controller, inquiry->client);
    return client && !client->dropped && !inquiry->controller->stopping;
}

/* Users take turns, so one whose jobs all make the script loop does not keep the others out. */
static void ask_next(struct filter *filter)
{
    struct inquiry *next = NULL;
    list_each (inquiry, &filter->waiting, struct inquiry, link) {
        if (!is_awaited(inquiry)) {
            inquiry_free(inquiry);
            continue;
        }
        /* Unsigned, so the order goes up from the last user and round to them again. */
        uint32_t after = filter->last_uid + 1;
        if (!next || inquiry->question->caller->uid - after < next->question->caller->uid - after)
            next = inquiry;
    }
    filter->busy = next != NULL;
    if (!next)
        return;
    link_remove(&next->link);
    filter->last_uid = next->question->caller->uid;
    worker_add(&filter->worker, &next->task);
}

static void inquiry_work(struct task *task)
{
    struct inquiry *inquiry = CONTAINER_OF(task, struct inquiry, task);
    inquiry->answer = filter_process_ask(&inquiry->controller->filter.process, inquiry->question,
                                         inquiry->limit, &inquiry->arena);
}

static void log_answer(const FilterAnswer *answer, const Caller *caller)
{
    for (size_t i = 0; i < answer->n_log; i++)
        log_info("lua: %s", answer->log[i]);
    for (size_t i = 0; i < answer->n_errors; i++)
        log_error("lua: %s", answer->errors[i]);
    if (*answer->failure)
        log_error("a request of %s is refused: %s", caller->user, answer->failure);
}

/* They go ahead of the reply, so that the user sees them whatever it is. */
static void send_notices(struct inquiry *inquiry)
{
    Reply reply = REPLY__INIT;
    reply.provisional = true;
    reply.n_notices = inquiry->answer->n_notices;
    reply.notices = inquiry->answer->notices;
    ProtobufCBinaryData packed = message_pack(&inquiry->arena, &reply);
    peer_send(inquiry->controller, inquiry->client, packed.data, packed.len);
}

static void inquiry_done(struct task *task)
{
    struct inquiry *inquiry = CONTAINER_OF(task, struct inquiry, task);
    struct controller *controller = inquiry->controller;
    const FilterQuestion *question = inquiry->question;
    log_answer(inquiry->answer, question->caller);
    if (is_awaited(inquiry)) {
        if (inquiry->answer->n_notices)
            send_notices(inquiry);
        struct origin origin = {inquiry->client, question->caller,
                                *question->host ? question->host : NULL};
        core_filtered(controller_core(controller), &origin, question->request, inquiry->answer);
    }
    inquiry_free(inquiry);
    ask_next(&controller->filter);
}

void filter_add(struct controller *controller, peer_id client, ProtobufCBinaryData question)
{
    struct filter *filter = &controller->filter;
    if (controller->stopping)
        return;
    if (!filter->started)
        worker_start(&filter->worker, controller->loop);
    filter->started = true;

    struct inquiry *inquiry = NEW(struct inquiry);
    inquiry->task = (struct task){.work = inquiry_work, .done = inquiry_done};
    inquiry->controller = controller;
    inquiry->client = client;
    inquiry->limit = core_cluster(controller->core)->settings.filter_timeout;
    inquiry->question =
        MESSAGE_UNPACK(&inquiry->arena, filter_question, question.data, question.len);
    list_append(&filter->waiting, &inquiry->link);
    if (!filter->busy)
        ask_next(filter);
}

void filter_stop(struct filter *filter)
{
    if (filter->started)
        worker_stop(&filter->worker);
    filter_process_stop(&filter->process);
}
