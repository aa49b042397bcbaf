#include "base/list.h"

#include <assert.h>

void list_append(struct list *list, struct link *link)
{
    assert(!link_is_listed(link));
    struct link *last = list->head.prev ? list->head.prev : &list->head;
    *link = (struct link){.prev = last, .next = &list->head};
    last->next = link;
    list->head.prev = link;
}

void link_remove(struct link *link)
{
    if (!link_is_listed(link))
        return;
    link->prev->next = link->next;
    link->next->prev = link->prev;
    *link = (struct link){0};
}
