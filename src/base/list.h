/* A doubly linked list whose links are embedded in its items. Zeroed is empty, or unlinked. */
#pragma once

#include "base/mem.h"

struct link {
    struct link *prev, *next;
};

/* Once used, a list must not be moved: its items point to it. */
struct list {
    struct link head;
};

static inline bool link_is_listed(const struct link *link)
{
    return link->next != NULL;
}

/* The link after `link`, or NULL at the end. */
static inline struct link *list_after(const struct list *list, const struct link *link)
{
    return link->next == &list->head ? NULL : link->next;
}

static inline struct link *list_first(const struct list *list)
{
    return list_after(list, &list->head);
}

static inline bool list_is_empty(const struct list *list)
{
    return !list_first(list);
}

void list_append(struct list *list, struct link *link);
/* Does nothing to a link that is in no list. */
void link_remove(struct link *link);

static inline void *link_item(struct link *link, size_t offset)
{
    return link ? (char *)link - offset : NULL;
}

/* The first item, or NULL. */
#define LIST_FIRST_ITEM(list, type, member)                                                        \
    ((type *)link_item(list_first(list), offsetof(type, member)))

/* `item` points to each item in turn. The body may remove and free that item, and no other. */
#define list_each(item, list, type, member)                                                        \
    for (__typeof__(type) *(item) = LIST_FIRST_ITEM(list, type, member), *item##_next;             \
         (item) &&                                                                                 \
         (item##_next = link_item(list_after(list, &(item)->member), offsetof(type, member)), 1);  \
         (item) = item##_next)
