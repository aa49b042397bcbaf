/* etcd's transactions. Keys are named without the cluster's prefix. Only etcd/ includes this. */
#pragma once

#include "etcd/gateway.h"
#include "model/message.h"

struct txn {
    struct etcd *etcd;
    json_t *conditions, *writes, *reads;
};

struct etcd_pair {
    const char *key;
    ProtobufCBinaryData value; /* with a NUL after it */
    int64_t created, lease;
};

struct etcd_range {
    struct etcd_pair *at; /* in the order of their keys */
    size_t count;
};

struct txn_result {
    bool succeeded;
    int64_t revision;
    struct etcd_range *reads; /* one for each txn_read() */
};

struct txn txn_begin(struct etcd *etcd);

/* The key was created at this revision; with 0, it does not exist. */
void txn_if_created(struct txn *txn, const char *key, int64_t revision);
void txn_if_value(struct txn *txn, const char *key, ProtobufCBinaryData value);

/* These happen if every condition holds. A range goes up to `end` and leaves it out; with NULL it
 * is the key alone. `lease` may be 0. */
void txn_put(struct txn *txn, const char *key, ProtobufCBinaryData value, int64_t lease);
void txn_delete(struct txn *txn, const char *key, const char *end);
/* Happens in either case, after the writes. `most` may be 0, for all. */
void txn_read(struct txn *txn, const char *key, const char *end, int most);

/* Ends the transaction, and fails as etcd_call() does. */
int txn_run(struct txn *txn, struct arena *arena, struct txn_result *result, struct error *err);

static inline ProtobufCBinaryData text_as_bytes(const char *text)
{
    return (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
}
