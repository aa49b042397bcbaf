/* `berth down`: stops the daemons and the jobs of a cluster on this host. */
#include <dirent.h>
#include <errno.h>
#include <grp.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "admin/web.h"

/* Root stops a user's cluster as that user, since all that it acts on is in the user's files. What
 * seems to be root's in a user's directory may be a link, or may soon be one. */
static int become_owner(const struct home *home, const struct stat *keys, struct error *err)
{
    if (geteuid() != 0)
        return 0;
    if (keys->st_uid == 0)
        return home_check_owner(home, err);
    if (setgroups(0, NULL) < 0 || setgid(keys->st_gid) < 0 || setuid(keys->st_uid) < 0)
        return fail_errno(err, "cannot become the cluster's owner");
    return 0;
}

/* Every node that ever ran here, whatever the configuration says now. */
static int agents_find(const struct home *home, daemon_vec *agents, struct error *err)
{
    vec_push(agents, daemon_of_agent(home, LOGIN_HOST));
    const char *path = path_join(home->path, "nodes");
    DIR *nodes = opendir(path);
    if (!nodes)
        return errno == ENOENT ? 0 : fail_errno(err, "cannot read %s", path);
    for (const struct dirent *entry; (entry = readdir(nodes));)
        if (entry->d_name[0] != '.')
            vec_push(agents, daemon_of_agent(home, entry->d_name));
    closedir(nodes);
    return 0;
}

/* All spools at once, since each may take KillWait. */
static int jobs_stop(daemon_vec *agents, struct error *err)
{
    int result = 0;
    vec_each (agent, agents) {
        const char *argv[] = {"berth-agent", "--stop-jobs", "--spool-dir", agent->spool_dir, NULL};
        if (access(agent->spool_dir, F_OK) == 0 && daemon_spawn(agent, argv, err) < 0)
            result = -1;
    }
    vec_each (agent, agents)
        if (agent->child && daemon_wait_success(agent, err) < 0)
            result = -1;
    return result < 0 ? fail_within(err, "some jobs may still be running") : 0;
}

/* The controller goes first, so that nothing new starts. The agents outlast the jobs, so that each
 * srun gets its tasks' last output; a second look finds any launch that was on its way to them. */
static int cluster_stop(const struct home *home, struct error *err)
{
    daemon_vec controller = {0}, agents = {0};
    vec_push(&controller, daemon_of_controller(home));
    bool failed = agents_find(home, &agents, err) < 0 || daemons_stop(&controller, err) < 0;
    if (!failed) {
        bool jobs_remain = jobs_stop(&agents, err) < 0;
        failed = daemons_stop(&agents, err) < 0 || jobs_remain || jobs_stop(&agents, err) < 0;
    }
    vec_free(&controller);
    vec_free(&agents);
    return failed ? -1 : 0;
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
    if (lstat(path_join(home.path, "keys"), &keys) < 0) {
        if (errno != ENOENT)
            return fail_errno(err, "cannot open %s", home.path);
        say("warning", "there is no cluster in %s", home.path);
        return 0;
    }
    if (become_owner(&home, &keys, err) < 0 || home_lock(&home, err) < 0)
        return -1;

    if (web_stop(&home, err) < 0 || cluster_stop(&home, err) < 0)
        return -1;
    printf("The cluster in %s is down, and its state is kept.\n", home.path);
    return 0;
}
