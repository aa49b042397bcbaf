#include "model/reservation.h"

#include "base/text.h"

static bool list_admits(const char *list, const char *name)
{
    if (*list != '-')
        return !*list || text_list_has(list, name);
    char *denial = xasprintf("-%s", name);
    bool denied = text_list_has(list, denial);
    free(denial);
    return !denied;
}

bool reservation_admits(const struct reservation *reservation, const char *user,
                        const char *account)
{
    struct arena arena = {0};
    bool admits =
        list_admits(reservation->users, user) &&
        list_admits(text_lower(&arena, reservation->accounts), text_lower(&arena, account));
    arena_free(&arena);
    return admits;
}
