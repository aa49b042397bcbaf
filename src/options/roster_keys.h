/* The keys of sacctmgr. One table serves `set`, `where`, `format=` and dumps. */
#pragma once

#include "base/error.h"
#include "model/roster.h"
#include "model/roster_edit.pb-c.h"

/* What keys are read from and written to: shallow copies of records, blank where there is none.
 * Setting a key changes nothing that the row borrows. */
struct roster_row {
    AssociationRecord association;
    UserRecord user;
    QosRecord qos;
    bool is_qos;
    const char *cluster;
    const char *coordinates; /* the user's accounts, with commas between */
    bool resets_usage;
    /* For setting. */
    struct arena *arena;
    struct warnings *warnings;
};

enum key_scope {
    OF_ASSOCIATION = 1 << 0, /* an account's, a user's or the cluster's */
    OF_ACCOUNT = 1 << 1,
    OF_USER = 1 << 2,
    OF_QOS = 1 << 3,
};

enum key_trait {
    KEY_SELECTS = 1 << 0, /* says which record it is, and cannot be set */
    KEY_PARTIAL = 1 << 1, /* an older name for one TRES of another key */
};

struct roster_key {
    const char *name, *heading, *aliases; /* each is a name for it; commas between the aliases */
    unsigned scope;
    int width;
    const struct value_type *type;
    size_t offset; /* in the row */
    Limit__Kind limit;
    const char *tres;
    unsigned traits;
    const char *instead; /* if it is not honoured: what Berth does, for a warning */
};

extern const struct roster_key roster_keys[];
extern const size_t roster_key_count;

unsigned roster_scope_of(RosterEdit__Entity entity);

/* By a name in any case, or the start of one. */
const struct roster_key *roster_key_find(const char *name, unsigned scope, struct error *err);

struct roster_row roster_row_blank(struct arena *arena);

int roster_key_set(const struct roster_key *key, struct roster_row *row, const Clause *clause,
                   struct error *err);
/* Appends the value as `sacctmgr show` gives it; nothing if it is not set. */
void roster_key_put(const struct roster_key *key, const struct roster_row *row, struct buf *out);

/* The clauses of a `where`. Each is met by any of its values, and a row must meet them all. */
struct roster_filter {
    struct roster_condition {
        const struct roster_key *key;
        string_vec values; /* as roster_key_put() would give them */
    } * conditions;
    size_t count;
    struct buf scratch;
};

/* Free it even if this fails. */
int roster_filter_init(struct roster_filter *filter, const RosterEdit *edit, unsigned scope,
                       struct arena *arena, struct error *err);
bool roster_filter_matches(struct roster_filter *filter, const struct roster_row *row);
/* The values that it gives the key of that full name, or NULL. */
const string_vec *roster_filter_values(const struct roster_filter *filter, const char *name);
void roster_filter_free(struct roster_filter *filter);
