#include "cli/sacct/usage.h"

#include <inttypes.h>

#include "cli/view/job_fields.h"

static void add_cpu(Usage *sum, const Usage *usage)
{
    if (usage) {
        sum->user_cpu_us += usage->user_cpu_us;
        sum->system_cpu_us += usage->system_cpu_us;
    }
}

static Usage sum_cpu(const struct row *row)
{
    Usage sum = USAGE__INIT;
    if (row->step) {
        add_cpu(&sum, row->step->usage);
        return sum;
    }
    if (row->part_number == 0)
        add_cpu(&sum, row->job->script_usage);
    for (size_t i = 0; i < row->step_count; i++)
        if (row->steps[i]->spec && row->steps[i]->spec->job_part == row->part_number)
            add_cpu(&sum, row->steps[i]->usage);
    return sum;
}

uint64_t used_user_micros(const struct row *row)
{
    return sum_cpu(row).user_cpu_us;
}

uint64_t used_system_micros(const struct row *row)
{
    return sum_cpu(row).system_cpu_us;
}

static void put_cpu_time(struct buf *out, uint64_t micros)
{
    uint64_t millis = micros / 1000, whole = micros / MICROS;
    if (!millis || whole >= HOUR) {
        duration_format(out, (seconds)whole);
        return;
    }
    buf_put_number(out, whole / MINUTE, 2);
    buf_putc(out, ':');
    buf_put_number(out, whole % MINUTE, 2);
    buf_putc(out, '.');
    buf_put_number(out, millis % 1000, 3);
}

void used_user_cpu(struct buf *out, const struct row *row)
{
    put_cpu_time(out, used_user_micros(row));
}

void used_system_cpu(struct buf *out, const struct row *row)
{
    put_cpu_time(out, used_system_micros(row));
}

void used_total_cpu(struct buf *out, const struct row *row)
{
    put_cpu_time(out, used_user_micros(row) + used_system_micros(row));
}

static const Usage *step_usage(const struct row *row)
{
    return row->step ? row->step->usage : NULL;
}

static uint64_t tasks(const struct row *row)
{
    return (uint64_t)MAX(1, row_task_count(row));
}

int64_t used_cpu_per_task(const struct row *row)
{
    const Usage *usage = step_usage(row);
    if (!usage)
        return NO_NUMBER;
    return (int64_t)((usage->user_cpu_us + usage->system_cpu_us) / tasks(row) / MICROS);
}

void used_peak_memory(struct buf *out, const struct row *row)
{
    if (step_usage(row))
        put_size(out, row->step->usage->max_rss_kib * 1024, UNIT_BYTES, row->display);
}

static void put_traffic(struct buf *out, uint64_t bytes, const struct row *row)
{
    struct display display = *row->display;
    if (display.unit == UNIT_FITTING)
        display.unit = UNIT_MIB;
    put_size(out, bytes / tasks(row), UNIT_BYTES, &display);
}

void used_reads_per_task(struct buf *out, const struct row *row)
{
    if (step_usage(row))
        put_traffic(out, row->step->usage->read_bytes, row);
}

void used_writes_per_task(struct buf *out, const struct row *row)
{
    if (step_usage(row))
        put_traffic(out, row->step->usage->written_bytes, row);
}

static void put_tres_in(struct buf *out, const struct row *row, uint64_t shares)
{
    const Usage *usage = step_usage(row);
    if (!usage)
        return;
    buf_puts(out, "cpu=");
    duration_format(out, (seconds)((usage->user_cpu_us + usage->system_cpu_us) / shares / MICROS));
    buf_printf(out, ",fs/disk=%" PRIu64, usage->read_bytes / shares);
    if (tasks(row) == 1) {
        buf_puts(out, ",mem=");
        used_peak_memory(out, row);
    }
}

void used_tres_in(struct buf *out, const struct row *row)
{
    put_tres_in(out, row, 1);
}

void used_tres_in_per_task(struct buf *out, const struct row *row)
{
    put_tres_in(out, row, tasks(row));
}

void used_tres_out(struct buf *out, const struct row *row)
{
    if (step_usage(row))
        buf_printf(out, "fs/disk=%" PRIu64, row->step->usage->written_bytes);
}

void used_tres_out_per_task(struct buf *out, const struct row *row)
{
    if (step_usage(row))
        buf_printf(out, "fs/disk=%" PRIu64, row->step->usage->written_bytes / tasks(row));
}
