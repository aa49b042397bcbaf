/* An update as slurm_job_modify sees it: the fields that it gives, and no others. */
#pragma once

#include "filter/fields.h"
#include "wire/filter.pb-c.h"

struct amendment {
    const FilterJob *job;
    FilteredUpdate *update; /* its assignments are the amendment */
    struct arena *arena;
    seconds now;
};

/* A copy of the job as it is. */
struct spec_update amendment_before(const struct amendment *amendment);

struct value amendment_read(const struct amendment *amendment, const struct field *field);
int amendment_write(struct amendment *amendment, const struct field *field, struct value value,
                    struct error *err);
/* Leaves the job's field as it is. */
void amendment_clear(struct amendment *amendment, const struct field *field);
