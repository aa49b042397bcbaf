/* What an association has from those above it: the nearest that sets a value decides. */
#pragma once

#include "model/roster.h"

/* The Max limits, which hold for each job or user. Grp limits hold where they are set. */
bool limit_is_inherited(Limit__Kind kind);

/* Among a record's own, or NULL. */
const Limit *limit_find(Limit *const *limits, size_t count, Limit__Kind kind, const char *tres);

/* The limit in force, its own or else one that it inherits, or NULL. Each TRES is inherited by
 * itself, and `tres` is "" for the kinds that have none. */
const Limit *association_limit(const struct association *association, Limit__Kind kind,
                               const char *tres);
/* Replaces what `limits` held with all that are in force. */
typedef VEC(const Limit *) limit_vec;
void association_limits(const struct association *association, limit_vec *limits);

/* The nearest that sets a priority, or NULL. */
const AssociationRecord *association_priority_source(const struct association *association);
uint32_t association_priority(const struct association *association);

/* "" if none is set. */
const char *association_default_qos(const struct association *association);
bool association_has_qos(const struct association *association, const char *name);
/* Replaces what `names` held with the QOS that it may use, sorted. They are borrowed. */
void association_qos(const struct association *association, string_vec *names);
