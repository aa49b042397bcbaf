#include "view/amounts.h"

#include <time.h>

#include "base/sizes.h"
#include "base/text.h"

enum {
    MOST_MOMENT_BYTES = 256
};

static const char *relative_format(const struct tm *then, seconds now)
{
    struct tm today;
    localtime_r(&(time_t){now}, &today);
    int days = then->tm_yday - today.tm_yday;
    if (then->tm_year != today.tm_year)
        return "%-d %b %Y";
    if (days == 0)
        return "%H:%M:%S";
    if (abs(days) == 1)
        return days < 0 ? "Ystday %H:%M" : "Tomorr %H:%M";
    return days > 0 && days < 7 ? "%a %H:%M" : "%-d %b %H:%M";
}

void put_moment(struct buf *out, seconds moment, const struct display *display)
{
    const char *format = display->time_format;
    struct tm then;
    if (moment >= FOREVER) {
        buf_puts(out, "NONE");
    } else if (format && localtime_r(&(time_t){moment}, &then)) {
        if (text_equal(format, "relative"))
            format = relative_format(&then, display->now);
        char *end = buf_reserve(out, MOST_MOMENT_BYTES);
        out->length += strftime(end, MOST_MOMENT_BYTES, format, &then);
    } else {
        moment_format(out, moment);
    }
}

void put_size(struct buf *out, uint64_t amount, enum unit unit, const struct display *display)
{
    static const char *const suffixes[] = {"", "K", "M", "G", "T", "P"};
    if (!amount) {
        buf_putc(out, '0');
        return;
    }
    double value = (double)amount;
    int power = unit;
    if (display->unit != UNIT_FITTING) {
        for (; power < display->unit; power++)
            value /= 1024;
        for (; power > display->unit; power--)
            value *= 1024;
    } else if (!display->unconverted) {
        for (; power + 1 < (int)ARRAY_LEN(suffixes) && value >= 1024 && amount % 512 == 0;
             power++) {
            value /= 1024;
            amount = amount % 1024 ? 1 : amount / 1024; /* a half ends it */
        }
    }
    if (value < (double)INT64_MAX && value == (double)(uint64_t)value)
        buf_put_number(out, (uint64_t)value, 0);
    else
        buf_printf(out, "%.2f", value);
    buf_puts(out, suffixes[power]);
}

static void count_device(struct tres *tres, const char *kind, const char *type, uint64_t milli)
{
    size_t at = 0;
    int order = 1;
    for (; at < tres->devices.count; at++) {
        order = strcmp(kind, tres->devices.at[at].kind);
        order = order ? order : strcmp(type, tres->devices.at[at].type);
        if (order <= 0)
            break;
    }
    if (order)
        vec_insert(&tres->devices, at, (struct tres_device){kind, type, 0});
    tres->devices.at[at].milli += milli;
}

void tres_add_device(struct tres *tres, const char *kind, const char *type, uint64_t milli)
{
    if (!milli)
        return;
    count_device(tres, kind, "", milli);
    if (*type)
        count_device(tres, kind, type, milli);
}

void tres_add_grant(struct tres *tres, const NodeGrant *grant)
{
    tres->nodes++;
    tres->cpu_milli += grant->cpu_milli;
    tres->memory_mib += grant->memory_mib;
    for (size_t i = 0; i < grant->n_devices; i++) {
        const DeviceGrant *device = grant->devices[i];
        tres_add_device(tres, device->kind, device->type, device->milli);
    }
}

void tres_free(struct tres *tres)
{
    vec_free(&tres->devices);
}

uint64_t totals_gpu_milli(const PartTotals *totals)
{
    uint64_t milli = 0;
    for (size_t i = 0; i < totals->n_devices; i++)
        if (text_equal(totals->devices[i]->kind, "gpu"))
            milli += totals->devices[i]->milli;
    return milli;
}

uint64_t totals_billing_milli(const PartTotals *totals)
{
    return totals->cpu_milli + (uint64_t)totals->billing_beyond_cpus;
}

void put_device_name(struct buf *out, const char *kind, const char *type)
{
    buf_puts(out, kind);
    if (*type) {
        buf_putc(out, ':');
        buf_puts(out, type);
    }
}

static void put_count(struct buf *out, const char *name, uint64_t milli)
{
    if (!milli)
        return;
    buf_separate(out, ",");
    buf_puts(out, name);
    count_format_milli(out, milli);
}

static void put_device(struct buf *out, const struct tres_device *device)
{
    buf_separate(out, ",");
    buf_puts(out, "gres/");
    put_device_name(out, device->kind, device->type);
    buf_putc(out, '=');
    count_format_milli(out, device->milli);
}

static void put_memory_and_nodes(struct buf *out, const struct tres *tres,
                                 const struct display *display)
{
    if (tres->memory_mib) {
        buf_separate(out, ",");
        buf_puts(out, "mem=");
        put_size(out, tres->memory_mib, UNIT_MIB, display);
    }
    put_count(out, "node=", tres->nodes * MILLI);
}

/* Each kind's total follows its types. */
static void put_devices_as_sacct(struct buf *out, const struct tres *tres)
{
    const struct tres_device *total = NULL;
    vec_each (device, &tres->devices) {
        if (*device->type || total)
            put_device(out, *device->type ? device : total);
        if (!*device->type)
            total = device;
    }
    if (total)
        put_device(out, total);
}

void tres_put(struct buf *out, const struct tres *tres, enum tres_order order,
              const struct display *display)
{
    uint64_t billing = tres_billing(tres);
    if (order == TRES_AS_SACCT) {
        put_count(out, "billing=", billing);
        put_count(out, "cpu=", tres->cpu_milli);
        put_devices_as_sacct(out, tres);
        put_memory_and_nodes(out, tres, display);
        return;
    }
    put_count(out, "cpu=", tres->cpu_milli);
    put_memory_and_nodes(out, tres, display);
    put_count(out, "billing=", billing);
    vec_each (device, &tres->devices)
        put_device(out, device);
}
