/* SlurmctldHost and StateStore: which controllers there are, and where they keep the state. */
#include <arpa/inet.h>

#include "base/text.h"
#include "config/settings.h"

enum {
    ETCD_PORT = 2379,
    DEFAULT_TIMEOUT = 4,
    LEAST_TIMEOUT = 2, /* etcd grants no shorter lease */
    LONG_TIMEOUT = 30, /* by default, commands wait no longer */
    MOST_TIMEOUT = HOUR,
};

#define SCHEME "etcd://"
#define NEEDS_ETCD "standbys need StateStore=" SCHEME "HOST,..."

/* NAME or NAME(ADDRESS). */
static int add_host(struct reader *reader, const char *text, struct standby_settings *standby,
                    struct error *err)
{
    struct arena *arena = &reader->cluster->arena;
    size_t length = strcspn(text, "(");
    struct controller_host host = {arena_strndup(arena, text, length), ""};
    if (text[length]) {
        const char *address = text + length + 1, *end = strchr(address, ')');
        if (!end || end[1])
            return fail(err, ERR_INVALID, "'%s' is neither NAME nor NAME(ADDRESS)", text);
        host.address = arena_strndup(arena, address, (size_t)(end - address));
    }
    if (value_check_name(host.name, err) < 0)
        return -1;
    vec_each (known, &standby->hosts)
        if (text_equal(known->name, host.name))
            return standby->store ? fail(err, ERR_INVALID, "%s is named twice", host.name) : 0;
    vec_push(&standby->hosts, host);
    return 0;
}

static int add_hosts(struct reader *reader, const struct pair *pair,
                     struct standby_settings *standby, struct error *err)
{
    string_vec words = {0};
    int result = 0;
    text_split(&reader->arena, pair->value, ",", &words);
    for (size_t i = 0; result == 0 && i < words.count; i++) {
        if (standby->hosts.count && !standby->store)
            reader_warn(reader, pair->place, "%s=%s has no effect: " NEEDS_ETCD, pair->key,
                        words.at[i]);
        else
            result = add_host(reader, words.at[i], standby, err);
    }
    vec_free(&words);
    return result;
}

static bool is_loopback(const char *host)
{
    struct in_addr address;
    if (inet_pton(AF_INET, host, &address) == 1)
        return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return text_equal(host, "localhost") || text_equal(host, "[::1]");
}

/* HOST or HOST:PORT, with an IPv6 address in brackets. */
static int add_endpoint(struct reader *reader, const char *text, struct etcd_settings *etcd,
                        struct error *err)
{
    size_t length = *text == '[' ? 1 + strspn(text + 1, "0123456789abcdefABCDEF:.") : 0;
    bool is_bracketed = length && text[length] == ']';
    length = is_bracketed ? length + 1 : strcspn(text, ":");
    const char *host = arena_strndup(&reader->arena, text, length), *rest = text + length;
    uint64_t port = ETCD_PORT;
    if ((!is_bracketed && value_check_name(host, &(struct error){0}) < 0) ||
        (*rest && (*rest != ':' || !text_to_number(rest + 1, UINT16_MAX, &port) || !port)))
        return fail(err, ERR_INVALID, "'%s' is not HOST or HOST:PORT", text);
    if (!etcd->ca_file && !is_loopback(host))
        return fail(err, ERR_INVALID,
                    "users' scripts and environments would travel to %s in the clear: "
                    "set StateStoreCA, for TLS",
                    host);
    vec_push(&etcd->endpoints, arena_printf(&reader->cluster->arena, "%s:%ju", host, port));
    return 0;
}

int conf_state_store(struct reader *reader, const char *value, void *field, struct error *err)
{
    struct settings *settings = &((struct site *)field)->settings;
    struct etcd_settings *etcd = &settings->standby.etcd;
    struct arena *arena = &reader->cluster->arena;
    if (text_equal_nocase(value, "embedded"))
        return 0;
    settings->standby.store = arena_strdup(arena, value);
    if (!text_starts_with(value, SCHEME))
        return fail(err, ERR_INVALID, "'%s' is neither embedded nor " SCHEME "HOST[:PORT],...",
                    value);
    if (!etcd->certificate_file != !etcd->key_file || (etcd->key_file && !etcd->ca_file))
        return fail(err, ERR_INVALID,
                    "a client certificate needs StateStoreCertificate, StateStoreKey and "
                    "StateStoreCA");

    const char *list = value + strlen(SCHEME), *path = list + strcspn(list, "/");
    size_t length = strlen(path);
    while (length && path[length - 1] == '/')
        length--;
    /* So clusters that share a StateStore line share no key. */
    etcd->prefix =
        arena_printf(arena, "%s/%s/", length ? arena_strndup(arena, path, length) : "/berth",
                     settings->cluster_name);

    string_vec words = {0};
    text_split(&reader->arena, arena_strndup(&reader->arena, list, (size_t)(path - list)), ",",
               &words);
    int result = words.count ? 0 : fail(err, ERR_INVALID, "'%s' names no host", value);
    for (size_t i = 0; result == 0 && i < words.count; i++)
        result = add_endpoint(reader, words.at[i], etcd, err);
    vec_free(&words);
    return result;
}

int conf_controller_timeout(struct reader *reader, const char *value, void *field,
                            struct error *err)
{
    struct standby_settings *standby = &((struct site *)field)->settings.standby;
    uint64_t timeout;
    if (!standby->store) {
        reader_warn(reader, reader->place, "SlurmctldTimeout has no effect: " NEEDS_ETCD);
        return 0;
    }
    if (value_number(value, LEAST_TIMEOUT, MOST_TIMEOUT, &timeout, err) < 0)
        return -1;
    standby->timeout = (seconds)timeout;
    if (timeout > LONG_TIMEOUT)
        reader_warn(reader, reader->place,
                    "SlurmctldTimeout=%s: commands will fail for that long before a standby takes "
                    "over. Without this line it takes %d seconds",
                    value, DEFAULT_TIMEOUT);
    return 0;
}

static const struct pair *find_last(const struct pair *pairs, size_t count, const char *key)
{
    while (count--)
        if (text_equal_nocase(pairs[count].key, key) && *pairs[count].value)
            return &pairs[count];
    return NULL;
}

bool names_controller(const struct pair *pair)
{
    return text_equal_nocase(pair->key, "SlurmctldHost");
}

static void read_hosts(struct reader *reader, const struct pair *pair, const struct pair *address,
                       struct standby_settings *standby)
{
    struct error err;
    size_t before = standby->hosts.count;
    if (pair && add_hosts(reader, pair, standby, &err) < 0)
        reader_error(reader, pair->place, "%s: %s", pair->key, err.message);
    if (address && standby->hosts.count > before)
        standby->hosts.at[before].address = arena_strdup(&reader->cluster->arena, address->value);
}

void standbys_read(struct reader *reader, struct settings *settings, const struct pair *pairs,
                   size_t count)
{
    struct standby_settings *standby = &settings->standby;
    for (size_t i = 0; i < count; i++)
        if (names_controller(&pairs[i]))
            read_hosts(reader, &pairs[i], NULL, standby);
    if (!standby->hosts.count)
        read_hosts(reader, find_last(pairs, count, "ControlMachine"),
                   find_last(pairs, count, "ControlAddr"), standby);
    if (standby->hosts.count)
        read_hosts(reader, find_last(pairs, count, "BackupController"),
                   find_last(pairs, count, "BackupAddr"), standby);

    if (standby->hosts.count) {
        settings->controller_host = standby->hosts.at[0].name;
        if (*standby->hosts.at[0].address && !find_last(pairs, count, "SlurmctldAddr"))
            settings->controller_address = standby->hosts.at[0].address;
    }
    if (!standby->timeout)
        standby->timeout = DEFAULT_TIMEOUT;
    if (standby->store && standby->hosts.count < 2)
        reader_error(reader, find_last(pairs, count, "StateStore")->place,
                     "StateStore: etcd needs two or more SlurmctldHost lines, since its log is "
                     "trimmed only of what two controllers hold");
}
