#include "model/rule.h"

#include "base/times.h"

const char *rule_option(const Rule *rule)
{
    static const char *const names[][2] = {
        [RULE__KIND__WITHIN] = {"within", "prefer-within"},
        [RULE__KIND__ACROSS] = {"across", "prefer-across"},
        [RULE__KIND__NEAR] = {"near", "prefer-near"},
        [RULE__KIND__APART] = {"apart", "prefer-apart"},
    };
    return (size_t)rule->kind < ARRAY_LEN(names) ? names[rule->kind][rule->soft != 0] : "unknown";
}

void rule_format_value(const Rule *rule, struct buf *out)
{
    if (*rule->tag)
        buf_printf(out, "%s@", rule->tag);
    buf_puts(out, rule->level);
    if (rule->skew)
        buf_printf(out, ":%u", rule->skew);
    if (rule->wait) {
        buf_puts(out, "@");
        duration_format(out, rule->wait);
    }
}

void rule_format(const Rule *rule, struct buf *out)
{
    buf_printf(out, "--%s=", rule_option(rule));
    rule_format_value(rule, out);
}
