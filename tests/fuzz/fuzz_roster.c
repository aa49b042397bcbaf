/* A file for `sacctmgr load`, which the controller then applies. */
#include "options/roster_command.h"
#include "site.h"

void fuzz(char *text, size_t length, struct arena *arena)
{
    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_CHANGE_ROSTER;
    request.change_roster = MESSAGE_NEW(arena, change_roster);
    if (roster_read_file(request.change_roster, text, length, "", arena, &(struct error){0}) < 0)
        return;
    struct site site;
    site_open(&site, arena);
    site_request(&site, 0, &request);
    site_close(&site);
}
