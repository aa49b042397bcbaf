#include "cli/scontrol/record.h"

#include <stdio.h>

#include "base/text.h"
#include "cli/view/output.h"

void record_break_line(struct records *records)
{
    buf_puts(&records->out, records->scontrol->oneliner ? " " : "\n   ");
}

static void put_pair(struct records *records, const struct column *column, const struct row *row)
{
    struct buf *out = &records->out;
    size_t start = out->length;
    if (records->is_open && column->traits & NEW_LINE)
        record_break_line(records);
    else if (records->is_open)
        buf_putc(out, ' ');
    buf_puts(out, column->name);
    buf_putc(out, '=');
    if (!column_put(out, column, row, &records->scratch) && column->traits & IF_SET)
        out->length = start;
    else if (column->traits & PADDED)
        buf_putc(out, ' ');
    records->is_open = true;
}

void record_put(struct records *records, const struct columns *columns, const struct row *row)
{
    for (size_t i = 0; i < columns->count; i++)
        if (records->scontrol->details || !(columns->at[i].traits & IF_DETAILS))
            put_pair(records, &columns->at[i], row);
}

void record_end(struct records *records)
{
    buf_puts(&records->out, records->scontrol->oneliner ? "\n" : "\n\n");
    output_when_full(&records->out);
    records->is_open = false;
    records->count++;
}

void record_put_json(struct records *records, json_t *item)
{
    json_listing_add(&records->json, item);
    records->count++;
}

void record_show(struct records *records, const struct columns *keys, const struct columns *members,
                 const struct row *row)
{
    if (records->scontrol->json) {
        record_put_json(records, json_from_columns(members, row));
        return;
    }
    record_put(records, keys, row);
    record_end(records);
}

/* Slurm says this on standard output, but there it would spoil JSON. */
int record_put_missing(struct records *records, const char *kind, const char *name)
{
    if (records->scontrol->json)
        return complain("%s %s not found", kind, name);
    buf_printf(&records->out, "%s ", kind);
    text_put_printable(&records->out, name);
    buf_puts(&records->out, " not found\n");
    return 1;
}

void records_close(struct records *records, const char *none)
{
    output_close(&records->out);
    buf_free(&records->scratch);
    if (records->scontrol->json && (records->count || none))
        json_listing_end(&records->json);
    else if (!records->count && none && !records->scontrol->quiet)
        puts(none);
}

int records_finish(struct records *records, struct words words, const char *kind, const char *none)
{
    int result =
        words.count && !records->count ? record_put_missing(records, kind, words.at[0]) : 0;
    records_close(records, words.count ? NULL : none);
    return result;
}
