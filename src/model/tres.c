#include "model/tres.h"

#include <ctype.h>
#include <math.h>

#include "base/text.h"

struct tres_name {
    tres_id id;
    char text[];
};

void tres_names_init(struct tres_names *names)
{
    static const char *const fixed[] = {[TRES_CPU] = "cpu",
                                        [TRES_MEMORY] = "mem",
                                        [TRES_NODE] = "node",
                                        [TRES_BILLING] = "billing"};
    *names = (struct tres_names){0};
    for (size_t i = 0; i < ARRAY_LEN(fixed); i++)
        tres_intern(names, fixed[i]);
}

void tres_names_free(struct tres_names *names)
{
    map_free(&names->ids);
    vec_free(&names->by_id);
    arena_free(&names->arena);
}

tres_id tres_intern(struct tres_names *names, const char *name)
{
    struct tres_name *known = map_get_text(&names->ids, name);
    if (known)
        return known->id;

    char *lower = xstrdup(name);
    for (char *letter = lower; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    known = map_get_text(&names->ids, lower);
    if (!known) {
        size_t size = strlen(lower) + 1;
        known = arena_alloc(&names->arena, sizeof *known + size);
        known->id = (tres_id)names->by_id.count;
        memcpy(known->text, lower, size);
        vec_push(&names->by_id, known->text);
        map_put_text(&names->ids, known->text, known);
    }
    free(lower);
    return known->id;
}

void tres_add(tres_vec *tres, tres_id id, int64_t milli)
{
    vec_each (count, tres) {
        if (count->id == id) {
            count->milli += milli;
            return;
        }
    }
    vec_push(tres, (struct tres_count){id, milli});
}

static int add_weight(struct tres_names *names, char *item, tres_weights *weights,
                      struct error *err)
{
    static const char units[] = "KMGTP";
    char *value = strchrnul(item, '='), *number = value + (*value == '='), *end;
    double each = strtod(number, &end);
    const char *unit = *end && !end[1] ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (value == item || end == number || (*end && !unit) || !isfinite(each))
        return fail(err, ERR_INVALID, "'%s' is not a resource and its weight, like Mem=0.25G",
                    item);

    *value = '\0';
    tres_id id = tres_intern(names, item);
    int powers = unit ? (int)(unit - units) + (id != TRES_MEMORY ? 1 : -1) : 0;
    vec_push(weights, (struct tres_weight){id, ldexp(each, -10 * powers)});
    return 0;
}

int tres_weights_parse(struct tres_names *names, const char *text, tres_weights *weights,
                       struct error *err)
{
    struct arena arena = {0};
    string_vec items = {0};
    text_split(&arena, text, ", ", &items);
    int result = 0;
    for (size_t i = 0; result == 0 && i < items.count; i++)
        result = add_weight(names, arena_strdup(&arena, items.at[i]), weights, err);
    vec_free(&items);
    arena_free(&arena);
    return result;
}
