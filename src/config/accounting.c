/* AccountingStorageEnforce, and the ages at which history is purged. */
#include "base/text.h"
#include "config/settings.h"

enum {
    ASSOCIATIONS = 1 << 0,
    LIMITS = 1 << 1,
    QOS = 1 << 2,
    SAFE = 1 << 3,
};

#define NO_WCKEYS "a job may name any WCKey, or none"

/* Each word brings those that it depends on. */
static const struct word {
    const char *name, *number;
    unsigned enforces;
    const char *instead;
} words[] = {
    {"none", "0", 0, NULL},
    {"associations", "1", ASSOCIATIONS, NULL},
    {"limits", "2", ASSOCIATIONS | LIMITS, NULL},
    {"qos", "", ASSOCIATIONS | QOS, NULL},
    {"safe", "", ASSOCIATIONS | LIMITS | SAFE, NULL},
    {"wckeys", "", ASSOCIATIONS, NO_WCKEYS},
    {"all", "", ASSOCIATIONS | LIMITS | QOS | SAFE, NO_WCKEYS},
    {"nojobs", "", 0, "every job is recorded"},
    {"nosteps", "", 0, "every step is recorded"},
};

static const struct word *find_word(const char *name)
{
    for (size_t i = 0; i < ARRAY_LEN(words); i++)
        if (text_equal_nocase(name, words[i].name) || text_equal(name, words[i].number))
            return &words[i];
    return NULL;
}

int conf_accounting_enforce(struct reader *reader, const char *value, void *field,
                            struct error *err)
{
    string_vec names = {0};
    text_split(&reader->arena, value, ", ", &names);
    unsigned enforces = 0;
    int result = 0;
    vec_each (name, &names) {
        const struct word *word = find_word(*name);
        if (!word) {
            result = fail(err, ERR_INVALID,
                          "'%s' is not one of associations, limits, qos, safe, all, none", *name);
            break;
        }
        if (word->instead)
            reader_warn(reader, reader->place,
                        "AccountingStorageEnforce=%s is not honoured in full: %s", word->name,
                        word->instead);
        enforces |= word->enforces;
    }
    vec_free(&names);

    struct settings *settings = field;
    settings->enforce_associations = enforces & ASSOCIATIONS;
    settings->enforce_qos = enforces & QOS;
    settings->safe_limits = enforces & SAFE;
    settings->ignore_limits = !(enforces & LIMITS);
    return result;
}

const char *accounting_enforce_text(const struct settings *settings, struct arena *arena)
{
    if (!settings->enforce_associations)
        return "none";
    return arena_printf(arena, "associations%s%s%s", settings->ignore_limits ? "" : ",limits",
                        settings->enforce_qos ? ",qos" : "", settings->safe_limits ? ",safe" : "");
}

/* A month is the longest one, so that nothing goes sooner than it would in Slurm. */
static const struct {
    const char *name;
    seconds length;
} age_units[] = {{"months", 31 * (seconds)DAY}, {"days", DAY}, {"hours", HOUR}};

int conf_purge_age(UNUSED struct reader *reader, const char *value, void *field, struct error *err)
{
    const char *unit = value;
    uint64_t count;
    if (text_equal_nocase(value, "NONE")) {
        *(seconds *)field = 0;
        return 0;
    }
    if (scan_number(&unit, &count) && count >= 1 && count <= UINT32_MAX) {
        for (size_t i = 0; i < ARRAY_LEN(age_units); i++) {
            /* "12m" might mean minutes, and must not pass for a year. */
            if (strlen(unit) != 1 && strncasecmp(unit, age_units[i].name, strlen(unit)) == 0) {
                *(seconds *)field = (seconds)count * age_units[i].length;
                return 0;
            }
        }
    }
    return fail(err, ERR_INVALID, "'%s' is not an age such as 12months, 30days or 12hours, or NONE",
                value);
}

const char *purge_age_text(seconds age, struct arena *arena)
{
    for (size_t i = 0; age && i < ARRAY_LEN(age_units); i++)
        if (age % age_units[i].length == 0)
            return arena_printf(arena, "%jd %s", (intmax_t)(age / age_units[i].length),
                                age_units[i].name);
    return "NONE";
}
