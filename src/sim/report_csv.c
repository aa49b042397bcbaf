/* A row for each job or pod. With several runs, more columns say which one a row is from. */
#include <inttypes.h>

#include "base/text.h"
#include "sim/report.h"

/* A leading apostrophe keeps a spreadsheet from running the text as a formula. */
static void put_cell(struct buf *out, const char *text)
{
    struct buf printable = {0};
    if (*text && strchr("=+-@", *text) && text[1 + strspn(text + 1, "0123456789")])
        buf_putc(&printable, '\'');
    text_put_printable(&printable, text);
    bool quoted = strpbrk(buf_text(&printable), ",\"");
    buf_fill(out, '"', quoted);
    for (const char *at = printable.data; *at; at++)
        buf_fill(out, *at, *at == '"' ? 2 : 1);
    buf_fill(out, '"', quoted);
    buf_free(&printable);
}

void report_starts(const struct study *study, struct buf *out)
{
    buf_puts(out, study->runs > 1 ? "job,start,policy,placement\n" : "job,start\n");
    for (size_t run = 0; run < study->runs; run++) {
        const struct schedule *schedule = &study->results.at[run].schedule;
        for (size_t i = 0; i < study->workload.jobs.count; i++) {
            if (schedule->outcomes[i].start == NO_TIME)
                continue;
            put_cell(out, study->workload.jobs.at[i].label);
            buf_printf(out, ",%" PRId64, schedule->outcomes[i].start);
            if (study->runs > 1)
                buf_printf(out, ",%s,%s", schedule->variant.policy, schedule->variant.placement);
            buf_putc(out, '\n');
        }
    }
}

void report_fill_placements(const struct fill_study *study, struct buf *out)
{
    bool several = study->packings.count > 1;
    buf_puts(out, several ? "name,node,gpus,placement\n" : "name,node,gpus\n");
    vec_each (packing, &study->packings) {
        vec_each (placed, &packing->placed) {
            put_cell(out, placed->pod->name);
            buf_putc(out, ',');
            put_cell(out, placed->node->name);
            buf_printf(out, ",%s%s%s\n", placed->gpus, several ? "," : "",
                       several ? packing->placement : "");
        }
    }
}
