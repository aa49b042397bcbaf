#include "model/preemption.h"

#include "base/text.h"

static const struct {
    const char *word;
    enum fate fate;
} fates[] = {
    {"OFF", FATE_SPARED}, {"SUSPEND", FATE_SPARED},   {"GANG", FATE_SPARED},
    {"ON", FATE_SPARED},  {"CANCEL", FATE_CANCELLED}, {"REQUEUE", FATE_REQUEUED},
};

static bool has_word(const char *text, const char *word)
{
    for (const char *at = text; *at; at += strcspn(at, ","), at += *at == ',')
        if (scan_word_nocase(&at, word) && (!*at || *at == ','))
            return true;
    return false;
}

struct preempt_mode preempt_mode_read(const char *text, struct preempt_mode inherited)
{
    struct preempt_mode mode = inherited;
    for (size_t i = 0; i < ARRAY_LEN(fates); i++)
        if (has_word(text, fates[i].word))
            mode.fate = fates[i].fate;
    mode.within |= has_word(text, "WITHIN");
    mode.by_priority |= has_word(text, "PRIORITY");
    return mode;
}
