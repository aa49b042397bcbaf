#include "unit.h"

#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "kube/access.h"

#define CLUSTER "clusters: [{name: c, cluster: {server: 'https://127.0.0.1:1'}}]\n"
#define CONTEXT "current-context: x\ncontexts: [{name: x, context: {cluster: c, user: u}}]\n"
#define WITH_USER(fields) CLUSTER CONTEXT "users: [{name: u, user: " fields "}]\n"

static struct arena arena;
static char dir[] = "/tmp/berth-kubeconfig-XXXXXX";
static string_vec written;
static struct access found;
static struct error err;

__attribute__((destructor)) static void clean_up(void)
{
    vec_each (path, &written)
        unlink(*path);
    rmdir(dir);
    access_free(&found);
}

static const char *put(const char *name, const char *text)
{
    assert_true(written.count || mkdtemp(dir));
    const char *path = arena_printf(&arena, "%s/%s", dir, name);
    assert_int_equal(file_replace(path, text, strlen(text), 0700, &err), 0);
    vec_push(&written, path);
    return path;
}

static int find(struct access_choice choice)
{
    access_free(&found);
    found = (struct access){0};
    return access_find(&found, &choice, &err) < 0 ? -1 : access_refresh(&found, 1000, &err);
}

static void accept(const char *text)
{
    if (find((struct access_choice){.kubeconfig = put("config", text)}) < 0)
        fail_msg("%s", err.message);
}

static const char *refusal(const char *text)
{
    assert_int_equal(find((struct access_choice){.kubeconfig = put("config", text)}), -1);
    return err.message;
}

static const char *token(void)
{
    return buf_text(&found.token.bytes);
}

TEST(yaml_and_json_are_read_however_they_were_saved)
{
    accept("\xef\xbb\xbf# mine\r\n---\r\npreferences: {}\r\nextensions: null\r\n" WITH_USER(
        "{token: 123, exec: ~}"));
    assert_string_equal(found.server, "https://127.0.0.1:1");
    assert_string_equal(token(), "123");

    accept("{\n\t\"current-context\": \"x\",\n"
           "\t\"contexts\": [{\"name\": \"x\", \"context\": {\"cluster\": \"c\"}}],\n"
           "\t\"clusters\": [{\"name\": \"c\", \"cluster\": {\"server\": \"https:\\/\\/[::1]\",\n"
           "\t\t\"insecure-skip-tls-verify\": true}}]\n}");
    assert_string_equal(found.server, "https://[::1]");
    assert_true(found.trusts_anyone);

    accept("shared: &shared {token: merged}\n" WITH_USER("{<<: *shared}"));
    assert_string_equal(token(), "merged");
}

TEST(secrets_come_inline_or_from_files_beside_the_kubeconfig)
{
    put("key.pem", "-----BEGIN B\n");
    accept(WITH_USER("{client-certificate-data: LS0tLS1CRUdJTiBB, client-key: key.pem}"));
    assert_string_equal(buf_text(&found.certificate.bytes), "-----BEGIN A");
    assert_string_equal(buf_text(&found.key.bytes), "-----BEGIN B");
}

TEST(a_token_file_is_read_again_and_outlives_a_failure)
{
    put("token", "first\n");
    accept(WITH_USER("{tokenFile: token}"));
    put("token", "second\n");
    assert_int_equal(access_refresh(&found, 1001, &err), 0);
    assert_string_equal(token(), "first");
    assert_int_equal(access_refresh(&found, 1000 + MINUTE, &err), 0);
    assert_string_equal(token(), "second");
    put("token", "");
    assert_int_equal(access_refresh(&found, 1000 + HOUR, &err), -1);
    assert_string_equal(token(), "second");
}

TEST(the_first_file_of_the_variable_wins)
{
    const char *first = put("first", "users: [{name: u, user: {token: first}}]\n"
                                     "contexts: [{name: y, context: {cluster: c}}]\n");
    const char *second = put("second", WITH_USER("{token: second}"));
    setenv("KUBECONFIG", arena_printf(&arena, "%s/absent::%s:%s", dir, first, second), true);
    assert_int_equal(find((struct access_choice){0}), 0);
    assert_string_equal(token(), "first");
    assert_int_equal(find((struct access_choice){.context = "y"}), 0);
    assert_string_equal(token(), "");
    assert_int_equal(find((struct access_choice){.context = "z"}), -1);
    assert_contains(err.message, "no context \"z\" (it has y, x)");
}

TEST(an_exec_plugin_gives_the_token_until_it_expires)
{
    put("plugin",
        "#!/bin/sh\ncase $KUBERNETES_EXEC_INFO in *'\"interactive\":false'*) ;; *) exit 1; esac\n"
        "echo '{\"status\": {\"token\": \"'$1$TEAM'\",'\n"
        "echo '\"expirationTimestamp\": \"1970-01-01T01:00:00Z\"}}'\n");
    accept(WITH_USER("{exec: {command: ./plugin, args: [a], env: [{name: TEAM, value: b}]}}"));
    assert_string_equal(token(), "ab");
    assert_in_range(found.fresh_until, HOUR - MINUTE, HOUR);
}

TEST(a_pod_uses_its_service_account)
{
    put("ca.crt", "authority");
    put("token", "projected");
    setenv("KUBERNETES_SERVICE_HOST", "::1", true);
    setenv("KUBERNETES_SERVICE_PORT", "1", true);
    assert_int_equal(find((struct access_choice){.service_account_dir = dir}), 0);
    assert_string_equal(found.server, "https://[::1]:1");
    assert_string_equal(token(), "projected");
}

TEST(a_refusal_names_its_cause)
{
    assert_contains(refusal("a: b\n c: d\n"), "config: line 2: ");
    assert_contains(refusal("a: &a [*a]"), "nested too deeply");
    assert_contains(refusal("just words"), "is not a kubeconfig");
    assert_contains(refusal(""), "has no current-context");
    assert_contains(refusal(CONTEXT), "no cluster \"c\" (it has none)");
    assert_contains(refusal(WITH_USER("{auth-provider: {name: oidc}}")), "\"auth-provider\"");
    assert_contains(refusal(WITH_USER("{as: another}")), "\"as\" is not supported");
    assert_contains(refusal(WITH_USER("{client-key-data: DATA+OMITTED}")), "--raw");
    assert_contains(refusal(WITH_USER("{client-key: key.pem}")), "needs both");
    assert_contains(refusal(WITH_USER("{tokenFile: absent}")), "/absent");
    assert_contains(refusal(WITH_USER("{token: \"a\\nb\"}")), "line break");
    assert_contains(refusal(WITH_USER("{exec: {command: 'false'}}")), "false exited with 1");
    assert_contains(refusal(WITH_USER("{exec: {command: 'true'}}")), "no ExecCredential");
    assert_contains(refusal(WITH_USER("{exec: {command: a, interactiveMode: Always}}")),
                    "terminal");
}
