/* The fields of job_desc that stand for what a job asks for, in Slurm's units. A new value is put
 * into the words of `scontrol update`, and so meets the same parser as one that a user typed. */
#pragma once

#include "options/update.h"
#include "wire/request.pb-c.h"

/* Slurm's marks for "not given" and "no limit". Scripts see them, like all numbers, as doubles. */
#define NO_VAL8 254.0
#define NO_VAL16 65534.0
#define NO_VAL 4294967294.0
#define INFINITE 4294967295.0
#define NO_VAL64 0x1p64
#define MEM_PER_CPU 0x1p63
#define NICE_OFFSET 0x1p31
#define JOB_SHARED_USER 2

/* Zeroed is nil. */
struct value {
    const char *text;
    bool is_number;
    double number;
};

static inline struct value value_of_number(double number)
{
    return (struct value){.is_number = true, .number = number};
}

/* A length of time, as a script sees it. */
static inline double minutes_of(seconds time)
{
    seconds minutes = DIV_CEIL(time, MINUTE);
    return time == FOREVER ? INFINITE : (double)minutes;
}

bool value_equal(struct value a, struct value b);

struct field {
    const char *name;
    const struct codec *codec;
    size_t place;       /* where it is kept; or which kind of memory or devices it is */
    const char *key;    /* of scontrol update; or with "--", an option that it has no key for */
    struct value unset; /* what it reads as when it was not given */
};

const struct field *field_find(const char *name);
bool field_is_text(const struct field *field);
/* A file or a directory, which only a batch job has: srun gives those with each step. */
bool field_is_of_process(const struct field *field);

struct value field_read(const struct field *field, const struct spec_update *job);
/* Also says in `made` how scontrol would put it. The value must be of the field's type. */
int field_write(const struct field *field, struct spec_update *job, struct value value,
                Assignment *made, struct error *err);
void field_clear(const struct field *field, struct spec_update *job);
