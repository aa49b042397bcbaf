/* The keys of slurm.conf that are about preemption. */
#include "base/text.h"
#include "config/settings.h"

#define IN(member) FIELD(struct site, settings.preempt.member)

static const char *const types[] = {"none", "partition_prio", "qos", NULL};

int conf_preempt_type(UNUSED struct reader *reader, const char *value, void *field,
                      struct error *err)
{
    int index = value_choice(value, types, err);
    if (index < 0)
        return -1;
    *(enum preempt_type *)field = (enum preempt_type)index;
    return 0;
}

const char *preempt_type_name(enum preempt_type type)
{
    return types[type];
}

static int check_mode(struct reader *reader, const char *mode, struct error *err)
{
    static const char *const fates[] = {"OFF", "CANCEL", "REQUEUE", "SUSPEND"};
    static const char *const suspending[] = {"SUSPEND", "GANG", "ON"};
    size_t named = 0;
    for (size_t i = 0; i < ARRAY_LEN(fates); i++)
        named += text_list_has(mode, fates[i]);
    if (named > 1)
        return fail(err, ERR_INVALID, "'%s' has more than one of OFF, CANCEL, REQUEUE and SUSPEND",
                    mode);
    for (size_t i = 0; i < ARRAY_LEN(suspending); i++)
        if (text_list_has(mode, suspending[i]))
            reader_warn(reader, reader->place,
                        "PreemptMode=%s preempts nothing: a suspended job would keep its GPUs, so "
                        "Berth suspends none. Use REQUEUE or CANCEL",
                        suspending[i]);
    return 0;
}

int conf_preempt_mode(struct reader *reader, const char *value, void *field, struct error *err)
{
    static const char *const words[] = {"OFF",    "CANCEL",   "REQUEUE", "SUSPEND", "GANG",
                                        "WITHIN", "PRIORITY", "ON",      NULL};
    string_vec modes = {0};
    struct buf shown = {0};
    text_split(&reader->arena, value, ", ", &modes);
    int index = 0;
    for (size_t i = 0; i < modes.count && (index = value_choice(modes.at[i], words, err)) >= 0;
         i++) {
        buf_separate(&shown, ",");
        buf_puts(&shown, words[index]);
    }
    int result = index < 0 ? -1 : check_mode(reader, buf_text(&shown), err);
    if (result == 0 && shown.length)
        *(const char **)field = arena_strdup(&reader->cluster->arena, buf_text(&shown));
    buf_free(&shown);
    vec_free(&modes);
    return result;
}

int conf_cluster_preempt_mode(struct reader *reader, const char *value, void *field,
                              struct error *err)
{
    struct site *site = field;
    if (conf_preempt_mode(reader, value, &site->partition.preempt_mode, err) < 0)
        return -1;
    site->settings.preempt.mode = site->partition.preempt_mode;
    if (!site->settings.preempt.type &&
        preempt_mode_read(site->settings.preempt.mode, (struct preempt_mode){0}).fate)
        reader_warn(reader, reader->place,
                    "PreemptMode=%s is only for taking back GuaranteedTRES, since there is no "
                    "PreemptType",
                    value);
    return 0;
}

int conf_preempt_exempt_time(struct reader *reader, const char *value, void *field,
                             struct error *err)
{
    return conf_duration(reader, text_equal(value, "-1") ? "0" : value, field, err);
}

int conf_preempt_parameters(struct reader *reader, const char *value, void *field,
                            UNUSED struct error *err)
{
    static const struct keyword words[] = {
        {"min_exempt_priority", conf_count, IN(min_exempt_priority)},
        {"reclaim_licenses", conf_flag, IN(reclaim_licenses)},
        {"youngest_first", conf_flag, IN(youngest_first)},
        {.name = "reorder_count"},
        {.name = "send_user_signal"},
        {"strict_order", .instead = FEWEST_VICTIMS},
        {"suspend_grace_time", .instead = NO_SUSPENSION},
    };
    static const struct keyword_table table = KEYWORD_TABLE("PreemptParameters word", words);
    ((struct site *)field)->preempt_parameters = value;
    parameters_apply(reader, &table, value, field);
    return 0;
}
