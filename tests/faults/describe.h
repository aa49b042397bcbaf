/* Messages and records as lines of the trace. In a run that has no trace, trace_*() do nothing. */
#pragma once

#include "network.h"

void trace_report(struct world *world, const struct connection *from, const Report *report);
void trace_order(struct world *world, const char *host, const Order *order);
void trace_reply(struct world *world, const char *command, const Reply *reply);
void trace_batch(struct world *world, const Batch *batch);

/* In the scratch arena. */
const char *key_text(struct world *world, const StepKey *key);
const char *result_text(struct world *world, const StepResult *result);
const char *job_text(struct world *world, const JobRecord *job);
const char *enum_text(struct world *world, const ProtobufCEnumDescriptor *type, int value);
