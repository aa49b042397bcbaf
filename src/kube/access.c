#include "kube/access.h"

#include "base/file.h"
#include "base/program.h"
#include "base/text.h"

enum {
    MOST_SECRET_BYTES = 4 << 20,
    FILE_LIFE = MINUTE,
    PLUGIN_PATIENCE = MINUTE,
    EXPIRY_MARGIN = 10,
    RETRY_AFTER = 5,
};

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static int use_service_account(struct access *access, const char *dir, struct error *err)
{
    const char *host = variable("KUBERNETES_SERVICE_HOST");
    const char *port = variable("KUBERNETES_SERVICE_PORT");
    if (!host || !port)
        return fail(err, ERR_INVALID,
                    "a service account needs KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT, "
                    "which Kubernetes sets in a pod");
    access->server = arena_printf(
        &access->arena, strchr(host, ':') ? "https://[%s]:%s" : "https://%s:%s", host, port);
    access->authority.path = arena_printf(&access->arena, "%s/ca.crt", dir);
    access->token.path = arena_printf(&access->arena, "%s/token", dir);
    return 0;
}

int access_find(struct access *access, const struct access_choice *choice, struct error *err)
{
    if (choice->service_account_dir)
        return use_service_account(access, choice->service_account_dir, err);
    string_vec paths = {0};
    if (choice->kubeconfig)
        vec_push(&paths, choice->kubeconfig);
    else if (variable("KUBECONFIG"))
        text_split(&access->arena, variable("KUBECONFIG"), ":", &paths);
    else if (variable("KUBERNETES_SERVICE_HOST") && !choice->context)
        return use_service_account(access, SERVICE_ACCOUNT_DIR, err);
    else if (variable("HOME"))
        vec_push(&paths, arena_printf(&access->arena, "%s/.kube/config", variable("HOME")));
    int result = kubeconfig_read(access, &paths, choice->context, err);
    vec_free(&paths);
    return result;
}

static void secret_set(struct secret *secret, const char *text)
{
    buf_clear(&secret->bytes);
    buf_puts(&secret->bytes, text);
}

static int secret_read(struct secret *secret, struct error *err)
{
    if (!secret->path)
        return 0;
    struct buf fresh = {0};
    int result = file_read(secret->path, MOST_SECRET_BYTES, &fresh, err);
    const char *text = text_trim(buf_text(&fresh));
    if (result == 0 && !*text)
        result = fail(err, ERR_INVALID, "%s is empty", secret->path);
    if (result == 0)
        secret_set(secret, text);
    buf_free(&fresh);
    return result;
}

static int take_credential(struct access *access, const json_t *status, struct error *err)
{
    bool has_certificate =
        doc_has(status, "clientCertificateData") && doc_has(status, "clientKeyData");
    if (!doc_has(status, "token") && !has_certificate)
        return fail(err, ERR_INVALID, "%s printed no ExecCredential with a token or a certificate",
                    access->plugin.at[0]);
    secret_set(&access->token, doc_text(status, "token"));
    if (has_certificate) {
        secret_set(&access->certificate, doc_text(status, "clientCertificateData"));
        secret_set(&access->key, doc_text(status, "clientKeyData"));
    }
    seconds expiry = doc_time(status, "expirationTimestamp");
    access->fresh_until = expiry ? MAX(access->fresh_until, expiry - EXPIRY_MARGIN) : FOREVER;
    return 0;
}

static int run_plugin(struct access *access, struct error *err)
{
    struct program program = {.argv = access->plugin.at,
                              .environment = access->plugin_environment.at,
                              .deadline_ms = program_deadline(PLUGIN_PATIENCE),
                              .capture = CAPTURE_OUTPUT,
                              .most_bytes = MOST_SECRET_BYTES};
    struct buf output = {0};
    int result = program_run(&program, &output, err);
    if (result == 0) {
        json_t *credential = json_loads(buf_text(&output), 0, NULL);
        result = take_credential(access, doc_at(credential, "status"), err);
        json_decref(credential);
    }
    buf_free(&output);
    return result < 0 ? fail_within(err, "the kubeconfig's exec plugin") : 0;
}

int access_refresh(struct access *access, seconds now, struct error *err)
{
    if (now < access->fresh_until)
        return 0;
    access->fresh_until = now + RETRY_AFTER;
    if (secret_read(&access->authority, err) < 0 || secret_read(&access->certificate, err) < 0 ||
        secret_read(&access->key, err) < 0 || secret_read(&access->token, err) < 0)
        return -1;
    if (!access->plugin.count)
        access->fresh_until = now + FILE_LIFE;
    else if (run_plugin(access, err) < 0)
        return -1;
    if (strpbrk(buf_text(&access->token.bytes), "\r\n")) {
        buf_clear(&access->token.bytes);
        return fail(err, ERR_INVALID, "the token has a line break in it");
    }
    return 0;
}

void access_free(struct access *access)
{
    buf_free(&access->authority.bytes);
    buf_free(&access->certificate.bytes);
    buf_free(&access->key.bytes);
    buf_free(&access->token.bytes);
    vec_free(&access->plugin);
    vec_free(&access->plugin_environment);
    arena_free(&access->arena);
}
