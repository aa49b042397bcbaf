/* The log of batches in etcd, which the leader writes and every controller applies. */
#pragma once

#include "etcd/gateway.h"
#include "etcd/log.pb-c.h"
#include "model/change.pb-c.h"

/* Makes an empty log that goes on from `head`, unless there is a log. */
int log_begin(struct etcd *etcd, const LogHead *head, struct error *err);
/* Deletes all the cluster's keys. ERR_BUSY unless nobody leads, and the log ends at `head`. */
int log_destroy(struct etcd *etcd, const LogHead *head, struct error *err);

struct log_writer {
    struct etcd *etcd;
    int64_t term;
    LogHead head;
    uint32_t parts_written; /* of the batch in hand, by earlier calls */
};

/* Adds the next batch, of any size, if the term lasts and nobody else has written; else that is
 * ERR_STATE. With NULL it only makes sure of those two. After ERR_UNREACHABLE the batch may or may
 * not be in the log: the same call again finds out, and never adds it twice. */
int log_append(struct log_writer *writer, const Batch *batch, struct error *err);

typedef VEC(const Batch *) batch_vec;

/* Appends some of the batches after this one, which was of that epoch; none if the log has been
 * trimmed of the next. ERR_STATE if the log has some other past. */
int log_read(struct etcd *etcd, uint64_t sequence, uint64_t epoch, struct arena *arena,
             batch_vec *batches, struct error *err);

/* Finds the last batch that the log, which ends at `head`, no longer holds. */
int log_find_trimmed(struct etcd *etcd, const LogHead *head, uint64_t *sequence, struct error *err);
/* Deletes the batches up to and including this one. */
int log_trim(struct etcd *etcd, int64_t term, uint64_t sequence, struct error *err);
/* Has etcd forget what was deleted or overwritten before this revision, of every key it holds. */
int log_compact(struct etcd *etcd, int64_t revision, struct error *err);
