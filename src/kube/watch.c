#include "kube/watch.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

enum {
    PAGE_OBJECTS = 500,
    SHORTEST_WATCH = 5 * MINUTE, /* and up to twice that, so that they do not all end together */
    HEALTHY_WATCH_MS = 1000,
    LONGEST_GAP_MS = 10000,
    ABSENT_REST_MS = 10000,
};

void watch_init(struct watch *watch, struct api *api, const struct watch_spec *spec)
{
    *watch = (struct watch){.spec = *spec, .api = api};
}

void watch_free(struct watch *watch)
{
    if (watch->call)
        api_cancel(watch->api, watch->call);
    buf_free(&watch->version);
    buf_free(&watch->next_page);
}

static void rest(struct watch *watch)
{
    watch->rests_until_ms = clock_steady_ms() + backoff_ms(watch->failures++);
}

static void complain(struct watch *watch, long status, const char *problem)
{
    if (status == HTTP_GONE || (status == HTTP_NOT_FOUND && watch->is_listed)) {
        log_info("listing %s again: %s", watch->spec.path, problem);
        watch->is_listed = false;
        buf_clear(&watch->next_page);
    } else {
        log_warning("cannot %s %s: %s%s", watch->is_listed ? "watch" : "list", watch->spec.path,
                    problem,
                    status == HTTP_FORBIDDEN ? " (apply packaging/kubernetes/rbac.yaml)" : "");
    }
    watch->is_current = false;
}

static void note_version(struct watch *watch, const json_t *object)
{
    buf_clear(&watch->version);
    buf_puts(&watch->version, doc_text(object, "metadata.resourceVersion"));
}

static void take_page(struct watch *watch, const json_t *page)
{
    doc_each (object, doc_at(page, "items"))
        watch->spec.on_object(watch->spec.context, object, false);
    note_version(watch, page);
    buf_clear(&watch->next_page);
    buf_puts(&watch->next_page, doc_text(page, "metadata.continue"));
    if (!watch->next_page.length) {
        watch->is_listed = watch->is_current = true;
        watch->spec.on_listed(watch->spec.context);
    }
}

static void on_page(void *context, const struct answer *answer)
{
    struct watch *watch = context;
    watch->call = NULL;
    json_t *page = json_loadb(answer->body, answer->length, JSON_ALLOW_NUL, NULL);
    if (answer->is_ok && doc_has(page, "metadata.resourceVersion")) {
        take_page(watch, page);
    } else if (answer->status == HTTP_NOT_FOUND && watch->spec.is_optional) {
        watch->is_current = true;
        watch->rests_until_ms = clock_steady_ms() + ABSENT_REST_MS;
        buf_clear(&watch->next_page);
        watch->spec.on_listed(watch->spec.context);
    } else {
        complain(watch, answer->status,
                 answer->is_ok ? "the answer is not a list of Kubernetes'" : answer->problem);
        rest(watch);
    }
    json_decref(page);
}

static bool on_event(void *context, const char *line, size_t length)
{
    struct watch *watch = context;
    json_t *event = json_loadb(line, length, JSON_ALLOW_NUL, NULL);
    json_t *object = doc_at(event, "object");
    const char *type = doc_text(event, "type");
    if (!object) {
        complain(watch, HTTP_GONE, "an event could not be read");
    } else if (text_equal(type, "ERROR")) {
        /* A server that was restored from a backup has not reached this version yet. */
        bool is_ahead = strstr(doc_text(object, "message"), "Too large resource version");
        complain(watch, is_ahead ? HTTP_GONE : json_integer_value(doc_at(object, "code")),
                 doc_text(object, "message"));
    } else {
        note_version(watch, object);
        watch->failures = 0;
        if (!text_equal(type, "BOOKMARK"))
            watch->spec.on_object(watch->spec.context, object, text_equal(type, "DELETED"));
    }
    bool goes_on = object && !text_equal(type, "ERROR");
    watch->is_current = goes_on;
    json_decref(event);
    return goes_on;
}

static void on_watch_end(void *context, const struct answer *answer)
{
    struct watch *watch = context;
    watch->call = NULL;
    if (!answer->is_ok)
        complain(watch, answer->status, answer->problem);
    if (clock_steady_ms() - watch->began_ms < HEALTHY_WATCH_MS || !watch->is_current)
        rest(watch);
    else
        watch->failures = 0;
}

/* A watch that has stood for a while has caught up, and one that cannot start is falling behind. */
static void judge_currency(struct watch *watch, int64_t age_ms)
{
    if (api_is_answering(watch->call))
        watch->is_current |= age_ms >= HEALTHY_WATCH_MS;
    else
        watch->is_current &= age_ms < LONGEST_GAP_MS;
}

void watch_tend(struct watch *watch, int64_t now_ms)
{
    if (watch->call && watch->is_listed)
        judge_currency(watch, now_ms - watch->began_ms);
    if (watch->call || now_ms < watch->rests_until_ms)
        return;
    struct buf path = {0};
    struct call_spec spec = {.lane = LANE_READ, .method = "GET", .context = watch};
    if (watch->is_listed) {
        buf_printf(&path, "%s?watch=true&allowWatchBookmarks=true&timeoutSeconds=%ld",
                   watch->spec.path, SHORTEST_WATCH + random() % SHORTEST_WATCH);
        buf_puts(&path, "&resourceVersion=");
        url_put(&path, buf_text(&watch->version));
        spec.on_line = on_event;
        spec.on_answer = on_watch_end;
    } else {
        buf_printf(&path, "%s?limit=%d", watch->spec.path, PAGE_OBJECTS);
        if (watch->next_page.length) {
            buf_puts(&path, "&continue=");
            url_put(&path, buf_text(&watch->next_page));
        } else {
            watch->spec.on_listing(watch->spec.context);
        }
        spec.on_answer = on_page;
    }
    spec.path = buf_text(&path);
    watch->began_ms = now_ms;
    watch->call = api_call(watch->api, &spec);
    buf_free(&path);
}
