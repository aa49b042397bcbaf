/* Jobs and steps as users name them: 7, 7_3, 7_[1-4], 7+1, 7.0, 7_3.batch. */
#pragma once

#include "base/error.h"
#include "model/message.h"
#include "wire/listing.pb-c.h"

/* Appends each name of a list to `filter->refs`. Commas and blanks separate, outside brackets. */
int job_refs_parse(JobFilter *filter, const char *text, struct arena *arena, struct error *err);
void job_ref_format(const JobRef *ref, struct buf *out);
