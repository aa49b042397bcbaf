/* The Key=value records of `scontrol show`. */
#pragma once

#include "cli/scontrol/scontrol.h"

/* Set `scontrol` and `json.key`, and zero the rest. */
struct records {
    const struct scontrol *scontrol;
    struct json_listing json;
    struct buf out, scratch;
    bool is_open; /* a record has been begun */
    size_t count;
};

/* Continues the present record, or begins one. */
void record_put(struct records *records, const struct columns *columns, const struct row *row);
void record_break_line(struct records *records);
void record_end(struct records *records);
/* A whole record. Takes over `item`. */
void record_put_json(struct records *records, json_t *item);
/* A whole record: by its keys, or with --json by its members. */
void record_show(struct records *records, const struct columns *keys, const struct columns *members,
                 const struct row *row);

/* "Node n9 not found". Returns 1. */
int record_put_missing(struct records *records, const char *kind, const char *name);

/* Writes what is left. If there were no records and `none` is not NULL, that is the output. */
void records_close(struct records *records, const char *none);

/* The same, but if `words` asked for a record and there was none, says so and returns 1. */
int records_finish(struct records *records, struct words words, const char *kind, const char *none);
