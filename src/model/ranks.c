#include "model/ranks.h"

#include "base/text.h"

int distribution_parse(const char *text, uint32_t *plane, struct error *err)
{
    const char *at = text;
    uint64_t size = UINT32_MAX;
    if (scan_word_nocase(&at, "cyclic"))
        size = 1;
    else if (scan_word_nocase(&at, "plane=") && !scan_number(&at, &size))
        size = 0;
    else if (at == text && !scan_word_nocase(&at, "block") && !scan_word_nocase(&at, "pack") &&
             !scan_word_nocase(&at, "nopack"))
        scan_char(&at, '*');

    if (size == 0 || size > UINT32_MAX || (*at && *at != ':' && *at != ','))
        return fail(err, ERR_UNSUPPORTED,
                    "cannot lay tasks out by --distribution=%s: use block, cyclic or plane=SIZE",
                    text);
    *plane = (uint32_t)size;
    return 0;
}

void ranks_of_node(const uint32_t *tasks, size_t node_count, uint32_t plane, size_t node,
                   uint32_t *ranks)
{
    uint32_t next = 0;
    for (uint64_t dealt = 0; dealt < tasks[node]; dealt += plane)
        for (size_t i = 0; i < node_count; i++) {
            uint32_t count = tasks[i] > dealt ? (uint32_t)MIN(plane, tasks[i] - dealt) : 0;
            for (uint32_t k = 0; i == node && k < count; k++)
                *ranks++ = next + k;
            next += count;
        }
}
