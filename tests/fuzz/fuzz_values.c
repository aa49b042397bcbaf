/* Every parser of one small value, on the same text. */
#include "base/bitset.h"
#include "base/sizes.h"
#include "base/text.h"
#include "kube/quantity.h"
#include "model/bind_rule.h"
#include "model/idle_rule.h"
#include "model/label.h"
#include "model/ranks.h"
#include "model/redirect.h"
#include "model/tres.h"
#include "options/options.h"
#include "site.h"

static void try_times(const char *text, struct buf *out, struct error *err)
{
    seconds time, again;
    if (duration_parse(text, &time, err) == 0) {
        duration_format(out, time);
        REQUIRE(duration_parse(buf_text(out), &again, err) == 0 && again == time);
        duration_format_short(out, time);
        duration_format_words(out, time);
    }
    time_limit_parse(text, &time, err);
    if (moment_parse(text, SITE_NOW, MOMENT_FUTURE, &time, err) == 0)
        moment_format(out, time);
    moment_parse(text, SITE_NOW, MOMENT_PAST, &time, err);
}

static void try_amounts(const char *text, struct buf *out, struct error *err)
{
    uint64_t amount;
    if (size_parse_mib(text, &amount, err) == 0)
        size_format_mib(out, amount);
    if (count_parse_milli(text, &amount, err) == 0)
        count_format_milli(out, amount);
    if (rate_parse_bits(text, &amount, err) == 0)
        rate_format_bits(out, amount);
    quantity_parse(text, IN_UNITS, &amount, err);
    quantity_parse(text, IN_THOUSANDTHS, &amount, err);

    struct tres_names names;
    tres_weights weights = {0};
    tres_names_init(&names);
    tres_weights_parse(&names, text, &weights, err);
    tres_names_free(&names);
    vec_free(&weights);
}

static void try_bindings(const char *text, struct error *err)
{
    struct bitset set = {0};
    bitset_parse(&set, text, 4096);
    for (enum bind_subject subject = BIND_CPUS; subject <= BIND_GPUS; subject++) {
        struct bind_rule rule;
        if (bind_rule_parse(subject, text, &rule, err) == 0 &&
            (rule.kind == BIND_MAP || rule.kind == BIND_MASK))
            for (uint32_t task = 0; task < 4; task++)
                bind_rule_entry(&rule, task, &set);
    }
    bitset_free(&set);
    distribution_parse(text, &(struct distribution){0}, err);
}

void fuzz(char *text, UNUSED size_t length, struct arena *arena)
{
    struct buf out = {0};
    struct error err;
    try_times(text, &out, &err);
    try_amounts(text, &out, &err);
    try_bindings(text, &err);
    idle_rules_parse(text, &(struct idle_rules){0}, &err);
    label_parse(text, arena, &(struct label){0}, &err);
    signal_parse(text, &(uint32_t){0}, &err);
    redirect_parse(text);
    text_find_lookalike(text);

    buf_clear(&out);
    text_put_printable(&out, text);
    REQUIRE(!strpbrk(buf_text(&out), "\033\r\n"));
    buf_free(&out);
}
