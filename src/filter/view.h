/* job_desc and job_rec: Lua objects through which a script reads and changes a job. */
#pragma once

#include "filter/amendment.h"
#include "filter/script.h"

struct view {
    enum {
        VIEW_OF_SUBMISSION,
        VIEW_OF_UPDATE,
        VIEW_OF_RECORD,
    } kind;
    struct spec_update job;      /* unless it is of an update */
    struct amendment *amendment; /* if it is */
    const char **admin_comment;
    Payload *payload; /* of a submission */
};

/* Pushes the object, and above it a table of facts for the caller to fill and pop. A script can
 * read those, and they hide any field of the same name. */
void view_push(lua_State *lua, struct view view);
/* Puts into the payload what the script did to `environment`. The object is of no use afterwards,
 * though the script may have kept it. */
void view_close(lua_State *lua, int index);
