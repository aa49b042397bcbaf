/* The directory of a cluster on this host:
 *
 *     run/          the sockets that commands use, and the pid files
 *     state/        the controller's store
 *     keys/, log/
 *     nodes/NODE/   each agent's run/ and spool/
 *     login/        the same for the agent that is no node, through which srun reaches steps
 *     started-with  the options of `berth up`
 *     web-options   and those for berth-web
 *     slurm.conf    if `berth up` wrote one */
#pragma once

#include "admin/admin.h"

struct home {
    const char *path;
    bool is_default;
    const char *conf; /* as last started; NULL if it never was */
    bool emulate, hooks;
};

/* `dir` is the value of --dir, or NULL. */
struct home home_find(const char *dir);
/* Makes what is missing. If root starts a cluster, others can reach its sockets and nothing else;
 * anyone else's is closed to them. */
int home_create(const struct home *home, struct error *err);
/* Fails if the directory is another user's, who could put their own files in place of ours. */
int home_check_owner(const struct home *home, struct error *err);

/* Waits for any other `up` or `down`, and keeps them out until this program exits. */
int home_lock(const struct home *home, struct error *err);

/* Read and write `conf`, `emulate` and `hooks`. */
int home_recall(struct home *home, struct error *err);
int home_remember(const struct home *home, struct error *err);

/* For messages: "berth down --dir D". */
NEVER_NULL const char *home_command(const struct home *home, const char *command);

/* Writes a slurm.conf, and a gres.conf if need be, in which this host is the one node. */
int home_write_conf(const struct home *home, struct error *err);
/* This host's name up to the first dot. */
NEVER_NULL const char *host_short_name(void);
