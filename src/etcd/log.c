#include "etcd/log.h"

#include <assert.h>
#include <inttypes.h>

#include "base/text.h"
#include "etcd/keys.h"
#include "etcd/txn.h"

enum {
    PART_BYTES = 256 << 10, /* etcd takes 1.5 MiB a request, and serves no other meanwhile */
    ENTRIES_A_READ = 32,
    BYTES_A_READ = 16 << 20,
};

static const char *entry_key(struct arena *arena, uint64_t sequence)
{
    return arena_printf(arena, LOG_KEYS "%020" PRIu64, sequence);
}

static const char *part_key(struct arena *arena, uint64_t sequence, uint32_t number)
{
    return arena_printf(arena, PART_KEYS "%020" PRIu64 "/%010" PRIu32, sequence, number);
}

static int run_and_free(struct txn *txn, struct arena *arena, struct error *err)
{
    int status = txn_run(txn, arena, &(struct txn_result){0}, err);
    arena_free(arena);
    return status;
}

int log_begin(struct etcd *etcd, const LogHead *head, struct error *err)
{
    struct arena arena = {0};
    struct txn txn = txn_begin(etcd);
    txn_if_created(&txn, HEAD_KEY, 0);
    txn_put(&txn, HEAD_KEY, message_pack(&arena, head), 0);
    txn_delete(&txn, LOG_KEYS, LOG_END);
    return run_and_free(&txn, &arena, err);
}

int log_destroy(struct etcd *etcd, const LogHead *head, struct error *err)
{
    struct arena arena = {0};
    struct txn txn = txn_begin(etcd);
    txn_if_created(&txn, LEADER_KEY, 0);
    txn_if_value(&txn, HEAD_KEY, message_pack(&arena, head));
    txn_delete(&txn, HEAD_KEY, NULL);
    txn_delete(&txn, LOG_KEYS, LOG_END);
    txn_delete(&txn, PART_KEYS, PART_END);
    txn_delete(&txn, MEMBER_KEYS, MEMBER_END);
    txn_read(&txn, HEAD_KEY, NULL, 0);
    struct txn_result result;
    int status = txn_run(&txn, &arena, &result, err);
    if (status == 0 && result.reads->count)
        status = fail(err, ERR_BUSY, "another controller has taken the lead");
    arena_free(&arena);
    return status;
}

/* ---- Writing ---- */

struct append {
    struct log_writer *writer;
    ProtobufCBinaryData old_head, new_head;
    struct arena arena;
};

static struct txn fenced(const struct append *append)
{
    struct txn txn = txn_begin(append->writer->etcd);
    txn_if_created(&txn, LEADER_KEY, append->writer->term);
    txn_if_value(&txn, HEAD_KEY, append->old_head);
    return txn;
}

/* A head has its writer's term in it, so no other leader's can be taken for this one's. */
static int judge_refusal(struct append *append, struct error *err)
{
    struct txn txn = txn_begin(append->writer->etcd);
    struct txn_result result;
    txn_read(&txn, LEADER_KEY, NULL, 0);
    txn_read(&txn, HEAD_KEY, NULL, 0);
    if (txn_run(&txn, &append->arena, &result, err) < 0)
        return -1;
    struct etcd_range leader = result.reads[0], head = result.reads[1];
    if (!leader.count || leader.at->created != append->writer->term)
        return fail(err, ERR_STATE, "its term has ended");
    /* An earlier attempt may have got through, and only its reply been lost. */
    bool is_done = head.count && append->new_head.len &&
                   head.at->value.len == append->new_head.len &&
                   !memcmp(head.at->value.data, append->new_head.data, append->new_head.len);
    return is_done ? 0 : fail(err, ERR_STATE, "the log in etcd was changed by another");
}

static int run_fenced(struct append *append, struct txn *txn, struct error *err)
{
    struct txn_result result;
    if (txn_run(txn, &append->arena, &result, err) < 0)
        return -1;
    return result.succeeded ? 0 : judge_refusal(append, err);
}

/* Parts mean nothing until the entry that counts them is written, along with the head. */
static int write_batch(struct append *append, const Batch *batch, struct error *err)
{
    struct arena *arena = &append->arena;
    LogEntry entry = LOG_ENTRY__INIT;
    entry.previous_epoch = append->writer->head.epoch;
    entry.tail = message_pack(arena, batch);
    entry.parts = append->writer->parts_written;
    entry.tail.data += (size_t)entry.parts * PART_BYTES;
    entry.tail.len -= (size_t)entry.parts * PART_BYTES;
    while (entry.tail.len > PART_BYTES) {
        struct txn txn = fenced(append);
        txn_put(&txn, part_key(arena, batch->sequence, entry.parts),
                (ProtobufCBinaryData){PART_BYTES, entry.tail.data}, 0);
        if (run_fenced(append, &txn, err) < 0)
            return -1;
        append->writer->parts_written = ++entry.parts;
        entry.tail.data += PART_BYTES;
        entry.tail.len -= PART_BYTES;
    }
    struct txn txn = fenced(append);
    txn_put(&txn, entry_key(arena, batch->sequence), message_pack(arena, &entry), 0);
    txn_put(&txn, HEAD_KEY, append->new_head, 0);
    return run_fenced(append, &txn, err);
}

int log_append(struct log_writer *writer, const Batch *batch, struct error *err)
{
    struct append append = {.writer = writer};
    append.old_head = message_pack(&append.arena, &writer->head);
    LogHead head = writer->head;
    int status;
    if (batch) {
        assert(batch->sequence == head.sequence + 1);
        head.sequence = batch->sequence;
        head.epoch = batch->epoch;
        head.term = writer->term;
        append.new_head = message_pack(&append.arena, &head);
        status = write_batch(&append, batch, err);
    } else {
        struct txn txn = fenced(&append);
        txn_read(&txn, HEIR_KEY, NULL, 0); /* any key: a read makes etcd ask its quorum */
        status = run_fenced(&append, &txn, err);
    }
    if (status == 0) {
        writer->head = head;
        writer->parts_written = 0;
    }
    arena_free(&append.arena);
    return status;
}

/* ---- Reading ---- */

/* ERR_NOT_FOUND if it was trimmed meanwhile. */
static int read_parts(struct etcd *etcd, uint64_t sequence, uint32_t count, struct buf *whole,
                      struct error *err)
{
    struct arena arena = {0};
    int status = 0;
    for (uint32_t number = 0; status == 0 && number < count; number++) {
        struct txn txn = txn_begin(etcd);
        struct txn_result result;
        txn_read(&txn, part_key(&arena, sequence, number), NULL, 0);
        status = txn_run(&txn, &arena, &result, err);
        if (status == 0 && !result.reads->count)
            status = fail(err, ERR_NOT_FOUND, "batch %" PRIu64 " has left etcd", sequence);
        if (status == 0)
            buf_add(whole, result.reads->at->value.data, result.reads->at->value.len);
        arena_reset(&arena);
    }
    arena_free(&arena);
    return status;
}

static int check_batch(const Batch *batch, uint64_t sequence, struct error *err)
{
    if (!batch || !batch->counters || batch->sequence != sequence)
        return fail(err, ERR_STORAGE, "batch %" PRIu64 " in etcd is damaged", sequence);
    if (batch->base.n_unknown_fields)
        return fail(err, ERR_UNSUPPORTED,
                    "batch %" PRIu64 " was written by a newer version: upgrade this controller",
                    sequence);
    return 0;
}

static const Batch *read_batch(struct etcd *etcd, uint64_t sequence, const LogEntry *entry,
                               struct arena *arena, struct error *err)
{
    struct buf whole = {0};
    const Batch *batch = NULL;
    if (read_parts(etcd, sequence, entry->parts, &whole, err) == 0) {
        buf_add(&whole, entry->tail.data, entry->tail.len);
        batch = MESSAGE_UNPACK(arena, batch, whole.data, whole.length);
        if (check_batch(batch, sequence, err) < 0)
            batch = NULL;
    }
    buf_free(&whole);
    return batch;
}

int log_read(struct etcd *etcd, uint64_t sequence, uint64_t epoch, struct arena *arena,
             batch_vec *batches, struct error *err)
{
    struct txn txn = txn_begin(etcd);
    struct txn_result result;
    /* With a limit alone, etcd would walk its index to the end of the log. */
    txn_read(&txn, entry_key(arena, sequence + 1), entry_key(arena, sequence + 1 + ENTRIES_A_READ),
             0);
    if (txn_run(&txn, arena, &result, err) < 0)
        return -1;
    for (size_t i = 0, bytes = 0; i < result.reads->count && bytes < BYTES_A_READ; i++) {
        const struct etcd_pair *pair = &result.reads->at[i];
        if (!text_equal(pair->key, entry_key(arena, ++sequence)))
            break;
        const LogEntry *entry = MESSAGE_UNPACK(arena, log_entry, pair->value.data, pair->value.len);
        if (!entry)
            return check_batch(NULL, sequence, err);
        if (entry->previous_epoch != epoch)
            return fail(err, ERR_STATE, "the log in etcd does not go on from this database");
        const Batch *batch = read_batch(etcd, sequence, entry, arena, err);
        if (!batch)
            return -1;
        vec_push(batches, batch);
        epoch = batch->epoch;
        bytes += (size_t)entry->parts * PART_BYTES;
    }
    return 0;
}

/* ---- Keeping it small ---- */

int log_find_trimmed(struct etcd *etcd, const LogHead *head, uint64_t *sequence, struct error *err)
{
    struct arena arena = {0};
    struct txn txn = txn_begin(etcd);
    struct txn_result result;
    txn_read(&txn, LOG_KEYS, LOG_END, 1);
    int status = txn_run(&txn, &arena, &result, err);
    uint64_t first;
    if (status == 0 && result.reads->count &&
        text_to_number(result.reads->at->key + strlen(LOG_KEYS), UINT64_MAX, &first))
        *sequence = MIN(first - 1, head->sequence);
    else
        *sequence = head->sequence;
    arena_free(&arena);
    return status;
}

int log_trim(struct etcd *etcd, int64_t term, uint64_t sequence, struct error *err)
{
    struct arena arena = {0};
    struct txn txn = txn_begin(etcd);
    txn_if_created(&txn, LEADER_KEY, term);
    txn_delete(&txn, LOG_KEYS, entry_key(&arena, sequence + 1));
    txn_delete(&txn, PART_KEYS, part_key(&arena, sequence + 1, 0));
    return run_and_free(&txn, &arena, err);
}

int log_compact(struct etcd *etcd, int64_t revision, struct error *err)
{
    struct error cause;
    json_t *answer = etcd_call(etcd, "kv/compaction",
                               json_pack("{so}", "revision", etcd_number(revision)), &cause);
    bool is_done = answer || strstr(cause.message, "has been compacted");
    json_decref(answer);
    if (!is_done)
        *err = cause;
    return is_done ? 0 : -1;
}
