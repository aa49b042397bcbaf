/* `berth key`: the master key, and each host's. */
#include "admin/key.h"

#include <ctype.h>
#include <libgen.h>
#include <stdio.h>
#include <unistd.h>

#include "admin/json.h"
#include "base/file.h"
#include "base/hostlist.h"
#include "base/text.h"

#define MASTER_IDENTITY "master"
#define MASTER_DEFAULT "/etc/berth/master.key"

int master_key_create(const char *path, struct error *err)
{
    if (access(path, F_OK) == 0)
        return fail(err, ERR_STATE,
                    "%s exists already, and a new master key would lock out every "
                    "host: delete it first if that is what you want",
                    path);
    struct key key;
    if (directory_create(dirname(arena_strdup(&memory, path)), 0755, err) < 0 ||
        key_generate(&key, err) < 0)
        return -1;
    return key_file_write(path, MASTER_IDENTITY, &key, err);
}

/* ERR_INVALID if the file is another's key. */
static int key_read_as(const char *path, const char *wanted, struct key *key, struct error *err)
{
    char *identity = key_file_read(path, key, err);
    if (!identity)
        return -1;
    bool is_wanted = text_equal(identity, wanted);
    free(identity);
    return is_wanted ? 0 : fail(err, ERR_INVALID, "%s is not the %s key", path, wanted);
}

int master_key_read(const char *path, struct key *master, struct error *err)
{
    if (key_read_as(path, MASTER_IDENTITY, master, err) == 0)
        return 0;
    if (err->code == ERR_NOT_FOUND)
        error_set(err, ERR_NOT_FOUND, "there is no master key %s: `berth key master` makes one",
                  path);
    return -1;
}

const char *host_key_write(const char *master_path, const struct key *master, const char *host,
                           const char *path, struct error *err)
{
    uint32_t generation;
    if (key_generation_read(master_path, host, &generation, err) < 0)
        return NULL;
    char *made = host_identity(host, generation);
    const char *identity = arena_strdup(&memory, made);
    free(made);

    struct key key = key_derive(master, identity), present;
    if (key_read_as(path, MASTER_IDENTITY, &present, err) == 0) {
        error_set(err, ERR_STATE, "%s holds a master key, and is left alone", path);
        return NULL;
    }
    if (key_read_as(path, identity, &present, err) == 0 && !memcmp(&key, &present, sizeof key))
        return identity;
    return key_file_write(path, identity, &key, err) < 0 ? NULL : identity;
}

/* ---- The command ---- */

struct order {
    const char *master, *out, *dir, *json;
    string_vec hosts;
    json_t *results;
};

static void report(struct order *order, const char *host, const char *file, const char *sentence)
{
    json_t *result = json_object();
    if (host)
        json_object_set_new(result, "host", json_text(host));
    if (file)
        json_object_set_new(result, "file", json_text(file));
    json_array_append_new(order->results, result);
    if (!order->json)
        puts(sentence);
}

static int make_master(struct order *order, struct error *err)
{
    const char *path = order->out ? order->out : order->master;
    if (master_key_create(path, err) < 0)
        return -1;
    report(order, NULL, path,
           arena_printf(&memory, "Wrote the master key to %s. Keep it on the controller alone.",
                        path));
    return 0;
}

static int issue(struct order *order, struct error *err)
{
    struct key master;
    if (order->out && (order->dir || order->hosts.count > 1))
        return fail(err, ERR_INVALID, "--out is for one key; --dir is for any number");
    if (master_key_read(order->master, &master, err) < 0 ||
        (order->dir && directory_create(order->dir, 0700, err) < 0))
        return -1;
    vec_each (host, &order->hosts) {
        const char *path =
            order->out ? order->out
                       : arena_printf(&memory, "%s/%s.key", order->dir ? order->dir : ".", *host);
        if (!host_key_write(order->master, &master, *host, path, err))
            return -1;
        report(order, *host, path,
               arena_printf(&memory, "Wrote the key of %s to %s.", *host, path));
    }
    return 0;
}

static int revoke_hosts(struct order *order, struct error *err)
{
    struct key master;
    if (master_key_read(order->master, &master, err) < 0)
        return -1;
    vec_each (host, &order->hosts) {
        if (key_generation_raise(order->master, *host, err) < 0)
            return -1;
        report(order, *host, NULL,
               arena_printf(&memory,
                            "Revoked the key of %s. Run `scontrol reconfigure` to cut it off now, "
                            "and `berth key host %s` for a new key.",
                            *host, *host));
    }
    return 0;
}

static int hosts_parse(const string_vec *words, string_vec *hosts, struct error *err)
{
    for (size_t i = 1; i < words->count; i++)
        if (hostlist_expand(&memory, words->at[i], HOSTLIST_MOST_NAMES, hosts, err) < 0)
            return -1;
    vec_each (host, hosts)
        for (const char *at = *host; *at; at++)
            if (!isalnum((unsigned char)*at) && *at != '_' && (at == *host || !strchr("-.", *at)))
                return fail(err, ERR_INVALID, "'%s' is not a host's name", *host);
    return 0;
}

static int order_run(struct order *order, const string_vec *words, struct error *err)
{
    static const struct {
        const char *name;
        bool takes_hosts;
        int (*run)(struct order *order, struct error *err);
    } verbs[] = {
        {"master", false, make_master}, {"host", true, issue}, {"revoke", true, revoke_hosts}};

    for (size_t i = 0; words->count && i < ARRAY_LEN(verbs); i++) {
        if (!text_equal(words->at[0], verbs[i].name))
            continue;
        if (hosts_parse(words, &order->hosts, err) < 0)
            return -1;
        if (verbs[i].takes_hosts == (order->hosts.count > 0))
            return verbs[i].run(order, err);
    }
    return fail(err, ERR_INVALID,
                "say `berth key master`, `berth key host HOSTS` or `berth key "
                "revoke HOSTS`: see 'berth key --help'");
}

int key_main(int argc, char **argv, struct error *err)
{
    struct order order = {.master = MASTER_DEFAULT};
    string_vec words = {0};
    const struct command_option options[] = {
        {"master", "FILE", &order.master, "the master key (" MASTER_DEFAULT ")"},
        {"out", "FILE", &order.out, "where to write one key"},
        {"dir", "DIR", &order.dir, "where to write HOST.key for each host (here)"},
        {"json", NULL, &order.json, "list the hosts and files as JSON"},
        {0},
    };
    options_parse(argc, argv,
                  "berth key master         make the master key, for the controller\n"
                  "       berth key host HOSTS     issue a key for each node or login host\n"
                  "       berth key revoke HOSTS   refuse the keys that they were given so far\n\n"
                  "HOSTS is a host list, such as 'gpu[01-16],login1'. A node's key must bear its\n"
                  "NodeName.",
                  options, &words);

    order.results = json_array();
    int result = order_run(&order, &words, err);
    if (result == 0 && order.json)
        json_print(json_pack("{sO}", "keys", order.results));
    json_decref(order.results);
    vec_free(&order.hosts);
    vec_free(&words);
    return result;
}
