/* What the output of every report has. */
#pragma once

#include "cli/report/report.h"
#include "view/json.h"

/* "lab from 2026-01-01T00:00:00 to 2026-01-31T00:00:00" */
void report_put_period(struct buf *out, const struct inquiry *inquiry);
NEVER_NULL const char *report_duration_text(seconds duration, struct arena *arena);

/* The cluster and the period, and then these members, which it takes over. */
void report_print_json(const struct inquiry *inquiry, json_t *members);
