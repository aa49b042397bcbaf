/* The job's user, as this node knows them. */
#pragma once

#include <sys/types.h>

#include "base/buf.h"
#include "base/error.h"
#include "model/record.pb-c.h"

struct identity {
    uid_t uid;
    gid_t gid;
    bool is_other; /* than the shepherd's own */
    gid_t *groups;
    size_t group_count;
};

/* Fails if the shepherd lacks the right to become them. */
int user_find(struct identity *user, const JobRecord *job, struct arena *arena, struct error *err);

/* For good, so only in a child. */
int user_become(const struct identity *user, struct error *err);

/* Appends the variables that a login gives, each followed by a NUL. For a child that has become the
 * user: it runs their shell. */
void user_login_environment(const struct identity *user, struct buf *out);
