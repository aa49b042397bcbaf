#include "filter/codecs.h"

#include <inttypes.h>

#include "base/sizes.h"
#include "base/text.h"
#include "model/message.h"

static const struct value nil;

static struct value unless_zero(double number)
{
    return number != 0 ? value_of_number(number) : nil;
}

static PRINTF(3, 4) int say(const struct slot *slot, Assignment *made, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    made->value = arena_vprintf(slot->arena, format, args);
    va_end(args);
    return 0;
}

/* ---- Plain values ---- */

static int spell_plainly(const struct slot *slot, struct value value, Assignment *made,
                         UNUSED struct error *err)
{
    return value.text ? say(slot, made, "%s", value.text) : say(slot, made, "%.0f", value.number);
}

static void clear_32(const struct slot *slot)
{
    *(uint32_t *)slot->at = 0;
}

static void clear_64(const struct slot *slot)
{
    *(uint64_t *)slot->at = 0;
}

static void clear_text(const struct slot *slot)
{
    *(const char **)slot->at = "";
}

static struct value read_text(const struct slot *slot)
{
    const char *text = *(const char **)slot->at;
    return (struct value){.text = *text ? text : NULL};
}

static struct value read_count(const struct slot *slot)
{
    return unless_zero(*(uint32_t *)slot->at);
}

static struct value read_size(const struct slot *slot)
{
    return unless_zero((double)*(uint64_t *)slot->at);
}

static struct value read_milli(const struct slot *slot)
{
    return unless_zero((double)*(uint64_t *)slot->at / MILLI);
}

static struct value read_flag(const struct slot *slot)
{
    return value_of_number(*(protobuf_c_boolean *)slot->at != 0);
}

const struct codec as_text = {read_text, spell_plainly, clear_text, true};
const struct codec as_count = {read_count, spell_plainly, clear_32, false};
const struct codec as_size = {read_size, spell_plainly, clear_64, false};
const struct codec as_milli = {read_milli, spell_plainly, clear_64, false};
const struct codec as_flag = {read_flag, spell_plainly, clear_32, false};

/* ---- Times ---- */

static struct value read_minutes(const struct slot *slot)
{
    return unless_zero(minutes_of(*(seconds *)slot->at));
}

static int spell_minutes(const struct slot *slot, struct value value, Assignment *made,
                         struct error *err)
{
    if (value.number < 0)
        return fail(err, ERR_INVALID, "%.0f is not a number of minutes", value.number);
    return value.number == INFINITE ? say(slot, made, "UNLIMITED")
                                    : spell_plainly(slot, value, made, err);
}

static int spell_moment(const struct slot *slot, struct value value, Assignment *made,
                        UNUSED struct error *err)
{
    return say(slot, made, "@%.0f", value.number);
}

const struct codec as_minutes = {read_minutes, spell_minutes, clear_64, false};
const struct codec as_moment = {read_size, spell_moment, clear_64, false};

/* ---- Nodes and CPUs. A script sets one end of a range at a time, and the other gives way. ---- */

static int spell_fewest_nodes(const struct slot *slot, struct value value, Assignment *made,
                              UNUSED struct error *err)
{
    return say(slot, made, "%.0f-%.0f", value.number, MAX(value.number, slot->part->max_nodes));
}

static int spell_most_nodes(const struct slot *slot, struct value value, Assignment *made,
                            UNUSED struct error *err)
{
    double fewest = MAX(slot->part->min_nodes, 1U);
    return say(slot, made, "%.0f-%.0f", MIN(value.number, fewest), value.number);
}

static void clear_fewest_nodes(const struct slot *slot)
{
    slot->part->min_nodes = slot->part->max_nodes = 0;
}

static void clear_most_nodes(const struct slot *slot)
{
    slot->part->max_nodes = slot->part->min_nodes;
}

static struct value read_all_cpus(const struct slot *slot)
{
    const Part *part = slot->part;
    double nodes = MAX(part->min_nodes, 1U);
    double tasks = part->tasks ? part->tasks : nodes * MAX(part->tasks_per_node, 1U);
    return value_of_number(tasks * MAX((double)part->cpu_milli_per_task / MILLI, 1.0));
}

static struct value for_each_gpu(const struct slot *slot, uint64_t amount)
{
    return (struct value){.text = arena_printf(slot->arena, "gres:gpu:%" PRIu64, amount)};
}

static int spell_for_each_gpu(const struct slot *slot, struct value value, Assignment *made,
                              struct error *err)
{
    const char *amount = value.text;
    if (!scan_word_nocase(&amount, "gres:"))
        scan_word_nocase(&amount, "gres/");
    if (!scan_word_nocase(&amount, "gpu:") && !scan_word_nocase(&amount, "gpu="))
        return fail(err, ERR_INVALID, "'%s' is not like gres:gpu:4", value.text);
    return say(slot, made, "%s", amount);
}

static struct value read_cpus_per_gpu(const struct slot *slot)
{
    return slot->part->cpus_per_gpu ? for_each_gpu(slot, slot->part->cpus_per_gpu) : nil;
}

const struct codec as_fewest_nodes = {read_count, spell_fewest_nodes, clear_fewest_nodes, false};
const struct codec as_most_nodes = {read_count, spell_most_nodes, clear_most_nodes, false};
const struct codec as_all_cpus = {read_all_cpus, spell_plainly, clear_64, false};
const struct codec as_cpus_per_gpu = {read_cpus_per_gpu, spell_for_each_gpu, clear_32, true};

/* ---- Devices ---- */

static struct value read_devices(const struct slot *slot)
{
    struct buf text = {0};
    for (size_t i = 0; i < slot->part->n_devices; i++) {
        const DeviceAsk *ask = slot->part->devices[i];
        if (ask->per != slot->variant)
            continue;
        buf_separate(&text, ",");
        buf_printf(&text, "gres:%s%s%s", ask->kind, *ask->type ? ":" : "", ask->type);
        if (!ask->count_implied) {
            buf_putc(&text, ':');
            count_format_milli(&text, ask->milli);
        }
    }
    return text.length ? (struct value){.text = arena_take(slot->arena, &text)} : nil;
}

static void clear_devices(const struct slot *slot)
{
    Part *part = slot->part;
    size_t kept = 0;
    for (size_t i = 0; i < part->n_devices; i++)
        if (part->devices[i]->per != slot->variant)
            part->devices[kept++] = part->devices[i];
    part->n_devices = kept;
}

const struct codec as_devices = {read_devices, spell_plainly, clear_devices, true};

/* ---- Memory ---- */

static void clear_any_memory(const struct slot *slot)
{
    slot->part->memory_per = PART__MEMORY_PER__UNSET;
    slot->part->memory_mib = 0;
}

static struct value read_memory(const struct slot *slot)
{
    const Part *part = slot->part;
    return part->memory_per == slot->variant ? value_of_number((double)part->memory_mib) : nil;
}

static struct value read_memory_per_gpu(const struct slot *slot)
{
    const Part *part = slot->part;
    return part->memory_per == slot->variant ? for_each_gpu(slot, part->memory_mib) : nil;
}

static void clear_memory(const struct slot *slot)
{
    if (slot->part->memory_per == slot->variant)
        clear_any_memory(slot);
}

static struct value read_either_memory(const struct slot *slot)
{
    double mib = (double)slot->part->memory_mib;
    if (slot->part->memory_per == PART__MEMORY_PER__CPU)
        return value_of_number(MEM_PER_CPU + mib);
    return slot->part->memory_per == PART__MEMORY_PER__NODE ? value_of_number(mib) : nil;
}

static int spell_either_memory(const struct slot *slot, struct value value, Assignment *made,
                               struct error *err)
{
    if (value.number >= MEM_PER_CPU)
        return fail(err, ERR_INVALID,
                    "adding MEM_PER_CPU rounds the amount to 2 GiB: set min_mem_per_cpu instead");
    return spell_plainly(slot, value, made, err);
}

static void clear_either_memory(const struct slot *slot)
{
    if (slot->part->memory_per != PART__MEMORY_PER__GPU)
        clear_any_memory(slot);
}

const struct codec as_memory = {read_memory, spell_plainly, clear_memory, false};
const struct codec as_memory_per_gpu = {read_memory_per_gpu, spell_for_each_gpu, clear_memory,
                                        true};
const struct codec as_either_memory = {read_either_memory, spell_either_memory, clear_either_memory,
                                       false};

/* ---- Order and flags ---- */

static struct value read_nice(const struct slot *slot)
{
    return slot->spec->nice ? value_of_number(NICE_OFFSET + slot->spec->nice) : nil;
}

static int spell_nice(const struct slot *slot, struct value value, Assignment *made,
                      UNUSED struct error *err)
{
    return say(slot, made, "%.0f", value.number - NICE_OFFSET);
}

static struct value read_priority(const struct slot *slot)
{
    return slot->spec->hold ? value_of_number(0) : unless_zero(slot->spec->priority);
}

static void clear_priority(const struct slot *slot)
{
    slot->spec->priority = 0;
    slot->spec->hold = false;
}

static struct value read_requeue(const struct slot *slot)
{
    JobSpec__Requeue requeue = slot->spec->requeue;
    return requeue ? value_of_number(requeue == JOB_SPEC__REQUEUE__YES) : nil;
}

static struct value read_sharing(const struct slot *slot)
{
    Part__Sharing sharing = slot->part->sharing;
    if (sharing == PART__SHARING__EXCLUSIVE_USER)
        return value_of_number(JOB_SHARED_USER);
    return sharing ? value_of_number(sharing == PART__SHARING__OVERSUBSCRIBE) : nil;
}

static int spell_sharing(const struct slot *slot, struct value value, Assignment *made,
                         struct error *err)
{
    if (value.number != JOB_SHARED_USER)
        return spell_plainly(slot, value, made, err);
    made->key = "--exclusive";
    return say(slot, made, "user");
}

/* By their bits in mail_type. */
static const char *const mail_events[] = {
    "BEGIN",         "END",           "FAIL",      "REQUEUE",     "TIME_LIMIT",     "TIME_LIMIT_90",
    "TIME_LIMIT_80", "TIME_LIMIT_50", "STAGE_OUT", "ARRAY_TASKS", "INVALID_DEPEND",
};

static struct value read_mail_types(const struct slot *slot)
{
    unsigned bits = 0;
    for (size_t i = 0; i < ARRAY_LEN(mail_events); i++)
        bits |= (unsigned)text_list_has(slot->spec->mail_types, mail_events[i]) << i;
    return value_of_number(bits);
}

static int spell_mail_types(const struct slot *slot, struct value value, Assignment *made,
                            struct error *err)
{
    if (value.number < 0 || value.number >= 1U << ARRAY_LEN(mail_events))
        return fail(err, ERR_INVALID, "%.0f is not a sum of slurm.MAIL_ flags", value.number);
    made->value = "NONE";
    for (size_t i = 0; i < ARRAY_LEN(mail_events); i++)
        if ((unsigned)value.number >> i & 1)
            say(slot, made, "%s,%s", made->value, mail_events[i]);
    return 0;
}

const struct codec as_nice = {read_nice, spell_nice, clear_32, false};
const struct codec as_priority = {read_priority, spell_plainly, clear_priority, false};
const struct codec as_requeue = {read_requeue, spell_plainly, clear_32, false};
const struct codec as_sharing = {read_sharing, spell_sharing, clear_32, false};
const struct codec as_mail_types = {read_mail_types, spell_mail_types, clear_text, false};

/* ---- Switches: two fields, which are one option ---- */

static struct value read_switch_wait(const struct slot *slot)
{
    const Part *part = slot->part;
    return part->switches_wait || part->switches_at_once
               ? value_of_number((double)part->switches_wait)
               : nil;
}

static int spell_switches(const struct slot *slot, struct value value, Assignment *made,
                          UNUSED struct error *err)
{
    struct value wait = read_switch_wait(slot);
    return wait.is_number ? say(slot, made, "%.0f@0:%.0f", value.number, wait.number)
                          : say(slot, made, "%.0f", value.number);
}

static int spell_switch_wait(const struct slot *slot, struct value value, Assignment *made,
                             UNUSED struct error *err)
{
    return say(slot, made, "%u@0:%.0f", slot->part->switches, value.number);
}

static void clear_switch_wait(const struct slot *slot)
{
    slot->part->switches_wait = 0;
    slot->part->switches_at_once = false;
}

const struct codec as_switches = {read_count, spell_switches, clear_32, false};
const struct codec as_switch_wait = {read_switch_wait, spell_switch_wait, clear_switch_wait, false};
