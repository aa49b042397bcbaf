#include "shepherd/hook.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <pwd.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/log.h"
#include "base/program.h"
#include "base/text.h"
#include "shepherd/user.h"
#include "wire/endpoints.h"

#define SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
#define SERIAL_LOCK "hooks.lock" /* in the spool */

enum {
    MOST_OUTPUT_BYTES = 4096,
    MOST_LAST_LINE_BYTES = 200,
};

struct runner {
    const Hook *hook;
    struct arena *arena;
    struct identity user;
    string_vec environment;
    int64_t deadline_ms;
};

static int find_user(struct runner *runner, struct error *err)
{
    const char *name = runner->hook->user;
    uint64_t uid = geteuid();
    bool is_number = !*name || text_to_number(name, UINT32_MAX - 1, &uid);
    const struct passwd *entry = is_number ? getpwuid((uid_t)uid) : getpwnam(name);
    if (!entry)
        return is_number && uid == geteuid()
                   ? 0
                   : fail(err, ERR_NOT_FOUND, "this host knows no user %s", name);

    JobRecord owner = JOB_RECORD__INIT;
    owner.uid = entry->pw_uid;
    owner.gid = entry->pw_gid;
    owner.user = arena_strdup(runner->arena, entry->pw_name);
    vec_push(&runner->environment, arena_printf(runner->arena, "HOME=%s", entry->pw_dir));
    vec_push(&runner->environment, arena_printf(runner->arena, "USER=%s", owner.user));
    vec_push(&runner->environment, arena_printf(runner->arena, "LOGNAME=%s", owner.user));
    return user_find(&runner->user, &owner, runner->arena, err);
}

/* The controller has no name service, and leaves the group's name to us. */
static void add_variable(struct runner *runner, const char *variable)
{
    const char *at = variable;
    uint64_t gid;
    vec_push(&runner->environment, variable);
    if (scan_word_nocase(&at, "SLURM_JOB_GID=") && scan_number(&at, &gid)) {
        const struct group *group = getgrgid((gid_t)gid);
        if (group)
            vec_push(&runner->environment,
                     arena_printf(runner->arena, "SLURM_JOB_GROUP=%s", group->gr_name));
    }
}

static void gather_environment(struct runner *runner, const Charge *charge, const char *mark)
{
    struct arena *arena = runner->arena;
    add_variable(runner, arena_printf(arena, "PATH=%s:" SYSTEM_PATH, charge->bin_dir));
    add_variable(runner, arena_printf(arena, RUN_DIR_VARIABLE "=%s", charge->run_dir));
    add_variable(runner, mark);
    for (size_t i = 0; i < runner->hook->n_environment; i++)
        add_variable(runner, runner->hook->environment[i]);
    vec_push(&runner->environment, NULL);
}

static int enter(const void *user, struct error *err)
{
    setsid();
    if (user_become(user, err) < 0)
        return -1;
    return chdir("/") < 0 ? fail_errno(err, "cannot enter /") : 0;
}

/* Returns the last line. */
static const char *log_output(const struct runner *runner, struct buf *output)
{
    string_vec lines = {0};
    text_split(runner->arena, buf_text(output), "\r\n", &lines);
    vec_each (line, &lines)
        log_info("%s: %s", runner->hook->title, *line);
    const char *last = lines.count ? vec_last(&lines) : "";
    vec_free(&lines);
    return arena_strndup(runner->arena, last, MIN(strlen(last), (size_t)MOST_LAST_LINE_BYTES));
}

static int run_one(const struct runner *runner, const char *path, struct error *err)
{
    const Hook *hook = runner->hook;
    const char **argv = ARENA_ARRAY(runner->arena, const char *, hook->n_arguments + 2);
    argv[0] = path;
    for (size_t i = 0; i < hook->n_arguments; i++)
        argv[i + 1] = hook->arguments[i];
    struct program program = {
        .argv = argv,
        .environment = runner->environment.at,
        .deadline_ms = runner->deadline_ms,
        .capture = CAPTURE_OUTPUT_AND_ERRORS,
        .most_bytes = MOST_OUTPUT_BYTES,
        .prepare = enter,
        .context = &runner->user,
    };
    struct buf output = {0};
    int result = program_run(&program, &output, err);
    const char *last = log_output(runner, &output);
    if (result < 0 && *last)
        error_set(err, err->code, "%s: %s", err->message, last);
    buf_free(&output);
    return result;
}

/* A directory with no scripts in it is no fault, and one that cannot be read is. */
static int run_matches(const struct runner *runner, struct error *err)
{
    const char *pattern = runner->hook->program;
    glob_t found = {0};
    int status = glob(pattern, GLOB_ERR | GLOB_MARK, NULL, &found), result = 0;
    if (status && status != GLOB_NOMATCH)
        result = fail_errno(err, "cannot list %s", pattern);
    for (size_t i = 0; result == 0 && i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        if (path[strlen(path) - 1] != '/')
            result = run_one(runner, path, err);
    }
    globfree(&found);
    return result;
}

/* The lock goes with this process. Whoever holds it has a time limit. */
static int wait_for_turn(const Charge *charge, struct arena *arena, struct error *err)
{
    const char *path = arena_printf(arena, "%s/" SERIAL_LOCK, charge->spool_dir);
    int fd = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) < 0)
        return fail_errno(err, "cannot lock %s", path);
    return 0;
}

static int run(struct runner *runner, const Charge *charge, const char *mark, struct error *err)
{
    const Hook *hook = runner->hook;
    if (find_user(runner, err) < 0 ||
        (hook->serial && wait_for_turn(charge, runner->arena, err) < 0))
        return -1;
    gather_environment(runner, charge, mark);
    runner->deadline_ms = program_deadline(hook->time_limit);
    if (hook->is_pattern && strpbrk(hook->program, "*?["))
        return run_matches(runner, err);
    return run_one(runner, hook->program, err);
}

void hook_run(const Charge *charge, const char *mark, StepResult *result, struct arena *arena)
{
    struct runner runner = {.hook = charge->launch->hook, .arena = arena};
    struct error err;
    if (run(&runner, charge, mark, &err) < 0) {
        struct buf failure = {0};
        text_put_printable(&failure, err.message);
        result->failure = arena_take(arena, &failure);
        result->exit_code = 1;
        if (err.code == ERR_BUSY)
            result->cause = STEP_RESULT__CAUSE__TERMINATED;
    }
    vec_free(&runner.environment);
}
