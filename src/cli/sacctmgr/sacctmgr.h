/* What the parts of sacctmgr share. */
#pragma once

#include "cli/cli.h"
#include "cli/view/grid.h"
#include "options/roster_command.h"
#include "options/roster_keys.h"

struct session {
    bool immediate, no_header, parsable, parsable2, quiet, read_only, with_associations;
    bool wants_help;
    struct client client;
    struct arena arena; /* until the end of the command */
};

/* What a command returns when it has itself said why it did nothing. The others are 0, and -1 with
 * an error. */
enum {
    NOTHING_DONE = 1
};

/* The words start with the command's own. */
typedef int command(struct session *session, const char *const *words, size_t count,
                    struct error *err);

command command_change, command_load, command_dump, command_show;

/* ---- copy.c: the controller's roster, as the listings read it ---- */

struct copy {
    const RosterRecords *records;
    struct roster *roster;
    const char *cluster;
    struct arena *arena;
    struct map realms; /* user to the string_vec of accounts that name them as a coordinator */
};

int copy_fetch(struct copy *copy, struct session *session, struct error *err);
void copy_free(struct copy *copy);

/* What is listed directly beneath it: users and then accounts, each by name. */
typedef VEC(const struct association *) association_vec;
association_vec copy_children(const struct association *association);

enum view {
    AS_SET,      /* what the records themselves say */
    AS_IN_FORCE, /* with what is inherited */
};

struct roster_row copy_row(const struct copy *copy, const struct association *association,
                           enum view view);
struct roster_row copy_qos_row(const struct copy *copy, const struct qos *qos);
/* Of its account and those above it, with commas between. */
const char *copy_coordinators(const struct copy *copy, const struct association *association);

/* ---- listing.c: the layout of a table ---- */

struct listing {
    VEC(struct listing_column {
        const struct roster_key *key;
        int width;
    })
    columns;
    struct grid grid;
    struct buf scratch;
};

/* Adds the columns of a format= list. Those of `own`, which ends at a NULL name, come first. */
int listing_read_format(struct listing *listing, const char *format, const struct roster_key *own,
                        unsigned scope, struct arena *arena, struct error *err);
void listing_put_heading(struct listing *listing);
void listing_put_row(struct listing *listing, const struct roster_row *row);
/* Writes what is left, and frees it. */
void listing_close(struct listing *listing);

/* ---- report.c ---- */

/* Prints what the edit did, or with NULL what a file did. */
void report_changes(const RosterEdit *edit, const Reply *reply, struct arena *arena);
bool report_is_empty(const RosterChanges *changes);
