/* Finding this process's cgroups, and what it may do beneath them. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "cgroup/devices.h"
#include "cgroup/files.h"
#include "model/message.h"

const struct controller controllers[] = {
    {CGROUP_FREEZE, "freezer", NULL},    {CGROUP_CPU_TIME, "cpuacct", NULL},
    {CGROUP_MEMORY, "memory", "memory"}, {CGROUP_CPUSET, "cpuset", "cpuset"},
    {CGROUP_CPU_QUOTA, "cpu", "cpu"},    {CGROUP_DEVICES, "devices", NULL},
};

struct membership {
    const char *controllers; /* with commas between; "" for version 2 */
    const char *directory;
};

typedef VEC(struct membership) membership_vec;

static void read_lines(const char *path, struct arena *arena, string_vec *lines)
{
    struct buf text = {0};
    if (control_read(AT_FDCWD, path, &text))
        text_split(arena, buf_text(&text), "\n", lines);
    buf_free(&text);
}

/* The kernel writes a blank as \040. */
static const char *unescape(struct arena *arena, const char *text)
{
    struct buf plain = {0};
    for (const char *at = text; *at; at++) {
        bool is_escape = *at == '\\' && strspn(at + 1, "01234567") >= 3;
        buf_putc(&plain,
                 (char)(is_escape ? (at[1] - '0') * 64 + (at[2] - '0') * 8 + at[3] - '0' : *at));
        at += is_escape ? 3 : 0;
    }
    return arena_take(arena, &plain);
}

/* Where the mount of this line of mountinfo shows the cgroup, or NULL. */
static const char *find_in_mount(const char *line, const char *names, const char *cgroup,
                                 struct arena *arena)
{
    const char *kind = strstr(line, *names ? " - cgroup " : " - cgroup2 ");
    const char *first = arena_strndup(arena, names, strcspn(names, ","));
    if (!kind || (*names && !text_list_has(strrchr(kind, ' ') + 1, first)))
        return NULL;

    string_vec fields = {0};
    text_split(arena, line, " ", &fields);
    const char *directory = NULL;
    if (fields.count > 4) {
        const char *top = unescape(arena, fields.at[3]);
        size_t shared = text_equal(top, "/") ? 0 : strlen(top);
        if (strncmp(cgroup, top, shared) == 0 && (!cgroup[shared] || cgroup[shared] == '/'))
            directory = arena_printf(arena, "%s%s", unescape(arena, fields.at[4]),
                                     text_equal(cgroup + shared, "/") ? "" : cgroup + shared);
    }
    vec_free(&fields);
    return directory;
}

/* A later mount hides an earlier. */
static const char *find_directory(const string_vec *mounts, const char *names, const char *cgroup,
                                  struct arena *arena)
{
    const char *directory = NULL;
    for (size_t i = mounts->count; !directory && i--;)
        directory = find_in_mount(mounts->at[i], names, cgroup, arena);
    return directory;
}

/* Version 2 comes last, as the kernel lists it. */
static membership_vec find_memberships(const char *delegated, struct arena *arena)
{
    string_vec lines = {0}, mounts = {0};
    read_lines("/proc/self/cgroup", arena, &lines);
    read_lines("/proc/self/mountinfo", arena, &mounts);
    membership_vec found = {0};
    vec_each (line, &lines) {
        const char *names = strchr(*line, ':'), *cgroup = names ? strchr(++names, ':') : NULL;
        if (!cgroup || text_starts_with(cgroup, ":/.."))
            continue;
        struct membership own = {arena_strndup(arena, names, (size_t)(cgroup - names)), NULL};
        if (delegated && !*own.controllers)
            own.directory = find_directory(&mounts, "", delegated, arena);
        if (!own.directory || access(own.directory, F_OK) < 0)
            own.directory = find_directory(&mounts, own.controllers, cgroup + 1, arena);
        if (own.directory)
            vec_push(&found, own);
    }
    vec_free(&lines);
    vec_free(&mounts);
    return found;
}

static bool has_left_for_leaf(const struct membership *own)
{
    return !*own->controllers && text_equal(strrchr(own->directory, '/'), "/" DAEMONS_LEAF);
}

static unsigned powers_listed(int directory, const char *file)
{
    struct buf text = {0};
    control_read(directory, file, &text);
    for (char *at = buf_text(&text); (at = strpbrk(at, " \n"));)
        *at = ',';
    unsigned powers = 0;
    for (size_t i = 0; i < ARRAY_LEN(controllers); i++)
        if (controllers[i].v2 && text_list_has(buf_text(&text), controllers[i].v2))
            powers |= controllers[i].power;
    buf_free(&text);
    return powers;
}

/* The topmost cgroup may have both processes and controlled children. */
static bool is_topmost(int directory)
{
    return faccessat(directory, "cgroup.type", F_OK, 0) < 0;
}

static bool has_other_processes(int directory)
{
    struct buf text = {0};
    control_read(directory, "cgroup.procs", &text);
    char *own = xasprintf("%d\n", getpid());
    bool found = text.length && !text_equal(buf_text(&text), own);
    free(own);
    buf_free(&text);
    return found;
}

void cgroup_step_aside(void)
{
    struct arena arena = {0};
    membership_vec memberships = find_memberships(NULL, &arena);
    vec_each (own, &memberships) {
        if (*own->controllers || has_left_for_leaf(own))
            continue;
        int directory = directory_open(AT_FDCWD, own->directory);
        if (directory < 0)
            continue;
        if (powers_listed(directory, "cgroup.controllers") && !is_topmost(directory) &&
            !has_other_processes(directory)) {
            mkdirat(directory, DAEMONS_LEAF, 0755);
            if (control_write(directory, DAEMONS_LEAF "/cgroup.procs", "0") < 0)
                unlinkat(directory, DAEMONS_LEAF, AT_REMOVEDIR);
        }
        close(directory);
    }
    vec_free(&memberships);
    arena_free(&arena);
}

static unsigned powers_wanted(const Containment *wishes)
{
    if (!wishes->cgroups)
        return 0;
    return STEP_POWERS | (wishes->cores ? CGROUP_CPUSET | CGROUP_CPU_QUOTA : 0) |
           (wishes->devices ? CGROUP_DEVICES : 0);
}

static unsigned powers_of_v1(const char *names)
{
    unsigned powers = 0;
    for (size_t i = 0; i < ARRAY_LEN(controllers); i++)
        if (text_list_has(names, controllers[i].v1))
            powers |= controllers[i].power;
    return powers;
}

/* Takes from `*unexplained` the powers whose lack it gives a reason for. */
static unsigned powers_of_v2(const char *path, unsigned wanted, unsigned *unexplained,
                             struct warnings *obstacles)
{
    int directory = directory_open(AT_FDCWD, path);
    if (directory < 0)
        return 0;
    unsigned powers = powers_listed(directory, "cgroup.controllers") & wanted;
    if (powers && !is_topmost(directory) && has_other_processes(directory)) {
        warnings_add(obstacles, "other processes share %s, so start Berth in a cgroup of its own",
                     path);
        *unexplained &= ~powers;
        powers = 0;
    }
    close(directory);

    struct error err;
    if (wanted & CGROUP_DEVICES) {
        if (devices_check_filter(&err) == 0)
            powers |= CGROUP_DEVICES;
        else
            warnings_add(obstacles, "%s", err.message);
        *unexplained &= ~(unsigned)CGROUP_DEVICES;
    }
    return powers | (wanted & (CGROUP_FREEZE | CGROUP_CPU_TIME));
}

CgroupTree *cgroup_tree_plan(const char *name, const char *delegated, const Containment *wishes,
                             struct arena *arena, struct warnings *obstacles)
{
    CgroupTree *tree = MESSAGE_NEW(arena, cgroup_tree);
    unsigned wanted = powers_wanted(wishes), unexplained = wanted;
    membership_vec memberships = find_memberships(delegated, arena);
    vec_each (own, &memberships) {
        bool is_unified = !*own->controllers;
        unsigned powers = is_unified ? wanted : powers_of_v1(own->controllers);
        const char *parent =
            has_left_for_leaf(own) ? dirname(arena_strdup(arena, own->directory)) : own->directory;
        if (!(powers & wanted))
            continue;
        if (access(parent, W_OK) < 0) {
            warnings_add(obstacles, "no right to make cgroups: %s", strerror(errno));
            unexplained &= ~powers;
            continue;
        }
        if (is_unified && !(powers = powers_of_v2(parent, wanted, &unexplained, obstacles)))
            continue;

        CgroupRoot *root = MESSAGE_NEW(arena, cgroup_root);
        root->path = arena_printf(arena, "%s/%s", parent, name);
        root->powers = powers;
        root->is_unified = is_unified;
        MESSAGE_APPEND(arena, tree, roots, root);
        wanted &= ~powers;
    }
    for (size_t i = 0; memberships.count && i < ARRAY_LEN(controllers); i++)
        if (controllers[i].power & wanted & unexplained)
            warnings_add(obstacles, "no %s controller is at hand", controllers[i].v1);
    if (wanted && !memberships.count)
        warnings_add(obstacles, "no cgroups are mounted");
    vec_free(&memberships);
    return tree;
}
