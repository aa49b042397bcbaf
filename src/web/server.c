#include "web/server.h"

#include "base/log.h"
#include "base/text.h"
#include "web/allowance.h"
#include "web/deadlines.h"
#include "web/files.h"
#include "web/routes.h"
#include "web/sharing.h"

enum {
    MOST_CONNECTIONS = 4000,
    MOST_FROM_AN_ADDRESS = 600, /* a user's streams, and some requests beside them */
    MOST_BODY_BYTES = 8 << 20,
    HEADER_BYTES = 32 << 10, /* the library's room for a request's line and headers */
    STACK_BYTES = 2 << 20,   /* for JSON that is nested as deeply as its parser allows */
    SILENCE_S = 60,
    IDENTIFY_PATIENCE_MS = 5000,
};

struct visit {
    struct exchange exchange;
    const struct route *route; /* NULL for a file of the page */
    bool is_get, is_too_large;
    struct buf question, allowed;
    uint32_t uid; /* of its token, who is charged with these: */
    size_t held[ALLOWANCE_COUNT];
    unsigned status; /* of a refusal, where its error's code does not say */
    struct error err;
};

/* Until the request is over. A stranger is given only what the server holds in any case. */
static int hold(struct visit *visit, enum allowance allowance, size_t amount)
{
    if (!visit->exchange.identity)
        return 0;
    visit->uid = visit->exchange.identity->tokens[0]->uid;
    if (allowance_take(allowance, visit->uid, amount, &visit->err) < 0)
        return -1;
    visit->held[allowance] += amount;
    return 0;
}

/* ---- Answering ---- */

static enum MHD_Result send_response(struct visit *visit, unsigned status,
                                     struct MHD_Response *response)
{
    static const char *const guards[][2] = {
        {"Content-Security-Policy",
         "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
         "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
        {"X-Content-Type-Options", "nosniff"},
        {"Referrer-Policy", "no-referrer"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
    };
    if (!response)
        return MHD_NO;
    for (size_t i = 0; i < ARRAY_LEN(guards); i++)
        MHD_add_response_header(response, guards[i][0], guards[i][1]);
    if (status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, "WWW-Authenticate", "Bearer");
    if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, "Allow", buf_text(&visit->allowed));
    enum MHD_Result result = MHD_queue_response(visit->exchange.connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result send_content(struct visit *visit, unsigned status)
{
    struct exchange *exchange = &visit->exchange;
    struct MHD_Response *response = content_respond(
        exchange->content, exchange->connection, visit->is_get && status == MHD_HTTP_OK, &status);
    return send_response(visit, status, response);
}

static enum MHD_Result send_refusal(struct visit *visit)
{
    static const struct verdict {
        const char *word;
        unsigned status;
    } verdicts[] = {
        [ERR_NONE] = {"failed", MHD_HTTP_INTERNAL_SERVER_ERROR},
        [ERR_INVALID] = {"invalid", MHD_HTTP_BAD_REQUEST},
        [ERR_NOT_FOUND] = {"not_found", MHD_HTTP_NOT_FOUND},
        [ERR_DENIED] = {"denied", MHD_HTTP_FORBIDDEN},
        [ERR_LIMIT] = {"limit", MHD_HTTP_BAD_REQUEST},
        [ERR_IMPOSSIBLE] = {"impossible", MHD_HTTP_BAD_REQUEST},
        [ERR_STATE] = {"state", MHD_HTTP_CONFLICT},
        [ERR_FINISHED] = {"finished", MHD_HTTP_CONFLICT},
        [ERR_UNSUPPORTED] = {"unsupported", MHD_HTTP_BAD_REQUEST},
        [ERR_BUSY] = {"busy", MHD_HTTP_SERVICE_UNAVAILABLE},
        [ERR_UNREACHABLE] = {"unreachable", MHD_HTTP_SERVICE_UNAVAILABLE},
        [ERR_STORAGE] = {"storage", MHD_HTTP_SERVICE_UNAVAILABLE},
        [ERR_SYSTEM] = {"system", MHD_HTTP_SERVICE_UNAVAILABLE},
    };
    enum error_code code = visit->err.code;
    const struct verdict *verdict = &verdicts[(size_t)code < ARRAY_LEN(verdicts) ? code : ERR_NONE];
    content_release(visit->exchange.content);
    exchange_answer(
        &visit->exchange,
        JSON_MEMBERS({"error", JSON_MEMBERS({"code", json_string(verdict->word)},
                                            {"message", json_text(visit->err.message)})}));
    return send_content(visit, visit->status ? visit->status : verdict->status);
}

static enum MHD_Result serve(struct visit *visit)
{
    struct exchange *exchange = &visit->exchange;
    const struct route *route = visit->route;
    if (!route)
        return send_content(visit, MHD_HTTP_OK);
    int result =
        route->access == ROUTE_SHARED
            ? sharing_serve(buf_text(&visit->question), route->handler, exchange, &visit->err)
            : route->handler(exchange, &visit->err);
    client_close(&exchange->client);
    if (result == 0 && visit->is_get && exchange->content)
        result = hold(visit, ALLOWANCE_ANSWER_BYTES, content_bytes(exchange->content));
    if (result < 0)
        return send_refusal(visit);
    if (exchange->stream)
        return send_response(visit, MHD_HTTP_OK, exchange->stream);
    return send_content(visit, route->handler == submit_job ? MHD_HTTP_CREATED : MHD_HTTP_OK);
}

/* ---- Admitting, by the headers alone ---- */

static int refuse_size(struct visit *visit)
{
    visit->status = MHD_HTTP_CONTENT_TOO_LARGE;
    if (visit->is_get)
        return fail(&visit->err, ERR_LIMIT, "a GET has no body");
    return fail(&visit->err, ERR_LIMIT, "a body has at most %d MiB", MOST_BODY_BYTES >> 20);
}

/* A stranger can send only a GET, so the memory for bodies is that of known users. */
static size_t most_body_bytes(const struct visit *visit)
{
    return visit->is_get ? 0 : MOST_BODY_BYTES;
}

static int identify(struct visit *visit)
{
    struct exchange *exchange = &visit->exchange;
    const char *token = exchange_header(exchange, "Authorization");
    if (!token || !scan_word_nocase(&token, "Bearer ") || !*(token += strspn(token, " "))) {
        visit->status = MHD_HTTP_UNAUTHORIZED;
        return fail(&visit->err, ERR_DENIED,
                    "send `Authorization: Bearer TOKEN`, with a token from `berth token`");
    }
    struct client *client = &exchange->client;
    int patience_ms = client->patience_ms;
    client->bearer = text_trim(arena_strdup(&exchange->arena, token));
    client->patience_ms = MIN(patience_ms, (int)IDENTIFY_PATIENCE_MS);
    exchange->identity = exchange_ask(exchange, REQUEST__BODY_IDENTIFY, NULL, &visit->err);
    client->patience_ms = patience_ms;
    if (exchange->identity && exchange->identity->n_tokens)
        return 0;
    if (exchange->identity)
        error_set(&visit->err, ERR_DENIED, "the token is blank");
    if (visit->err.code != ERR_DENIED) /* the cause names the server's files */
        return fail(&visit->err, ERR_UNREACHABLE, "the controller does not answer");
    visit->status = MHD_HTTP_UNAUTHORIZED;
    return -1;
}

static enum MHD_Result note_parameter(void *context, UNUSED enum MHD_ValueKind kind,
                                      const char *name, const char *value)
{
    struct visit *visit = context;
    const char *known = visit->route->parameters, *given = value ? value : "";
    if (!*name)
        return MHD_YES;
    if (strchr(name, ',') || !text_list_has(known, name))
        error_set(&visit->err, ERR_INVALID, "this route has no parameter '%.40s': it has %s", name,
                  *known ? known : "none");
    else if (MHD_lookup_connection_value(visit->exchange.connection, kind, name) != value)
        error_set(&visit->err, ERR_INVALID, "%s is given twice: join the values with commas", name);
    buf_printf(&visit->question, " %s %zu %s", name, strlen(given), given);
    return visit->err.code ? MHD_NO : MHD_YES;
}

static int find_target(struct visit *visit, const char *method, const char *path)
{
    visit->route = route_find(method, path, &visit->exchange, &visit->allowed);
    struct content *file = visit->route || visit->allowed.length ? NULL : files_find(path);
    if (file && visit->is_get)
        visit->exchange.content = content_share(file);
    else if (file)
        buf_puts(&visit->allowed, "GET");
    if (visit->route || visit->exchange.content)
        return 0;
    if (!visit->allowed.length)
        return fail(&visit->err, ERR_NOT_FOUND, "there is no such route: see /api/v1/openapi.json");
    visit->status = MHD_HTTP_METHOD_NOT_ALLOWED;
    return fail(&visit->err, ERR_INVALID, "this route takes %s", buf_text(&visit->allowed));
}

static int admit(struct visit *visit, const char *method, const char *path)
{
    struct exchange *exchange = &visit->exchange;
    const char *length = exchange_header(exchange, "Content-Length");
    uint64_t bytes = 0;
    visit->is_get = text_equal(method, "GET") || text_equal(method, "HEAD");
    exchange->client.tries_once = visit->is_get; /* its client would rather know, and ask again */
    if (find_target(visit, visit->is_get ? "GET" : method, path) < 0)
        return -1;
    if (length && !text_to_number(length, most_body_bytes(visit), &bytes))
        return refuse_size(visit);
    if (!visit->route)
        return 0;
    if (visit->route->access != ROUTE_OPEN && identify(visit) < 0)
        return -1;
    if (exchange_header(exchange, "Transfer-Encoding"))
        bytes = most_body_bytes(visit);
    if (hold(visit, ALLOWANCE_BODY_BYTES, bytes) < 0)
        return -1;
    visit->err.code = ERR_NONE; /* a call that succeeds may have been tried again */
    buf_printf(&visit->question, "%zu %s", strlen(path), path);
    MHD_get_connection_values(exchange->connection, MHD_GET_ARGUMENT_KIND, note_parameter, visit);
    return visit->err.code ? -1 : 0;
}

/* ---- The library's calls ---- */

static struct deadline *deadline_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static struct visit *visit_create(struct MHD_Connection *connection)
{
    struct visit *visit = NEW(struct visit);
    visit->exchange.connection = connection;
    visit->exchange.display = (struct display){.cluster = "", .most_task_bytes = SIZE_MAX};
    client_init(&visit->exchange.client);
    return visit;
}

/* No answer can be given in the middle of a body, so one that runs over meets its deadline. */
static void take_body(struct visit *visit, const char *data, size_t length)
{
    struct exchange *exchange = &visit->exchange;
    visit->is_too_large |= exchange->body.length + length > most_body_bytes(visit);
    if (visit->is_too_large)
        return;
    buf_add(&exchange->body, data, length);
    deadline_extend(deadline_of(exchange->connection), length);
}

/* It comes once with the headers, then with each piece of the body, and then once more. */
static enum MHD_Result on_request(UNUSED void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, UNUSED const char *version,
                                  const char *data, size_t *length, void **slot)
{
    struct visit *visit = *slot;
    if (visit && *length) {
        take_body(visit, data, *length);
        *length = 0;
        return MHD_YES;
    }
    deadline_suspend(deadline_of(connection));
    if (visit)
        return visit->is_too_large && refuse_size(visit) < 0 ? send_refusal(visit) : serve(visit);
    *slot = visit = visit_create(connection);
    if (admit(visit, method, path) < 0)
        return send_refusal(visit);
    deadline_restart(deadline_of(connection));
    return MHD_YES;
}

static void on_completed(UNUSED void *context, struct MHD_Connection *connection, void **slot,
                         UNUSED enum MHD_RequestTerminationCode how)
{
    struct visit *visit = *slot;
    deadline_restart(deadline_of(connection));
    if (!visit)
        return;
    for (enum allowance allowance = 0; allowance < ALLOWANCE_COUNT; allowance++)
        allowance_give_back(allowance, visit->uid, visit->held[allowance]);
    content_release(visit->exchange.content);
    client_close(&visit->exchange.client);
    buf_free(&visit->exchange.body);
    arena_free(&visit->exchange.arena);
    buf_free(&visit->question);
    buf_free(&visit->allowed);
    free(visit);
    *slot = NULL;
}

static void on_connection(UNUSED void *context, struct MHD_Connection *connection, void **slot,
                          enum MHD_ConnectionNotificationCode event)
{
    if (event == MHD_CONNECTION_NOTIFY_STARTED)
        *slot = deadline_create(
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    else
        deadline_destroy(*slot);
}

/* A NUL would hide the rest of a path or a parameter, so text with one stays as it was sent. */
static size_t unescape(UNUSED void *context, UNUSED struct MHD_Connection *connection, char *text)
{
    return strstr(text, "%00") ? strlen(text) : MHD_http_unescape(text);
}

/* Only while it starts: after that its complaints are of clients, who could fill the log. */
static _Atomic bool is_serving;

PRINTF(2, 0) static void on_complaint(UNUSED void *context, const char *format, va_list args)
{
    struct buf line = {0};
    if (is_serving)
        return;
    buf_vprintf(&line, format, args);
    log_error("%s", text_trim(buf_text(&line)));
    buf_free(&line);
}

int server_start(int listener, const char *certificate, const char *key, bool shares_address,
                 struct error *err)
{
    struct MHD_OptionItem tls[] = {
        {certificate ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, (void *)certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "SECURE128:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"},
        {MHD_OPTION_END, 0, NULL},
    };
    unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC |
                     MHD_USE_ERROR_LOG | (certificate ? MHD_USE_TLS : 0);
    files_prepare();
    json_object_seed(0);
    /* clang-format off */
    is_serving = MHD_start_daemon(flags, 0, NULL, NULL, on_request, NULL,
        MHD_OPTION_EXTERNAL_LOGGER, on_complaint, NULL,
        MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS,
        MHD_OPTION_PER_IP_CONNECTION_LIMIT, shares_address ? 0U : MOST_FROM_AN_ADDRESS,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)SILENCE_S,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)HEADER_BYTES,
        MHD_OPTION_THREAD_STACK_SIZE, (size_t)STACK_BYTES,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, NULL,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, NULL,
        MHD_OPTION_UNESCAPE_CALLBACK, unescape, NULL,
        MHD_OPTION_ARRAY, tls,
        MHD_OPTION_END) != NULL;
    /* clang-format on */
    if (!is_serving)
        return fail(err, ERR_SYSTEM, "cannot serve%s",
                    certificate ? ": are the certificate and the key PEM, and a pair?" : "");
    return 0;
}
