#include "kube/herald.h"

#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/list.h"
#include "base/log.h"
#include "base/map.h"
#include "base/text.h"

enum {
    MOST_IN_FLIGHT = 8,
    /* Writing spends an allowance of time, which builds up to a second's worth. */
    WRITE_COST_MS = 5,
    REWRITE_COST_MS = 100,
    MOST_ALLOWANCE_MS = 1000,
    NOTE_REST_MS = 10000, /* between two explanations of one pod */
    MOST_WAITING_EVENTS = 50000,
    MOST_EVENT_BYTES = 1024, /* the server's limit */
    COMPLAINT_INTERVAL_MS = 60000,
};

struct note {
    struct herald *herald;
    struct link link; /* in one of the herald's lists, unless it is being written */
    char *uid;
    char *text;    /* what is to be said, or NULL */
    char *writing; /* what is being said */
    struct call *call;
    json_t *event; /* to follow it */
    int64_t rests_until_ms;
};

struct announcement {
    struct link link;
    char *namespace, *body;
};

struct herald {
    struct api *api;
    const char *scheduler_name;
    char instance[64];
    struct map notes;
    struct list firsts, seconds, resting, announcements;
    size_t announcement_count;
    int64_t spent_until_ms, complained_ms;
};

char *pod_path(const struct pod_ref *pod, const char *subresource)
{
    struct buf path = {0};
    buf_puts(&path, "/api/v1/namespaces/");
    url_put(&path, pod->namespace);
    buf_puts(&path, "/pods/");
    url_put(&path, pod->name);
    buf_printf(&path, "/%s", subresource);
    return buf_take(&path);
}

struct herald *herald_open(struct api *api, const char *scheduler_name)
{
    struct herald *herald = NEW(struct herald);
    herald->api = api;
    herald->scheduler_name = scheduler_name;
    gethostname(herald->instance, sizeof herald->instance - 1);
    return herald;
}

static void note_free(struct note *note)
{
    if (note->call)
        api_cancel(note->herald->api, note->call);
    link_remove(&note->link);
    json_decref(note->event);
    free(note->uid);
    free(note->text);
    free(note->writing);
    free(note);
}

static void forget(struct note *note)
{
    map_remove(&note->herald->notes, note->uid, strlen(note->uid));
    note_free(note);
}

static void announcement_free(struct herald *herald, struct announcement *announcement)
{
    link_remove(&announcement->link);
    herald->announcement_count--;
    free(announcement->namespace);
    free(announcement->body);
    free(announcement);
}

void herald_close(struct herald *herald)
{
    map_each (entry, &herald->notes)
        note_free(entry->value);
    map_free(&herald->notes);
    list_each (announcement, &herald->announcements, struct announcement, link)
        announcement_free(herald, announcement);
    free(herald);
}

static void complain(struct herald *herald, const char *what, const char *problem)
{
    int64_t now_ms = clock_steady_ms();
    if (herald->complained_ms && now_ms - herald->complained_ms < COMPLAINT_INTERVAL_MS)
        return;
    herald->complained_ms = now_ms;
    log_warning("cannot write %s: %s", what, problem);
}

/* One line of valid UTF-8, with nothing in it for a terminal to obey, and not too long. */
static char *presentable(const char *text)
{
    struct buf out = {0};
    text_put_printable(&out, text);
    if (out.length > MOST_EVENT_BYTES) {
        out.length = MOST_EVENT_BYTES - strlen("...");
        while ((out.data[out.length] & 0xC0) == 0x80)
            out.length--;
        buf_puts(&out, "...");
    }
    return buf_take(&out);
}

static json_t *event_object(const struct herald *herald, const struct event *event)
{
    struct timespec now;
    struct tm parts;
    char moment[sizeof "2000-01-01T00:00:00"] = "";
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(moment, sizeof moment, "%Y-%m-%dT%H:%M:%S", gmtime_r(&now.tv_sec, &parts));
    char *message = presentable(event->message);
    json_t *object = json_pack(
        "{s{so ss} so ss ss ss ss ss ss s{ss ss ss ss ss}}", "metadata", "name",
        json_sprintf("%s.%llx%08lx", event->pod.uid, (long long)now.tv_sec, now.tv_nsec),
        "namespace", event->pod.namespace, "eventTime",
        json_sprintf("%s.%06ldZ", moment, now.tv_nsec / 1000), "reportingController",
        herald->scheduler_name, "reportingInstance", herald->instance, "type",
        event->is_warning ? "Warning" : "Normal", "action", event->action, "reason", event->reason,
        "note", message, "regarding", "apiVersion", "v1", "kind", "Pod", "namespace",
        event->pod.namespace, "name", event->pod.name, "uid", event->pod.uid);
    free(message);
    return object;
}

static void enqueue(struct herald *herald, json_t *event)
{
    if (herald->announcement_count == MOST_WAITING_EVENTS) {
        complain(herald, "every event", "too many are waiting, so the oldest are dropped");
        announcement_free(herald,
                          LIST_FIRST_ITEM(&herald->announcements, struct announcement, link));
    }
    struct announcement *announcement = NEW(struct announcement);
    announcement->namespace = xstrdup(doc_text(event, "metadata.namespace"));
    announcement->body = json_dumps(event, JSON_COMPACT);
    list_append(&herald->announcements, &announcement->link);
    herald->announcement_count++;
    json_decref(event);
}

void herald_announce(struct herald *herald, const struct event *event)
{
    enqueue(herald, event_object(herald, event));
}

void herald_explain(struct herald *herald, const char *uid, const char *text)
{
    struct note *note = map_get_text(&herald->notes, uid);
    if (!note && !text)
        return;
    if (!note) {
        note = NEW(struct note);
        *note = (struct note){.herald = herald, .uid = xstrdup(uid)};
        map_put_text(&herald->notes, note->uid, note);
        list_append(&herald->firsts, &note->link);
    }
    free(note->text);
    note->text = text ? presentable(text) : NULL;
}

void herald_withdraw(struct herald *herald, const char *uid)
{
    struct note *note = map_get_text(&herald->notes, uid);
    if (note)
        forget(note);
}

/* A name that is taken is an earlier try that did arrive. A namespace may go before its events. */
static void on_announced(void *context, const struct answer *answer)
{
    if (!answer->is_ok && answer->status != HTTP_CONFLICT && answer->status != HTTP_NOT_FOUND)
        complain(context, "an event", answer->problem);
}

static void announce(struct herald *herald, struct announcement *announcement)
{
    struct buf path = {0};
    buf_puts(&path, "/apis/events.k8s.io/v1/namespaces/");
    url_put(&path, announcement->namespace);
    buf_puts(&path, "/events");
    api_call(herald->api, &(struct call_spec){LANE_TELL, "POST", buf_text(&path),
                                              json_loads(announcement->body, 0, NULL),
                                              .on_answer = on_announced, .context = herald});
    buf_free(&path);
    announcement_free(herald, announcement);
    herald->spent_until_ms += WRITE_COST_MS;
}

static void on_written(void *context, const struct answer *answer)
{
    struct note *note = context;
    struct herald *herald = note->herald;
    note->call = NULL;
    if (answer->is_ok) {
        enqueue(herald, json_incref(note->event));
    } else if (!note->text) {
        note->text = xstrdup(note->writing);
    }
    if (!answer->is_ok && answer->status != HTTP_CONFLICT && answer->status != HTTP_NOT_FOUND)
        complain(herald, "why a pod waits", answer->problem);
    json_decref(note->event);
    free(note->writing);
    note->event = NULL;
    note->writing = NULL;
    note->rests_until_ms = clock_steady_ms() + NOTE_REST_MS;
    list_append(&herald->resting, &note->link);
}

/* The version makes it fail if the pod has been bound meanwhile, and so cannot undo that condition.
 */
static void write_note(struct note *note, const json_t *pod, const json_t *condition)
{
    struct herald *herald = note->herald;
    struct pod_ref ref = {doc_text(pod, "metadata.namespace"), doc_text(pod, "metadata.name"),
                          note->uid};
    note->writing = note->text;
    note->text = NULL;
    note->event = event_object(
        herald, &(struct event){ref, true, "Scheduling", "FailedScheduling", note->writing});
    json_t *patch =
        json_pack("{s{ss} s{s[{ss ss ss ss so*}]}}", "metadata", "resourceVersion",
                  doc_text(pod, "metadata.resourceVersion"), "status", "conditions", "type",
                  "PodScheduled", "status", "False", "reason", "Unschedulable", "message",
                  note->writing, "lastTransitionTime",
                  doc_has(condition, "lastTransitionTime") ? NULL : doc_new_time(clock_now()));
    char *path = pod_path(&ref, "status");
    note->call =
        api_call(herald->api, &(struct call_spec){LANE_TELL, "PATCH", path, patch,
                                                  .on_answer = on_written, .context = note});
    free(path);
}

static const json_t *scheduled_condition(const json_t *pod)
{
    doc_each (condition, doc_at(pod, "status.conditions"))
        if (doc_text_is(condition, "type", "PodScheduled"))
            return condition;
    return NULL;
}

static void take_turn(struct note *note, const struct mirror *mirror, bool is_first)
{
    struct herald *herald = note->herald;
    const json_t *pod = mirror_waiting_pod(mirror, note->uid);
    const json_t *condition = scheduled_condition(pod);
    link_remove(&note->link);
    if (!pod || !note->text || doc_text_is(condition, "message", note->text)) {
        forget(note);
    } else if (is_first && doc_text_is(condition, "reason", "Unschedulable")) {
        list_append(&herald->seconds, &note->link);
    } else {
        write_note(note, pod, condition);
        herald->spent_until_ms += is_first ? WRITE_COST_MS : REWRITE_COST_MS;
    }
}

static bool may_write(const struct herald *herald, int64_t now_ms)
{
    return herald->spent_until_ms < now_ms && api_load(herald->api, LANE_TELL) < MOST_IN_FLIGHT;
}

void herald_tend(struct herald *herald, const struct mirror *mirror, int64_t now_ms)
{
    list_each (note, &herald->resting, struct note, link) {
        if (note->rests_until_ms > now_ms)
            break;
        link_remove(&note->link);
        list_append(&herald->firsts, &note->link);
    }
    herald->spent_until_ms = MAX(herald->spent_until_ms, now_ms - MOST_ALLOWANCE_MS);
    list_each (note, &herald->firsts, struct note, link) {
        if (!may_write(herald, now_ms))
            return;
        take_turn(note, mirror, true);
    }
    list_each (announcement, &herald->announcements, struct announcement, link) {
        if (!may_write(herald, now_ms))
            return;
        announce(herald, announcement);
    }
    list_each (note, &herald->seconds, struct note, link) {
        if (!may_write(herald, now_ms))
            return;
        take_turn(note, mirror, false);
    }
}
