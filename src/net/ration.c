#include "net/ration.h"

#include "wire/frame.h"

enum {
    MOST_BYTES = 2 * FRAME_MOST_BYTES
};

static struct list holders; /* the stillest first */
static size_t total_bytes;

void ration_set(struct ration *ration, size_t bytes)
{
    total_bytes = total_bytes - ration->bytes + bytes;
    ration->bytes = bytes;
    link_remove(&ration->link);
    if (bytes)
        list_append(&holders, &ration->link);
}

struct ration *ration_to_revoke(void)
{
    return total_bytes > MOST_BYTES ? LIST_FIRST_ITEM(&holders, struct ration, link) : NULL;
}
