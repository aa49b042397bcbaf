/* Noting changes, and queueing effects behind them. */
#pragma once

#include "core/state.h"

/* The outbox being filled, and its batch. Whatever goes in must be copied to its arena. */
NEVER_NULL struct outbox *outbox_of(struct core *core);
NEVER_NULL Batch *batch_of(struct core *core);

/* However often each changes, it is written once, as it stands when the outbox is collected. */
void job_changed(struct core *core, struct entry *entry);
void step_changed(struct core *core, struct step *step);
void host_changed(struct core *core, struct host *host);

/* For a record that is about to leave memory. A job's gets its spec here. */
void outbox_put_job(struct core *core, const struct entry *entry, JobRecord *record);
void outbox_put_step(struct core *core, struct step *step);

/* Returns the payload's new id. */
uint64_t outbox_put_payload(struct core *core, const Payload *payload);
void outbox_release_payload(struct core *core, uint64_t id);
/* A NULL message deletes the entry. */
void outbox_put_entry(struct core *core, const char *family, const char *name, const void *message);

/* `message` may be NULL. An effect for peer 0, a node with no link, is dropped. */
void outbox_effect(struct core *core, enum effect_kind kind, peer_id peer, const void *message,
                   uint64_t payload);
void outbox_refuse(struct core *core, peer_id client, const struct error *err);
PRINTF(2, 3) void outbox_log(struct core *core, const char *format, ...);
