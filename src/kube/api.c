#include "kube/api.h"

#include <assert.h>
#include <curl/curl.h>

#include "base/clock.h"
#include "base/list.h"
#include "base/log.h"
#include "base/text.h"
#include "base/version.h"

enum {
    MOST_IN_FLIGHT = 32,
    MOST_OTHERS = 4,
    MOST_TRIES = 4,
    MOST_ANSWER_BYTES = 1 << 30,
    CONNECT_PATIENCE = 10,
    CALL_PATIENCE = 70,           /* the server gives up after a minute */
    WATCH_PATIENCE = 11 * MINUTE, /* and is asked to end a watch within ten */
    KEEPALIVE = 10,
    FIRST_BACKOFF_MS = 100,
    LONGEST_BACKOFF_MS = 10000,
    LONGEST_RETRY_AFTER = 5 * MINUTE,
};

struct call {
    struct link link; /* in a lane, or among the resting or the flying */
    struct call_spec spec;
    char *url, *body;
    unsigned failures;
    int64_t rests_until_ms;
    CURL *transfer; /* while it flies */
    struct curl_slist *headers;
    struct buf received;
    bool is_in_doubt;
    bool was_ended; /* by on_line */
    char problem[CURL_ERROR_SIZE];
};

struct api {
    struct access *access;
    CURLM *multi;
    char *root;
    struct curl_slist *detour; /* from tls-server-name to the server's address */
    struct list lanes[LANES], resting, flying;
    size_t load[LANES], in_flight; /* watches are not counted as in flight */
    int64_t quiet_until_ms;
};

void url_put(struct buf *out, const char *text)
{
    char *escaped = curl_easy_escape(NULL, text, 0);
    buf_puts(out, escaped);
    curl_free(escaped);
}

int64_t backoff_ms(unsigned failures)
{
    int64_t pause = MIN((int64_t)FIRST_BACKOFF_MS << MIN(failures, 16U), LONGEST_BACKOFF_MS);
    return pause / 2 + random() % (pause / 2);
}

/* libcurl checks a certificate against the URL's host, so that is where tls-server-name goes. */
static int set_root(struct api *api, struct error *err)
{
    const struct access *access = api->access;
    CURLU *url = curl_url();
    char *host = NULL, *root = NULL;
    CURLUcode code = curl_url_set(url, CURLUPART_URL, access->server, 0);
    if (!code && access->server_name && !(code = curl_url_get(url, CURLUPART_HOST, &host, 0))) {
        char *detour = xasprintf("::%s:", host);
        api->detour = curl_slist_append(NULL, detour);
        free(detour);
        code = curl_url_set(url, CURLUPART_HOST, access->server_name, 0);
    }
    if (!code && !(code = curl_url_get(url, CURLUPART_URL, &root, 0)))
        api->root = xstrndup(root, strlen(root) - (root[strlen(root) - 1] == '/'));
    curl_free(host);
    curl_free(root);
    curl_url_cleanup(url);
    if (code)
        return fail(err, ERR_INVALID, "the server \"%s\" is not a URL: %s", access->server,
                    curl_url_strerror(code));
    if (!text_starts_with(api->root, "https://") && !text_starts_with(api->root, "http://"))
        return fail(err, ERR_INVALID, "the server \"%s\" must start with https://", access->server);
    return 0;
}

struct api *api_open(struct access *access, struct error *err)
{
    struct api *api = NEW(struct api);
    api->access = access;
    if (curl_global_init(CURL_GLOBAL_DEFAULT) || !(api->multi = curl_multi_init())) {
        error_set(err, ERR_SYSTEM, "cannot start libcurl");
    } else if (set_root(api, err) == 0 && access_refresh(access, clock_now(), err) == 0) {
        curl_multi_setopt(api->multi, CURLMOPT_MAXCONNECTS, 2L * MOST_IN_FLIGHT);
        return api;
    }
    api_close(api);
    return NULL;
}

void api_close(struct api *api)
{
    for (int lane = 0; lane < LANES; lane++)
        list_each (call, &api->lanes[lane], struct call, link)
            api_cancel(api, call);
    list_each (call, &api->resting, struct call, link)
        api_cancel(api, call);
    list_each (call, &api->flying, struct call, link)
        api_cancel(api, call);
    curl_multi_cleanup(api->multi);
    curl_slist_free_all(api->detour);
    free(api->root);
    free(api);
}

struct call *api_call(struct api *api, const struct call_spec *spec)
{
    struct call *call = NEW(struct call);
    call->spec = *spec;
    call->url = xasprintf("%s%s", api->root, spec->path);
    call->body = spec->body ? json_dumps(spec->body, JSON_COMPACT) : NULL;
    json_decref(spec->body);
    list_append(&api->lanes[spec->lane], &call->link);
    api->load[spec->lane]++;
    return call;
}

size_t api_load(const struct api *api, enum lane lane)
{
    return api->load[lane];
}

static void land(struct api *api, struct call *call)
{
    link_remove(&call->link);
    if (!call->transfer)
        return;
    curl_multi_remove_handle(api->multi, call->transfer);
    curl_easy_cleanup(call->transfer);
    curl_slist_free_all(call->headers);
    call->transfer = NULL;
    call->headers = NULL;
    api->in_flight -= !call->spec.on_line;
}

void api_cancel(struct api *api, struct call *call)
{
    land(api, call);
    api->load[call->spec.lane]--;
    buf_free(&call->received);
    free(call->url);
    free(call->body);
    free(call);
}

static long status_of(const struct call *call)
{
    long status = 0;
    curl_easy_getinfo(call->transfer, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static bool is_success(long status)
{
    return status / 100 == 2;
}

bool api_is_answering(const struct call *call)
{
    return call->transfer && is_success(status_of(call));
}

static size_t receive(char *data, UNUSED size_t one, size_t length, void *context)
{
    struct call *call = context;
    struct buf *received = &call->received;
    if (received->length + length > MOST_ANSWER_BYTES)
        return 0;
    buf_add(received, data, length);
    if (!call->spec.on_line || !api_is_answering(call) || !memchr(data, '\n', length))
        return length;
    size_t taken = 0;
    for (const char *end; !call->was_ended &&
                          (end = memchr(received->data + taken, '\n', received->length - taken));) {
        const char *line = received->data + taken;
        call->was_ended = !call->spec.on_line(call->spec.context, line, (size_t)(end - line));
        taken = (size_t)(end + 1 - received->data);
    }
    buf_drop(received, taken);
    return call->was_ended ? 0 : length;
}

static void set_secret(CURL *transfer, CURLoption option, const struct secret *secret)
{
    struct curl_blob blob = {secret->bytes.data, secret->bytes.length, CURL_BLOB_COPY};
    if (blob.len)
        curl_easy_setopt(transfer, option, &blob);
}

static void set_access(const struct api *api, struct call *call)
{
    struct access *access = api->access;
    CURL *transfer = call->transfer;
    set_secret(transfer, CURLOPT_CAINFO_BLOB, &access->authority);
    set_secret(transfer, CURLOPT_SSLCERT_BLOB, &access->certificate);
    set_secret(transfer, CURLOPT_SSLKEY_BLOB, &access->key);
    if (access->authority.bytes.length) { /* it alone is trusted */
        curl_easy_setopt(transfer, CURLOPT_CAINFO, NULL);
        curl_easy_setopt(transfer, CURLOPT_CAPATH, NULL);
    }
    curl_easy_setopt(transfer, CURLOPT_SSL_VERIFYPEER, access->trusts_anyone ? 0L : 1L);
    curl_easy_setopt(transfer, CURLOPT_SSL_VERIFYHOST, access->trusts_anyone ? 0L : 2L);
    curl_easy_setopt(transfer, CURLOPT_CONNECT_TO, api->detour);
    curl_easy_setopt(transfer, CURLOPT_PROXY, access->proxy);
    if (access->token.bytes.length && text_starts_with(api->root, "https://")) {
        char *header = xasprintf("Authorization: Bearer %s", buf_text(&access->token.bytes));
        call->headers = curl_slist_append(call->headers, header);
        free(header);
    }
}

/* HTTP/1.1 gives each watch a connection of its own, so one that stalls holds up nothing else. */
static void take_off(struct api *api, struct call *call)
{
    struct error err;
    if (access_refresh(api->access, clock_now(), &err) < 0)
        log_warning("cannot renew the credentials: %s", err.message);
    CURL *transfer = call->transfer = curl_easy_init();
    assert(transfer);
    buf_clear(&call->received);
    *call->problem = '\0';
    call->headers = curl_slist_append(NULL, "Accept: application/json");
    if (call->body) {
        call->headers = curl_slist_append(
            call->headers, text_equal(call->spec.method, "PATCH")
                               ? "Content-Type: application/strategic-merge-patch+json"
                               : "Content-Type: application/json");
        curl_easy_setopt(transfer, CURLOPT_POSTFIELDS, call->body);
    }
    set_access(api, call);
    curl_easy_setopt(transfer, CURLOPT_URL, call->url);
    curl_easy_setopt(transfer, CURLOPT_CUSTOMREQUEST, call->spec.method);
    curl_easy_setopt(transfer, CURLOPT_HTTPHEADER, call->headers);
    curl_easy_setopt(transfer, CURLOPT_USERAGENT, "berth-kube/" BERTH_VERSION);
    curl_easy_setopt(transfer, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(transfer, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_PATIENCE);
    curl_easy_setopt(transfer, CURLOPT_TIMEOUT,
                     (long)(call->spec.on_line ? WATCH_PATIENCE : CALL_PATIENCE));
    curl_easy_setopt(transfer, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(transfer, CURLOPT_TCP_KEEPIDLE, (long)KEEPALIVE);
    curl_easy_setopt(transfer, CURLOPT_TCP_KEEPINTVL, (long)KEEPALIVE);
    curl_easy_setopt(transfer, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(transfer, CURLOPT_ERRORBUFFER, call->problem);
    curl_easy_setopt(transfer, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(transfer, CURLOPT_WRITEDATA, call);
    curl_easy_setopt(transfer, CURLOPT_PRIVATE, call);
    curl_multi_add_handle(api->multi, transfer);
    link_remove(&call->link);
    list_append(&api->flying, &call->link);
    api->in_flight += !call->spec.on_line;
}

/* Starts what may start. Returns when there will be more to start, at the latest `horizon_ms`. */
static int64_t dispatch(struct api *api, int64_t now_ms, int64_t horizon_ms)
{
    if (now_ms < api->quiet_until_ms)
        return MIN(horizon_ms, api->quiet_until_ms);
    list_each (call, &api->resting, struct call, link) {
        if (call->rests_until_ms > now_ms) {
            horizon_ms = MIN(horizon_ms, call->rests_until_ms);
        } else {
            link_remove(&call->link);
            list_append(&api->lanes[call->spec.lane], &call->link);
        }
    }
    for (int lane = 0; lane < LANES; lane++)
        while (api->in_flight < MOST_IN_FLIGHT && !list_is_empty(&api->lanes[lane]))
            take_off(api, LIST_FIRST_ITEM(&api->lanes[lane], struct call, link));
    return horizon_ms;
}

/* The Eviction API also answers 429, to say that a budget forbids this one eviction. */
static bool is_about_a_budget(const json_t *status)
{
    doc_each (cause, doc_at(status, "details.causes"))
        if (doc_text_is(cause, "reason", "DisruptionBudget"))
            return true;
    return strstr(doc_text(status, "message"), "disruption budget");
}

static void keep_quiet(struct api *api, struct call *call)
{
    curl_off_t asked = 0;
    curl_easy_getinfo(call->transfer, CURLINFO_RETRY_AFTER, &asked);
    int64_t now_ms = clock_steady_ms();
    int64_t pause_ms =
        asked > 0 ? 1000 * MIN(asked, LONGEST_RETRY_AFTER) : backoff_ms(++call->failures);
    if (api->quiet_until_ms <= now_ms)
        log_warning("the API server is overloaded (429): waiting %.1f s", (double)pause_ms / 1000);
    api->quiet_until_ms = MAX(api->quiet_until_ms, now_ms + pause_ms);
}

static bool will_repeat(struct api *api, struct call *call, long status, const json_t *refusal)
{
    if (status == HTTP_TOO_MANY && !is_about_a_budget(refusal)) {
        keep_quiet(api, call);
        return true;
    }
    if (status == HTTP_UNAUTHORIZED)
        api->access->fresh_until = 0;
    if (call->spec.on_line || (status && status != HTTP_UNAUTHORIZED && status < HTTP_SERVER_ERROR))
        return false;
    call->rests_until_ms = clock_steady_ms() + backoff_ms(call->failures);
    return ++call->failures < MOST_TRIES;
}

static void finish(struct api *api, struct call *call, CURLcode code)
{
    struct answer answer = {.status = code && !call->was_ended ? 0 : status_of(call),
                            .body = buf_text(&call->received),
                            .length = call->received.length};
    answer.is_ok = is_success(answer.status);
    call->is_in_doubt |= !answer.status || answer.status >= HTTP_SERVER_ERROR;
    answer.is_in_doubt = call->is_in_doubt;
    json_t *refusal = answer.is_ok ? NULL : json_loadb(answer.body, answer.length, 0, NULL);
    bool repeats = !answer.is_ok && will_repeat(api, call, answer.status, refusal);
    land(api, call);
    if (repeats) {
        list_append(&api->resting, &call->link);
    } else {
        if (answer.status)
            snprintf(call->problem, sizeof call->problem, "HTTP status %ld", answer.status);
        answer.problem = doc_has(refusal, "message") ? doc_text(refusal, "message")
                         : *call->problem            ? call->problem
                                                     : curl_easy_strerror(code);
        if (call->spec.on_answer)
            call->spec.on_answer(call->spec.context, &answer);
        api_cancel(api, call);
    }
    json_decref(refusal);
}

void api_turn(struct api *api, const int *others, size_t count, int timeout_ms)
{
    struct curl_waitfd waits[MOST_OTHERS];
    assert(count <= MOST_OTHERS);
    for (size_t i = 0; i < count; i++)
        waits[i] = (struct curl_waitfd){others[i], CURL_WAIT_POLLIN, 0};
    int64_t now_ms = clock_steady_ms();
    int64_t until_ms = dispatch(api, now_ms, now_ms + timeout_ms);
    curl_multi_poll(api->multi, waits, (unsigned)count, (int)(until_ms - now_ms), NULL);

    int left;
    curl_multi_perform(api->multi, &left);
    for (const CURLMsg *news; (news = curl_multi_info_read(api->multi, &left));) {
        struct call *call;
        curl_easy_getinfo(news->easy_handle, CURLINFO_PRIVATE, &call);
        finish(api, call, news->data.result);
    }
}
