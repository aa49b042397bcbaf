#include "model/inherit.h"

#include "base/text.h"

bool limit_is_inherited(Limit__Kind kind)
{
    return kind >= LIMIT__KIND__MAX_TRES_PER_JOB && kind <= LIMIT__KIND__MIN_PRIO_THRESHOLD;
}

const Limit *limit_find(Limit *const *limits, size_t count, Limit__Kind kind, const char *tres)
{
    for (size_t i = 0; i < count; i++)
        if (limits[i]->kind == kind && text_equal(limits[i]->tres, tres))
            return limits[i];
    return NULL;
}

const Limit *association_limit(const struct association *association, Limit__Kind kind,
                               const char *tres)
{
    for (; association; association = limit_is_inherited(kind) ? association->parent : NULL) {
        const AssociationRecord *record = association->record;
        const Limit *limit = limit_find(record->limits, record->n_limits, kind, tres);
        if (limit)
            return limit;
    }
    return NULL;
}

void association_limits(const struct association *association, limit_vec *limits)
{
    limits->count = 0;
    for (const struct association *above = association; above; above = above->parent) {
        for (size_t i = 0; i < above->record->n_limits; i++) {
            const Limit *limit = above->record->limits[i];
            if (association_limit(association, limit->kind, limit->tres) == limit)
                vec_push(limits, limit);
        }
    }
}

const AssociationRecord *association_priority_source(const struct association *association)
{
    while (association && !association->record->sets_priority)
        association = association->parent;
    return association ? association->record : NULL;
}

uint32_t association_priority(const struct association *association)
{
    const AssociationRecord *source = association_priority_source(association);
    return source ? source->priority : 0;
}

const char *association_default_qos(const struct association *association)
{
    while (association->parent && !*association->record->default_qos)
        association = association->parent;
    return association->record->default_qos;
}

static const char *without_sign(const char *item)
{
    return item + (*item == '+' || *item == '-');
}

bool association_has_qos(const struct association *association, const char *name)
{
    for (bool replaces = false; association && !replaces; association = association->parent) {
        for (size_t i = 0; i < association->record->n_qos; i++) {
            const char *item = association->record->qos[i];
            if (text_equal(without_sign(item), name))
                return *item != '-';
            replaces |= without_sign(item) == item;
        }
    }
    return false;
}

void association_qos(const struct association *association, string_vec *names)
{
    names->count = 0;
    for (const struct association *above = association; above; above = above->parent) {
        for (size_t i = 0; i < above->record->n_qos; i++) {
            const char *name = without_sign(above->record->qos[i]);
            if (!text_is_among(name, names->at, names->count) &&
                association_has_qos(association, name))
                vec_push(names, name);
        }
    }
    vec_sort(names, text_compare);
}
