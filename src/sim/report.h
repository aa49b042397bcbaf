/* The forms in which a study is shown. Each appends to `out`. */
#pragma once

#include "sim/study.h"

void report_text(const struct study *study, struct buf *out);
void report_json(const struct study *study, struct buf *out);
void report_html(const struct study *study, struct buf *out);
void report_starts(const struct study *study, struct buf *out);

void report_fill_text(const struct fill_study *study, struct buf *out);
void report_fill_json(const struct fill_study *study, struct buf *out);
void report_fill_html(const struct fill_study *study, struct buf *out);
void report_fill_placements(const struct fill_study *study, struct buf *out);
