/* Parsers for the kinds of value that many options take. */
#include "options/values.h"

#include <inttypes.h>

#include "base/sizes.h"
#include "base/text.h"

int value_choose(const char *value, const char *const *words, size_t count, struct error *err)
{
    for (size_t i = 0; i < count; i++)
        if (text_equal_nocase(value, words[i]))
            return (int)i;
    struct buf choices = {0};
    text_join(&choices, words, count, ", ");
    error_set(err, ERR_INVALID, "'%s' is not one of %s", value, buf_text(&choices));
    buf_free(&choices);
    return -1;
}

int value_to_count(const char *text, uint32_t least, uint32_t *count, struct error *err)
{
    uint64_t milli;
    if (count_parse_milli(text, &milli, err) < 0 || milli % MILLI || milli / MILLI < least ||
        milli / MILLI > INT32_MAX)
        return fail(err, ERR_INVALID, "'%s' is not a whole number from %" PRIu32 " to %d", text,
                    least, INT32_MAX);
    *count = (uint32_t)(milli / MILLI);
    return 0;
}

int parse_text(UNUSED struct draft *draft, void *field, const char *value, UNUSED struct error *err)
{
    *(const char **)field = value;
    return 0;
}

int parse_optional_text(struct draft *draft, void *field, const char *value, struct error *err)
{
    return parse_text(draft, field, value ? value : "", err);
}

/* Names between commas, kept without blanks or empty names. */
int parse_list(struct draft *draft, void *field, const char *value, UNUSED struct error *err)
{
    string_vec names = {0};
    struct buf list = {0};
    text_split(draft->arena, value, ", \t", &names);
    text_join(&list, names.at, names.count, ",");
    *(const char **)field = arena_take(draft->arena, &list);
    vec_free(&names);
    return 0;
}

int parse_flag(UNUSED struct draft *draft, void *field, UNUSED const char *value,
               UNUSED struct error *err)
{
    *(bool *)field = true;
    return 0;
}

int parse_switch(UNUSED struct draft *draft, void *field, const char *value, struct error *err)
{
    static const char *const words[] = {"no", "yes", "0", "1", "off", "on"};
    int chosen = value ? value_choose(value, words, ARRAY_LEN(words), err) : 1;
    if (chosen < 0)
        return -1;
    *(bool *)field = chosen % 2;
    return 0;
}

int parse_message_flag(struct draft *draft, void *field, UNUSED const char *value,
                       struct error *err)
{
    return parse_message_switch(draft, field, NULL, err);
}

int parse_message_switch(struct draft *draft, void *field, const char *value, struct error *err)
{
    bool on;
    if (parse_switch(draft, &on, value, err) < 0)
        return -1;
    *(protobuf_c_boolean *)field = on;
    return 0;
}

int parse_number(UNUSED struct draft *draft, void *field, const char *value, struct error *err)
{
    return value_to_count(value, 0, field, err);
}

int parse_positive(struct draft *draft, void *field, const char *value, struct error *err)
{
    draft->refused_late = text_equal(value, "0");
    return value_to_count(value, 1, field, err);
}

/* Counts how often the option is given. */
int parse_tally(UNUSED struct draft *draft, void *field, UNUSED const char *value,
                UNUSED struct error *err)
{
    ++*(uint32_t *)field;
    return 0;
}

int parse_size(UNUSED struct draft *draft, void *field, const char *value, struct error *err)
{
    return size_parse_mib(value, field, err);
}

int parse_time_limit(UNUSED struct draft *draft, void *field, const char *value, struct error *err)
{
    return time_limit_parse(value, field, err);
}

int parse_moment(struct draft *draft, void *field, const char *value, struct error *err)
{
    return moment_parse(value, draft->now, MOMENT_FUTURE, field, err);
}

/* With no value, one second. */
int parse_seconds(UNUSED struct draft *draft, void *field, const char *value, struct error *err)
{
    uint32_t count = 1;
    if (value && value_to_count(value, 0, &count, err) < 0)
        return -1;
    *(seconds *)field = count;
    return 0;
}

void draft_note_unsupported(struct draft *draft, const char *option)
{
    JobSpec *job = &draft->job;
    if (!text_is_among(option, job->unsupported, job->n_unsupported))
        MESSAGE_APPEND(draft->arena, job, unsupported, option);
}
