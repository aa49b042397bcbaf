#include "sim/words.h"

#include <inttypes.h>
#include <math.h>

const char *words_number(struct arena *arena, uint64_t number)
{
    if (number < 1000)
        return arena_printf(arena, "%" PRIu64, number);
    return arena_printf(arena, "%s,%03" PRIu64, words_number(arena, number / 1000), number % 1000);
}

const char *words_counted(struct arena *arena, uint64_t count, const char *noun)
{
    return arena_printf(arena, "%s %s%s", words_number(arena, count), noun, count == 1 ? "" : "s");
}

const char *words_duration(struct arena *arena, double duration)
{
    static const struct {
        seconds length;
        char letter;
    } units[] = {{DAY, 'd'}, {HOUR, 'h'}, {MINUTE, 'm'}, {1, 's'}};
    for (size_t i = 0; i + 1 < ARRAY_LEN(units); i++) {
        seconds minors = llround(duration / (double)units[i + 1].length);
        seconds in_major = units[i].length / units[i + 1].length;
        if (llround(duration) >= units[i].length)
            return arena_printf(arena, "%" PRId64 "%c %02" PRId64 "%c", minors / in_major,
                                units[i].letter, minors % in_major, units[i + 1].letter);
    }
    return arena_printf(arena, "%.0fs", duration);
}
