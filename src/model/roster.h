/* Who may use the cluster: the tree of associations, and the QOS.
 *
 * An association or a QOS comes to be when it is first named, and stays at the same address for as
 * long as the roster does, so jobs may point to it. It is *listed* while sacctmgr has a record
 * of it. One that is not has no limits and one share, which is how a site with no accounts at all
 * still has fair share. Nothing here checks a record: core/ does, before it puts one. */
#pragma once

#include "model/account.pb-c.h"
#include "model/tres.h"

#define ACCOUNT_ROOT "root"

/* The QOS of a job that names none, unless its association has a default. */
#define QOS_DEFAULT "normal"

struct association {
    uint32_t index; /* dense, for those who keep more about each */
    bool is_listed;
    const AssociationRecord *record; /* valid until it is next put or removed */
    struct association *parent;      /* NULL for the root */
    VEC(struct association *) children;
    VEC(struct association *) variants; /* of a user's: its siblings that are for one partition */
    struct buf key;
    struct arena arena;
};

struct qos {
    uint32_t index;
    bool is_listed;
    const char *name;
    const QosRecord *record;
    struct arena arena;
};

struct user {
    bool is_listed;
    const char *name;
    const UserRecord *record;
    VEC(struct association *) associations; /* listed or not */
    struct arena arena;
};

struct roster {
    struct tres_names tres;
    struct association *root;
    VEC(struct association *) associations; /* by index */
    VEC(struct qos *) qos;
    VEC(struct user *) users;
    uint32_t last_association_id, last_qos_id; /* the highest that a record has had */
    uint64_t edition; /* changes whenever an association or a QOS is put or removed */
    uint64_t layout;  /* changes when an association moves, or one for a partition comes or goes */
    struct map associations_by_key, qos_by_name, users_by_name;
    struct arena arena;
    struct buf key;
};

/* With the root and QOS_DEFAULT, both listed. */
NEVER_NULL struct roster *roster_create(void);
/* Adds the user root, an administrator in the root account, as every site has. */
void roster_list_root_user(struct roster *roster);
void roster_destroy(struct roster *roster);

/* Names that are "" are not given: an account's own association has no user, and no account means
 * the root. These make what does not exist yet, unlisted. */
NEVER_NULL struct association *roster_association(struct roster *roster, const char *account,
                                                  const char *user, const char *partition);
NEVER_NULL struct qos *roster_qos(struct roster *roster, const char *name);
NEVER_NULL struct user *roster_user(struct roster *roster, const char *name);

/* These give what is listed, or NULL. */
struct association *roster_find_association(struct roster *roster, const char *account,
                                            const char *user, const char *partition);
struct qos *roster_find_qos(const struct roster *roster, const char *name);
struct user *roster_find_user(const struct roster *roster, const char *name);

/* Each lists a copy of the record. An account's parent must not be beneath it. */
NEVER_NULL struct association *roster_put_association(struct roster *roster,
                                                      const AssociationRecord *record);
NEVER_NULL struct qos *roster_put_qos(struct roster *roster, const QosRecord *record);
NEVER_NULL struct user *roster_put_user(struct roster *roster, const UserRecord *record);
/* An association stays where it is in the tree, unlisted. */
void roster_remove_association(struct roster *roster, struct association *association);
void roster_remove_qos(struct roster *roster, struct qos *qos);
void roster_remove_user(struct user *user);

/* The user's listed association for that partition, or else `association` itself. */
NEVER_NULL struct association *association_in(struct association *association,
                                              const char *partition);
/* Whether it is `ancestor`, or beneath it. */
bool association_is_within(const struct association *association,
                           const struct association *ancestor);
