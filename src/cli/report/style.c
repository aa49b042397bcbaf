#include "cli/report/style.h"

#include <stdio.h>

void report_put_period(struct buf *out, const struct inquiry *inquiry)
{
    buf_printf(out, "%s from ", inquiry->display.cluster);
    moment_format(out, inquiry->since);
    buf_puts(out, " to ");
    moment_format(out, inquiry->until);
}

const char *report_duration_text(seconds duration, struct arena *arena)
{
    struct buf text = {0};
    duration_format(&text, duration);
    return arena_take(arena, &text);
}

void report_print_json(const struct inquiry *inquiry, json_t *members)
{
    json_t *top = JSON_MEMBERS({"cluster", json_text(inquiry->display.cluster)},
                               {"since", json_integer(inquiry->since)},
                               {"until", json_integer(inquiry->until)});
    json_object_update_new(top, members);
    char *text = json_ascii(top, JSON_INDENT(2) | JSON_REAL_PRECISION(12));
    puts(text);
    free(text);
    json_decref(top);
}
