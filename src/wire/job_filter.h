/* What a JobFilter selects, among live jobs and in the history alike. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "model/message.h"
#include "wire/listing.pb-c.h"

struct job_matcher {
    const JobFilter *filter; /* borrowed */
    struct map nodes;
    struct arena arena;
};

/* A NULL filter selects everything. Free the matcher even if this fails. */
int job_matcher_init(struct job_matcher *matcher, const JobFilter *filter, struct error *err);
void job_matcher_free(struct job_matcher *matcher);

/* Quick tests of the commonest fields, for a caller to whom a record costs something. */
bool job_may_match(const struct job_matcher *matcher, uint32_t uid, const char *name);
bool job_state_matches(const struct job_matcher *matcher, JobState state, bool completing);
/* Every field but `refs`, which callers look up by id. The record must have its `spec`. */
bool job_matches(const struct job_matcher *matcher, const JobRecord *record, struct arena *scratch);
/* Whether the record is that job, or holds any of those tasks. */
bool job_ref_matches(const JobRef *ref, const JobRecord *record);
