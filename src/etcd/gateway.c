#include "etcd/gateway.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/text.h"

#define LIBCURL "libcurl.so.4"

enum {
    /* A member that hangs must cost much less than a lease; a slow one must get its turn. */
    LEAST_PATIENCE_MS = 1000,
    MOST_PATIENCE_MS = 4000,
    HTTP_OK = 200,
};

/* gRPC's codes for a request that no member would serve. */
enum {
    INVALID_ARGUMENT = 3,
    NOT_FOUND = 5,
    PERMISSION_DENIED = 7,
    RESOURCE_EXHAUSTED = 8,
    OUT_OF_RANGE = 11,
    UNAUTHENTICATED = 16,
};

#define CURL_FUNCTIONS(each)                                                                       \
    each(global_init) each(easy_init) each(easy_setopt) each(easy_perform) each(easy_getinfo)      \
        each(easy_strerror) each(easy_cleanup) each(slist_append) each(slist_free_all)
#define DECLARE(name) __typeof__(curl_##name) *(name);
#define FIND(name) complete &= (curl.name = dlsym(library, "curl_" #name)) != NULL;

static struct {
    bool is_loaded;
    CURL_FUNCTIONS(DECLARE)
} curl;

struct etcd {
    CURL *handle;
    struct curl_slist *headers;
    const char *scheme, *prefix;
    string_vec endpoints;
    size_t current;
    long patience_ms;
    struct buf response;
    char detail[CURL_ERROR_SIZE];
    struct arena arena;
};

static int load_curl(struct error *err)
{
    if (curl.is_loaded)
        return 0;
    void *library = dlopen(LIBCURL, RTLD_NOW);
    if (!library)
        return fail(err, ERR_SYSTEM, "StateStore=etcd:// needs libcurl: %s", dlerror());
    bool complete = true;
    CURL_FUNCTIONS(FIND)
    if (!complete || curl.global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return fail(err, ERR_SYSTEM, LIBCURL " cannot be used");
    curl.is_loaded = true;
    return 0;
}

static size_t collect(char *data, UNUSED size_t one, size_t length, void *response)
{
    buf_add(response, data, length);
    return length;
}

static int check_readable(const char *key, const char *path, struct error *err)
{
    return path && access(path, R_OK) < 0 ? fail_errno(err, "%s: cannot read %s", key, path) : 0;
}

static void configure(struct etcd *etcd, const struct etcd_settings *settings)
{
    /* With the last, a member that is cut off says so at once. */
    static const char *const headers[] = {"Content-Type: application/json",
                                          "Expect:", "Grpc-Metadata-Hasleader: true"};
    for (size_t i = 0; i < ARRAY_LEN(headers); i++)
        etcd->headers = curl.slist_append(etcd->headers, headers[i]);
    CURL *handle = etcd->handle;
    curl.easy_setopt(handle, CURLOPT_HTTPHEADER, etcd->headers);
    curl.easy_setopt(handle, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl.easy_setopt(handle, CURLOPT_PROXY, "");
    curl.easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl.easy_setopt(handle, CURLOPT_WRITEFUNCTION, collect);
    curl.easy_setopt(handle, CURLOPT_WRITEDATA, &etcd->response);
    curl.easy_setopt(handle, CURLOPT_ERRORBUFFER, etcd->detail);
    if (!settings->ca_file)
        return;
    curl.easy_setopt(handle, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    curl.easy_setopt(handle, CURLOPT_CAINFO, settings->ca_file);
    curl.easy_setopt(handle, CURLOPT_CAPATH, NULL); /* and no other authority */
    curl.easy_setopt(handle, CURLOPT_SSLCERT, settings->certificate_file);
    curl.easy_setopt(handle, CURLOPT_SSLKEY, settings->key_file);
}

struct etcd *etcd_open(const struct etcd_settings *settings, struct error *err)
{
    if (check_readable("StateStoreCA", settings->ca_file, err) < 0 ||
        check_readable("StateStoreCertificate", settings->certificate_file, err) < 0 ||
        check_readable("StateStoreKey", settings->key_file, err) < 0 || load_curl(err) < 0)
        return NULL;
    CURL *handle = curl.easy_init();
    if (!handle) {
        error_set(err, ERR_SYSTEM, LIBCURL " cannot be used");
        return NULL;
    }
    struct etcd *etcd = NEW(struct etcd);
    etcd->handle = handle;
    etcd->scheme = settings->ca_file ? "https" : "http";
    etcd->prefix = arena_strdup(&etcd->arena, settings->prefix);
    etcd->patience_ms = LEAST_PATIENCE_MS;
    vec_each (endpoint, &settings->endpoints)
        vec_push(&etcd->endpoints, arena_strdup(&etcd->arena, *endpoint));
    configure(etcd, settings);
    return etcd;
}

void etcd_close(struct etcd *etcd)
{
    if (!etcd)
        return;
    curl.easy_cleanup(etcd->handle);
    curl.slist_free_all(etcd->headers);
    vec_free(&etcd->endpoints);
    buf_free(&etcd->response);
    arena_free(&etcd->arena);
    free(etcd);
}

const char *etcd_prefix(const struct etcd *etcd)
{
    return etcd->prefix;
}

/* A stream has its error one level down, and its code under another name. */
static void explain(const json_t *answer, long status, struct error *err)
{
    const json_t *inner = json_object_get(answer, "error");
    bool is_stream = json_is_object(inner);
    const json_t *fault = is_stream ? inner : answer;
    const char *message = json_string_value(json_object_get(fault, "message"));
    json_int_t code = json_integer_value(json_object_get(fault, is_stream ? "grpc_code" : "code"));
    if (!message)
        error_set(err, ERR_UNREACHABLE, "HTTP status %ld, and no answer of etcd's", status);
    else if (code == INVALID_ARGUMENT || code == NOT_FOUND || code == PERMISSION_DENIED ||
             code == RESOURCE_EXHAUSTED || code == OUT_OF_RANGE || code == UNAUTHENTICATED)
        error_set(err, ERR_STORAGE, "etcd refuses: %s", message);
    else
        error_set(err, ERR_UNREACHABLE, "%s", message);
}

static json_t *post(struct etcd *etcd, const char *method, const char *body, struct error *err)
{
    char *url = xasprintf("%s://%s/v3/%s", etcd->scheme, etcd->endpoints.at[etcd->current], method);
    curl.easy_setopt(etcd->handle, CURLOPT_URL, url);
    curl.easy_setopt(etcd->handle, CURLOPT_POSTFIELDS, body);
    curl.easy_setopt(etcd->handle, CURLOPT_TIMEOUT_MS, etcd->patience_ms);
    free(url);
    CURLcode code = curl.easy_perform(etcd->handle);
    json_t *answer = json_loadb(buf_text(&etcd->response), etcd->response.length, 0, NULL);
    buf_free(&etcd->response);

    long status = 0;
    curl.easy_getinfo(etcd->handle, CURLINFO_RESPONSE_CODE, &status);
    if (code == CURLE_OK && status == HTTP_OK && answer && !json_object_get(answer, "error"))
        return answer;
    /* The details of these two have times in them, and would make each failure look new. */
    bool is_plain = code == CURLE_OPERATION_TIMEDOUT || code == CURLE_COULDNT_CONNECT;
    if (code != CURLE_OK)
        error_set(err, ERR_UNREACHABLE, "%s",
                  *etcd->detail && !is_plain ? etcd->detail : curl.easy_strerror(code));
    else
        explain(answer, status, err);
    json_decref(answer);
    return NULL;
}

json_t *etcd_call(struct etcd *etcd, const char *method, json_t *request, struct error *err)
{
    char *body = json_dumps(request, JSON_COMPACT);
    json_decref(request);
    struct buf causes = {0};
    json_t *answer = NULL;
    size_t tried = 0;
    for (; tried < etcd->endpoints.count; tried++) {
        struct error cause;
        if ((answer = post(etcd, method, body, &cause)))
            break;
        if (cause.code != ERR_UNREACHABLE) {
            *err = cause;
            break;
        }
        buf_separate(&causes, "; ");
        buf_printf(&causes, "%s: %s", etcd->endpoints.at[etcd->current], cause.message);
        etcd->current = (etcd->current + 1) % etcd->endpoints.count;
    }
    if (tried == etcd->endpoints.count) {
        etcd->patience_ms = MIN(2 * etcd->patience_ms, (long)MOST_PATIENCE_MS);
        error_set(err, ERR_UNREACHABLE, "etcd has no quorum, or cannot be reached (%s)",
                  buf_text(&causes));
    } else {
        etcd->patience_ms = LEAST_PATIENCE_MS;
    }
    buf_free(&causes);
    free(body);
    return answer;
}

json_t *etcd_number(int64_t number)
{
    return json_sprintf("%" PRId64, number);
}

int64_t etcd_number_in(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));
    uint64_t number;
    return text && text_to_number(text, INT64_MAX, &number) ? (int64_t)number : 0;
}
