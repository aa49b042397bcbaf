/* Reading kubeconfig files. */
#include <libgen.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "kube/access.h"
#include "net/openssl.h"

enum {
    MOST_FILE_BYTES = 16 << 20
};

struct file {
    const char *path;
    json_t *document;
};

typedef VEC(struct file) file_vec;

/* A cluster, a user or a context, and the file that its relative paths start from. */
struct entry {
    const json_t *fields;
    const char *path;
};

static int load(const char *path, file_vec *files, struct error *err)
{
    struct buf text = {0};
    if (file_read(path, MOST_FILE_BYTES, &text, err) < 0) {
        buf_free(&text);
        return -1;
    }
    json_t *document = doc_from_yaml(buf_text(&text), text.length, err);
    buf_free(&text);
    if (!document)
        return fail_within(err, "%s", path);
    vec_push(files, (struct file){path, document});
    if (!json_is_object(document) && !json_is_null(document))
        return fail(err, ERR_INVALID, "%s is not a kubeconfig: it has no keys", path);
    return 0;
}

static int find_entry(const file_vec *files, const char *kind, const char *name,
                      struct entry *entry, struct error *err)
{
    char *plural = xasprintf("%ss", kind);
    struct buf known = {0};
    *entry = (struct entry){0};
    vec_each (file, files) {
        doc_each (item, doc_at(file->document, plural)) {
            if (!entry->path && doc_text_is(item, "name", name))
                *entry = (struct entry){doc_at(item, kind), file->path};
            buf_separate(&known, ", ");
            buf_puts(&known, doc_text(item, "name"));
        }
    }
    if (!entry->path)
        error_set(err, ERR_INVALID, "the kubeconfig has no %s \"%s\" (it has %s)", kind, name,
                  known.length ? buf_text(&known) : "none");
    buf_free(&known);
    free(plural);
    return entry->path ? 0 : -1;
}

/* A copy, or NULL if it is not given. */
static const char *setting(struct access *access, const json_t *fields, const char *key)
{
    const char *text = doc_text(fields, key);
    return *text ? arena_strdup(&access->arena, text) : NULL;
}

static const char *resolve(struct access *access, const struct entry *entry, const char *path)
{
    if (!path || *path == '/')
        return path;
    return arena_printf(&access->arena, "%s/%s", dirname(arena_strdup(&access->arena, entry->path)),
                        path);
}

static bool decode_base64(const char *text, struct buf *out)
{
    size_t length = strlen(text);
    unsigned char *bytes = (unsigned char *)buf_reserve(out, length);
    EVP_ENCODE_CTX *decoder = EVP_ENCODE_CTX_new();
    int head = 0, tail = 0;
    EVP_DecodeInit(decoder);
    bool is_valid =
        EVP_DecodeUpdate(decoder, bytes, &head, (const unsigned char *)text, (int)length) >= 0 &&
        EVP_DecodeFinal(decoder, bytes + head, &tail) == 1;
    EVP_ENCODE_CTX_free(decoder);
    out->length += (size_t)(head + tail);
    return is_valid;
}

/* From KEY-data, or else from the file that KEY names. */
static int read_pem(struct access *access, const struct entry *entry, const char *key,
                    struct secret *secret, struct error *err)
{
    const char *data = doc_text(entry->fields, arena_printf(&access->arena, "%s-data", key));
    if (!*data) {
        secret->path = resolve(access, entry, setting(access, entry->fields, key));
        return 0;
    }
    if (decode_base64(data, &secret->bytes) && strstr(buf_text(&secret->bytes), "-----BEGIN "))
        return 0;
    return fail(err, ERR_INVALID,
                "%s: %s-data is not PEM in base64 (`kubectl config view` needs --raw to show it)",
                entry->path, key);
}

static bool is_true(const json_t *fields, const char *key)
{
    const char *text = doc_text(fields, key);
    return text_equal_nocase(text, "true") || text_equal_nocase(text, "yes") ||
           text_equal_nocase(text, "on");
}

static int read_cluster(struct access *access, const struct entry *cluster, struct error *err)
{
    const char *server = doc_text(cluster->fields, "server");
    if (!*server)
        return fail(err, ERR_INVALID, "%s: the cluster has no server", cluster->path);
    access->server =
        arena_printf(&access->arena, "%s%s", strstr(server, "://") ? "" : "https://", server);
    access->server_name = setting(access, cluster->fields, "tls-server-name");
    access->proxy = setting(access, cluster->fields, "proxy-url");
    access->trusts_anyone = is_true(cluster->fields, "insecure-skip-tls-verify");
    if (read_pem(access, cluster, "certificate-authority", &access->authority, err) < 0)
        return -1;
    if (access->trusts_anyone && (access->authority.path || access->authority.bytes.length))
        return fail(err, ERR_INVALID,
                    "%s: the cluster has both a certificate authority and "
                    "insecure-skip-tls-verify: remove one",
                    cluster->path);
    return 0;
}

static void set_variable(struct access *access, const char *name, const char *value)
{
    const char *prefix = arena_printf(&access->arena, "%s=", name);
    string_vec *environment = &access->plugin_environment;
    for (size_t i = environment->count; i-- > 0;)
        if (text_starts_with(environment->at[i], prefix))
            vec_remove(environment, i);
    vec_push(environment, arena_printf(&access->arena, "%s%s", prefix, value));
}

static void describe_call(struct access *access, const json_t *exec, const struct entry *cluster)
{
    json_t *spec = json_pack("{sb}", "interactive", false);
    if (is_true(exec, "provideClusterInfo"))
        json_object_set_new(spec, "cluster",
                            json_pack("{ss ss* ss* sb sO*}", "server", access->server,
                                      "tls-server-name", access->server_name, "proxy-url",
                                      access->proxy, "insecure-skip-tls-verify",
                                      access->trusts_anyone, "certificate-authority-data",
                                      doc_at(cluster->fields, "certificate-authority-data")));
    json_t *call = json_pack("{ss ss so}", "apiVersion", doc_text(exec, "apiVersion"), "kind",
                             "ExecCredential", "spec", spec);
    char *text = json_dumps(call, JSON_COMPACT);
    set_variable(access, "KUBERNETES_EXEC_INFO", text);
    free(text);
    json_decref(call);
}

static int read_plugin(struct access *access, const struct entry *user, const struct entry *cluster,
                       struct error *err)
{
    const json_t *exec = doc_at(user->fields, "exec");
    const char *command = setting(access, exec, "command");
    if (!command)
        return fail(err, ERR_INVALID, "%s: the user's exec has no command", user->path);
    if (doc_text_is(exec, "interactiveMode", "Always"))
        return fail(err, ERR_UNSUPPORTED,
                    "%s: %s needs a terminal (interactiveMode: Always), and a daemon has none",
                    user->path, command);
    vec_push(&access->plugin, strchr(command, '/') ? resolve(access, user, command) : command);
    doc_each (word, doc_at(exec, "args"))
        vec_push(&access->plugin, arena_strdup(&access->arena, doc_string(word)));
    vec_push(&access->plugin, NULL);

    for (char **inherited = environ; *inherited; inherited++)
        vec_push(&access->plugin_environment, *inherited);
    doc_each (item, doc_at(exec, "env"))
        set_variable(access, doc_text(item, "name"), doc_text(item, "value"));
    describe_call(access, exec, cluster);
    vec_push(&access->plugin_environment, NULL);
    return 0;
}

static int read_user(struct access *access, const struct entry *user, const struct entry *cluster,
                     struct error *err)
{
    static const char *const refused[] = {"auth-provider", "username",  "password",     "as",
                                          "as-uid",        "as-groups", "as-user-extra"};
    for (size_t i = 0; i < ARRAY_LEN(refused); i++)
        if (doc_has(user->fields, refused[i]))
            return fail(err, ERR_UNSUPPORTED,
                        "%s: a user's \"%s\" is not supported: give a token, a tokenFile, a client "
                        "certificate or an exec plugin",
                        user->path, refused[i]);
    if (read_pem(access, user, "client-certificate", &access->certificate, err) < 0 ||
        read_pem(access, user, "client-key", &access->key, err) < 0)
        return -1;
    if ((access->certificate.path || access->certificate.bytes.length) !=
        (access->key.path || access->key.bytes.length))
        return fail(err, ERR_INVALID, "%s: the user needs both client-certificate and client-key",
                    user->path);
    buf_puts(&access->token.bytes,
             text_trim(arena_strdup(&access->arena, doc_text(user->fields, "token"))));
    access->token.path = resolve(access, user, setting(access, user->fields, "tokenFile"));
    bool has_token = access->token.path || access->token.bytes.length;
    return !has_token && doc_at(user->fields, "exec") ? read_plugin(access, user, cluster, err) : 0;
}

static int read_context(struct access *access, const file_vec *files, const char *name,
                        struct error *err)
{
    vec_each (file, files)
        name = name ? name : setting(access, file->document, "current-context");
    if (!name)
        return fail(err, ERR_INVALID, "%s has no current-context: give --context",
                    files->at[0].path);
    struct entry context, cluster, user;
    if (find_entry(files, "context", name, &context, err) < 0 ||
        find_entry(files, "cluster", doc_text(context.fields, "cluster"), &cluster, err) < 0 ||
        read_cluster(access, &cluster, err) < 0)
        return -1;
    if (!doc_has(context.fields, "user"))
        return 0;
    if (find_entry(files, "user", doc_text(context.fields, "user"), &user, err) < 0)
        return -1;
    return read_user(access, &user, &cluster, err);
}

int kubeconfig_read(struct access *access, const string_vec *paths, const char *context,
                    struct error *err)
{
    file_vec files = {0};
    int result = 0;
    vec_each (path, paths)
        if (result == 0 && load(*path, &files, err) < 0 && err->code != ERR_NOT_FOUND)
            result = -1;
    if (result == 0 && !files.count)
        result = fail(err, ERR_NOT_FOUND, "there is no kubeconfig%s%s: give --kubeconfig",
                      paths->count ? " at " : "", paths->count ? paths->at[0] : "");
    if (result == 0)
        result = read_context(access, &files, context, err);
    vec_each (file, &files)
        json_decref(file->document);
    vec_free(&files);
    return result;
}
