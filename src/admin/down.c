/* `berth down`: stops the daemons of a cluster on this host, and then its jobs. */
#include <dirent.h>
#include <errno.h>
#include <grp.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "admin/daemon.h"

/* Root stops a user's cluster as that user, since all that it acts on is in the user's files. */
static int become_owner(const struct stat *keys, struct error *err)
{
    if (geteuid() != 0 || keys->st_uid == 0)
        return 0;
    if (setgroups(0, NULL) < 0 || setgid(keys->st_gid) < 0 || setuid(keys->st_uid) < 0)
        return fail_errno(err, "cannot become the cluster's owner");
    return 0;
}

/* Every node that ever ran here, whatever the configuration says now. */
static int daemons_find(const struct home *home, daemon_vec *daemons, struct error *err)
{
    vec_push(daemons, daemon_of_controller(home));
    vec_push(daemons, daemon_of_agent(home, LOGIN_HOST));
    const char *path = path_join(home->path, "nodes");
    DIR *nodes = opendir(path);
    if (!nodes)
        return errno == ENOENT ? 0 : fail_errno(err, "cannot read %s", path);
    for (const struct dirent *entry; (entry = readdir(nodes));)
        if (entry->d_name[0] != '.')
            vec_push(daemons, daemon_of_agent(home, entry->d_name));
    closedir(nodes);
    return 0;
}

/* All spools at once, since each may take KillWait. */
static int jobs_stop(daemon_vec *daemons, struct error *err)
{
    int result = 0;
    vec_each (agent, daemons) {
        const char *argv[] = {"berth-agent", "--stop-jobs", "--spool-dir", agent->spool_dir, NULL};
        if (agent->host && access(agent->spool_dir, F_OK) == 0 &&
            daemon_spawn(agent, argv, err) < 0)
            result = -1;
    }
    vec_each (agent, daemons)
        if (agent->child && daemon_wait_success(agent, err) < 0)
            result = -1;
    return result < 0 ? fail_within(err, "some jobs may still be running") : 0;
}

int down_main(int argc, char **argv, struct error *err)
{
    const char *dir = NULL;
    const struct command_option options[] = {
        {"dir", "D", &dir, "the cluster's directory (~/.local/state/berth)"},
        {0},
    };
    options_parse(argc, argv,
                  "berth down [--dir D]\n\n"
                  "Stops a cluster that `berth up` started, with its running jobs. Its waiting\n"
                  "jobs and its history are kept for the next `berth up`.",
                  options, NULL);

    struct home home = home_find(dir);
    struct stat keys;
    if (stat(path_join(home.path, "keys"), &keys) < 0) {
        if (errno != ENOENT)
            return fail_errno(err, "cannot open %s", home.path);
        say("warning", "there is no cluster in %s", home.path);
        return 0;
    }
    if (become_owner(&keys, err) < 0 || home_lock(&home, err) < 0)
        return -1;

    daemon_vec daemons = {0};
    bool failed = daemons_find(&home, &daemons, err) < 0 || daemons_stop(&daemons, err) < 0 ||
                  jobs_stop(&daemons, err) < 0;
    vec_free(&daemons);
    if (failed)
        return -1;
    printf("The cluster in %s is down, and its state is kept.\n", home.path);
    return 0;
}
