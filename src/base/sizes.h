/* Amounts of memory and counts of things, in Slurm's spellings. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* CPUs and devices are counted in thousandths, so that a job can hold a share of one. */
enum {
    MILLI = 1000
};

/* 400, 477M, 256MB, 4gb, 1.5G, 4GiB. A bare number is MiB, and the result is rounded up. */
int size_parse_mib(const char *text, uint64_t *mib, struct error *err);
/* In the largest unit that keeps it whole: 4000M, 4G, 1T, 0. */
void size_format_mib(struct buf *out, uint64_t mib);

/* A count with an optional binary suffix or fraction, in thousandths: 2, 4k, 0.25. */
int count_parse_milli(const char *text, uint64_t *milli, struct error *err);
/* 2 or 0.25. */
void count_format_milli(struct buf *out, uint64_t milli);

/* Bits a second, with a decimal suffix: 400G, 2.5G. */
int rate_parse_bits(const char *text, uint64_t *bits, struct error *err);
void rate_format_bits(struct buf *out, uint64_t bits);
