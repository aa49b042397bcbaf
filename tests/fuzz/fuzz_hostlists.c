/* A host list. Its names must survive being folded and expanded again. */
#include "base/hostlist.h"
#include "base/text.h"
#include "fuzz.h"

enum {
    MOST_NAMES = 1000
};

static void check_folding(const string_vec *names, struct arena *arena)
{
    struct buf folded = {0};
    string_vec again = {0};
    struct error err;
    hostlist_compress(&folded, names->at, names->count);
    REQUIRE(hostlist_expand(arena, buf_text(&folded), MOST_NAMES, &again, &err) == 0);
    REQUIRE(again.count == names->count);
    for (size_t i = 0; i < again.count; i++)
        REQUIRE(text_equal(again.at[i], names->at[i]));
    vec_free(&again);
    buf_free(&folded);
}

void fuzz(char *text, UNUSED size_t length, struct arena *arena)
{
    string_vec names = {0};
    struct error err;
    if (hostlist_expand(arena, text, MOST_NAMES, &names, &err) == 0 && names.count) {
        REQUIRE(names.count <= MOST_NAMES);
        check_folding(&names, arena);
        hostlist_sort(names.at, names.count);
        check_folding(&names, arena);
    }
    vec_free(&names);
}
