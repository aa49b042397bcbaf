#include "etcd/txn.h"

#include <assert.h>
/* OpenSSL has a type of the same name as one of base/error.h's codes. */
#define ERR_STATE OPENSSL_ERR_STATE
#include <openssl/evp.h>
#undef ERR_STATE

#include "base/text.h"

static json_t *encode(ProtobufCBinaryData bytes)
{
    unsigned char *text = xmalloc((bytes.len + 2) / 3 * 4 + 1);
    int length = EVP_EncodeBlock(text, bytes.data, (int)bytes.len);
    json_t *string = json_stringn_nocheck((char *)text, (size_t)length);
    free(text);
    return string;
}

static ProtobufCBinaryData decode(const json_t *string, struct arena *arena)
{
    const char *text = json_string_value(string);
    size_t size = json_string_length(string);
    uint8_t *data = arena_alloc(arena, size / 4 * 3 + 3);
    int length = size ? EVP_DecodeBlock(data, (const unsigned char *)text, (int)size) : 0;
    while (length > 0 && text[--size] == '=')
        length--;
    length = MAX(length, 0);
    data[length] = '\0';
    return (ProtobufCBinaryData){(size_t)length, data};
}

static json_t *encode_key(const struct txn *txn, const char *key)
{
    if (!key)
        return NULL;
    char *whole = xasprintf("%s%s", etcd_prefix(txn->etcd), key);
    json_t *string = encode(text_as_bytes(whole));
    free(whole);
    return string;
}

struct txn txn_begin(struct etcd *etcd)
{
    return (struct txn){etcd, json_array(), json_array(), json_array()};
}

void txn_if_created(struct txn *txn, const char *key, int64_t revision)
{
    json_array_append_new(txn->conditions,
                          json_pack("{so ss so}", "key", encode_key(txn, key), "target", "CREATE",
                                    "create_revision", etcd_number(revision)));
}

void txn_if_value(struct txn *txn, const char *key, ProtobufCBinaryData value)
{
    json_array_append_new(txn->conditions, json_pack("{so ss so}", "key", encode_key(txn, key),
                                                     "target", "VALUE", "value", encode(value)));
}

void txn_put(struct txn *txn, const char *key, ProtobufCBinaryData value, int64_t lease)
{
    json_array_append_new(txn->writes,
                          json_pack("{s{so so so}}", "request_put", "key", encode_key(txn, key),
                                    "value", encode(value), "lease", etcd_number(lease)));
}

void txn_delete(struct txn *txn, const char *key, const char *end)
{
    json_array_append_new(txn->writes,
                          json_pack("{s{so so*}}", "request_delete_range", "key",
                                    encode_key(txn, key), "range_end", encode_key(txn, end)));
}

void txn_read(struct txn *txn, const char *key, const char *end, int most)
{
    json_array_append_new(txn->reads,
                          json_pack("{s{so so* si}}", "request_range", "key", encode_key(txn, key),
                                    "range_end", encode_key(txn, end), "limit", most));
}

static struct etcd_range read_range(const struct txn *txn, const json_t *response,
                                    struct arena *arena)
{
    const json_t *pairs = json_object_get(json_object_get(response, "response_range"), "kvs");
    struct etcd_range range = {.count = json_array_size(pairs)};
    range.at = ARENA_ARRAY(arena, struct etcd_pair, range.count);
    for (size_t i = 0; i < range.count; i++) {
        const json_t *pair = json_array_get(pairs, i);
        ProtobufCBinaryData key = decode(json_object_get(pair, "key"), arena);
        range.at[i] = (struct etcd_pair){
            .key = (char *)key.data + MIN(strlen(etcd_prefix(txn->etcd)), key.len),
            .value = decode(json_object_get(pair, "value"), arena),
            .created = etcd_number_in(pair, "create_revision"),
            .lease = etcd_number_in(pair, "lease"),
        };
    }
    return range;
}

int txn_run(struct txn *txn, struct arena *arena, struct txn_result *result, struct error *err)
{
    size_t writes = json_array_size(txn->writes), reads = json_array_size(txn->reads);
    /* A member would judge conditions alone by itself, and it may be behind. */
    assert(writes || reads);
    json_array_extend(txn->writes, txn->reads);
    json_t *answer = etcd_call(txn->etcd, "kv/txn",
                               json_pack("{so so so}", "compare", txn->conditions, "success",
                                         txn->writes, "failure", txn->reads),
                               err);
    if (!answer)
        return -1;
    const json_t *responses = json_object_get(answer, "responses");
    result->succeeded = json_is_true(json_object_get(answer, "succeeded"));
    result->revision = etcd_number_in(json_object_get(answer, "header"), "revision");
    result->reads = ARENA_ARRAY(arena, struct etcd_range, reads);
    size_t first = result->succeeded ? writes : 0;
    bool is_whole = json_array_size(responses) == first + reads;
    for (size_t i = 0; is_whole && i < reads; i++)
        result->reads[i] = read_range(txn, json_array_get(responses, first + i), arena);
    json_decref(answer);
    return is_whole ? 0 : fail(err, ERR_UNREACHABLE, "etcd's answer is incomplete");
}
