/* `berth report`: what its reports share. Each is one row of the table in report.c. */
#pragma once

#include "cli/view/row.h"
#include "client/client.h"

struct inquiry {
    struct client client;
    struct arena arena;
    struct display display;
    seconds since, until; /* the second is not after the controller's present */
    bool has_end;         /* it is before that */
    const char *by;       /* --by, or NULL */
    bool json;
};

int report_usage(struct inquiry *inquiry, struct error *err);
