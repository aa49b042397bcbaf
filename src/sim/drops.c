#include "sim/drops.h"

#include "base/text.h"

static struct drop *count_under(struct drops *drops, const char *cause, size_t count)
{
    drops->total += count;
    vec_each (drop, &drops->causes) {
        if (text_equal(drop->cause, cause)) {
            drop->count += count;
            return drop;
        }
    }
    vec_push(&drops->causes, (struct drop){arena_strdup(&drops->arena, cause), NULL, count});
    return &vec_last(&drops->causes);
}

void drops_add(struct drops *drops, const char *cause, const char *format, ...)
{
    struct drop *drop = count_under(drops, cause, 1);
    if (drop->first)
        return;
    va_list args;
    va_start(args, format);
    drop->first = arena_vprintf(&drops->arena, format, args);
    va_end(args);
}

void drops_copy(struct drops *drops, const struct drops *other)
{
    vec_each (drop, &other->causes)
        count_under(drops, drop->cause, drop->count)->first =
            arena_strdup(&drops->arena, drop->first);
}

int drops_left_nothing(const struct drops *drops, const char *thing, struct error *err)
{
    const struct drop *commonest = NULL;
    vec_each (drop, &drops->causes)
        if (!commonest || drop->count > commonest->count)
            commonest = drop;
    if (!commonest)
        return fail(err, ERR_INVALID, "there are no %ss in it", thing);
    return fail(err, ERR_INVALID, "every %s was dropped, %zu of %zu for this cause: %s (%s)", thing,
                commonest->count, drops->total, commonest->cause, commonest->first);
}

void drops_free(struct drops *drops)
{
    vec_free(&drops->causes);
    arena_free(&drops->arena);
}
