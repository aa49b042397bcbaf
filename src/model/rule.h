/* Placement rules, as their users write them. */
#pragma once

#include "base/buf.h"
#include "model/spec.pb-c.h"

/* The option's name, without dashes: prefer-within. */
NEVER_NULL const char *rule_option(const Rule *rule);
/* The option's value: rack@00:10:00, zone:2 or db@rack. */
void rule_format_value(const Rule *rule, struct buf *out);
/* Both: --within=rack. */
void rule_format(const Rule *rule, struct buf *out);
