#include "shepherd/task.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/file.h"
#include "base/log.h"
#include "base/processes.h"
#include "base/text.h"
#include "ledger/step_id.h"
#include "model/programs.h"
#include "shepherd/binding.h"
#include "shepherd/containment.h"
#include "shepherd/environment.h"
#include "shepherd/gpus.h"
#include "shepherd/pmi.h"
#include "shepherd/receiver.h"
#include "shepherd/scratch.h"
#include "shepherd/task_hooks.h"
#include "shepherd/terminal.h"

enum {
    LOG_PATIENCE_MS = 1000
};

static PRINTF(1, 2) void complain(const char *format, ...)
{
    struct buf line = {0};
    buf_puts(&line, NOTICE_PREFIX);
    va_list args;
    va_start(args, format);
    text_put_message(&line, format, args);
    va_end(args);
    write_all(STDERR_FILENO, line.data, line.length);
    buf_free(&line);
}

/* The submitter's soft limits, as far as this node's hard ones allow. */
static void set_limits(const Process *process)
{
    for (size_t i = 0; i < process->n_limits; i++) {
        struct rlimit limit;
        if (getrlimit(process->limits[i]->resource, &limit) < 0)
            continue;
        rlim_t wanted = MIN((rlim_t)process->limits[i]->soft, limit.rlim_max);
        if (wanted != limit.rlim_cur) {
            limit.rlim_cur = wanted;
            setrlimit(process->limits[i]->resource, &limit);
        }
    }
}

static int open_stream(const struct task_start *start, int standard, struct arena *arena,
                       struct error *err)
{
    struct destination to = step_destination(start->step, start->task, standard, arena);
    if (to.kind == TO_NOWHERE)
        return standard;
    if (to.kind == TO_SRUN)
        return start->streams[standard];
    if (to.kind == TO_OUTPUT)
        return STDOUT_FILENO;
    if (standard != STDIN_FILENO)
        return log_file_open(to.path, step_truncates(start->step, start->task, to.path, arena),
                             err);
    int fd = open(to.path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    return fd < 0 ? fail_errno(err, "cannot open %s", to.path) : fd;
}

/* All three lead nowhere first, or a log named /dev/stderr would be the agent's. */
static int open_streams(const struct task_start *start, struct arena *arena, struct error *err)
{
    if (standard_streams_silence() < 0)
        return fail_errno(err, "cannot open /dev/null");
    for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; standard++) {
        int fd = open_stream(start, standard, arena, err);
        if (fd < 0)
            return -1;
        if (dup2(fd, standard) < 0)
            return fail_errno(err, "cannot set up descriptor %d", standard);
    }
    return 0;
}

static void enter_work_dir(const char *path)
{
    if (chdir(path) == 0)
        return;
    complain("couldn't chdir to `%s': %s: going to /tmp instead", path, strerror(errno));
    if (chdir("/tmp") < 0)
        _exit(1);
}

/* A script must find srun, wherever Berth is installed. */
static void inherit_login(const struct task_start *start, struct environment *environment)
{
    struct buf block = {0};
    user_login_environment(start->user, &block);
    struct environment login = {.arena = environment->arena};
    environment_inherit(&login, block.data, block.length);

    const char *path = environment_find(&login, "PATH"), *own = start->step->charge->bin_dir;
    string_vec directories = {0};
    text_split(login.arena, path, ":", &directories);
    if (*own && !text_is_among(own, directories.at, directories.count)) {
        const char *longer = arena_printf(login.arena, "PATH=%s:%s", own, path);
        environment_inherit(environment, longer, strlen(longer));
    }
    environment_inherit(environment, block.data, block.length);
    vec_free(&directories);
    environment_free(&login);
    buf_free(&block);
}

static int gather_environment(const struct task_start *start, struct environment *environment,
                              struct error *err)
{
    const struct step *step = start->step;
    if (environment_describe_task(environment, step, start->task, err) < 0 ||
        pmi_await_greeting(step, start->pmi_fd, environment, err) < 0)
        return -1;
    const ProtobufCBinaryData *exported = &step->charge->payload->environment;
    environment_inherit(environment, exported->data, exported->len);
    if (step->process->login_environment)
        inherit_login(start, environment);
    vec_push(&environment->variables, NULL);
    return 0;
}

/* The submitter's TMPDIR is often a directory that only their login host has. */
static void prepare_tmpdir(const char *scratch, const struct error *trouble, struct arena *arena)
{
    if (scratch) {
        setenv("SLURM_TMPDIR", scratch, 1);
    } else {
        complain("this job has no private scratch space: %s", trouble->message);
        unsetenv("SLURM_TMPDIR");
        scratch = "/tmp";
    }
    const char *path = scratch_choose_tmpdir(scratch, getenv("TMPDIR"), arena);
    struct error err;
    if (!text_equal(path, scratch) && directory_create(path, 0700, &err) < 0) {
        complain("%s: setting TMPDIR to %s", err.message, scratch);
        path = scratch;
    }
    setenv("TMPDIR", path, 1);
}

/* Ends in a NULL. */
static int gather_command(const struct task_start *start, struct arena *arena, string_vec *words,
                          struct error *err)
{
    const struct step *step = start->step;
    uint32_t rank = step->ranks[start->task] - step->first_rank;
    if (program_of_rank(step->process, rank, arena, words, err) < 0)
        return -1;
    if (start->script)
        words->at[0] = start->script;
    vec_push(words, NULL);
    return 0;
}

/* A bare name is looked for on PATH, and then in the working directory. */
static _Noreturn void execute(const struct task_start *start, const char **argv,
                              struct arena *arena)
{
    const char *program = argv[0];
    if (start->step->request && start->step->request->copy)
        receiver_run(start->step);
    execvp(program, (char **)argv);
    int cause = errno;
    if (!strchr(program, '/') && access(program, F_OK) == 0) {
        execvp(arena_printf(arena, "./%s", program), (char **)argv);
        cause = errno;
    }
    if (start->script && cause == ENOENT) {
        const ProtobufCBinaryData *text = &start->step->charge->payload->script;
        char *first = arena_strndup(arena, (const char *)text->data, MIN(text->len, (size_t)256));
        complain("execve(): bad interpreter (%.*s): %s", (int)strcspn(first, "\n"), first,
                 strerror(cause));
    } else {
        complain("execve(): %s: %s", program, strerror(cause));
    }
    _exit(cause);
}

static int prepare(const struct task_start *start, struct arena *arena, struct error *err)
{
    const Process *process = start->step->process;
    close(CLAIM_FD);
    close(LIFELINE_FD);
    setsid();
    if (step_has_terminal(start->step, start->task))
        terminal_take(start->streams);
    processes_reset_signals();
    struct error trouble;
    const char *scratch = scratch_make(start->step, start->user, arena, &trouble);
    if (containment_enter(start->step, err) < 0 || user_become(start->user, err) < 0)
        return -1;

    /* After the change of user, which would clear it. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != start->shepherd)
        return fail(err, ERR_SYSTEM, "the shepherd died");

    umask(process->umask & 0777);
    struct environment environment = {.arena = arena};
    if (open_streams(start, arena, err) < 0 || gather_environment(start, &environment, err) < 0)
        return -1;
    environ = (char **)environment.variables.at;
    if (binding_apply(start->step, start->task, err) < 0)
        return -1;
    gpus_report(start->step, start->task);
    enter_work_dir(process->work_dir);
    prepare_tmpdir(scratch, &trouble, arena);
    set_limits(process);
    return 0;
}

/* The task counts as started, so that the others run theirs meanwhile. */
static void run_prologs(const struct task_start *start)
{
    if (!task_has_prologs(start->step))
        return;
    struct error err;
    close(start->failure_fd);
    if (task_hooks_before(start->step, &err) < 0) {
        complain("%s", err.message);
        _exit(1);
    }
}

void task_run(const struct task_start *start)
{
    struct arena arena = {0};
    struct error err;
    string_vec words = {0};
    if (gather_command(start, &arena, &words, &err) == 0 && prepare(start, &arena, &err) == 0) {
        run_prologs(start);
        execute(start, words.at, &arena);
    }
    dprintf(start->failure_fd, "%s\n", err.message);
    _exit(1);
}

void task_run_epilogs(const struct task_start *start)
{
    struct arena arena = {0};
    struct environment environment = {.arena = &arena};
    struct error err, trouble;
    setsid();
    processes_reset_signals();
    const char *scratch = scratch_make(start->step, start->user, &arena, &trouble);
    int result = containment_enter(start->step, &err);
    closefrom(STDERR_FILENO + 1);
    if (result < 0 || user_become(start->user, &err) < 0 ||
        gather_environment(start, &environment, &err) < 0) {
        log_warning("a task epilog of job %u cannot run: %s", start->step->job->id, err.message);
        _exit(1);
    }
    int log_fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    standard_streams_silence();
    environ = (char **)environment.variables.at;
    setenv("SLURM_TASK_PID", arena_printf(&arena, "%d", start->ended), 1);
    umask(start->step->process->umask & 0777);
    enter_work_dir(start->step->process->work_dir);
    prepare_tmpdir(scratch, &trouble, &arena);
    task_hooks_after(start->step, log_fd);
    _exit(0);
}

void task_append_to_log(const struct identity *user, const char *path, const char *line)
{
    int done[2];
    if (pipe2(done, O_CLOEXEC) < 0)
        return;
    if (fork() == 0) {
        struct error ignored;
        close(CLAIM_FD);
        close(LIFELINE_FD);
        int fd = user_become(user, &ignored) < 0
                     ? -1
                     : open(path, O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
        _exit(fd < 0 || write_all(fd, line, strlen(line)) < 0);
    }
    close(done[1]);
    poll(&(struct pollfd){.fd = done[0], .events = POLLIN}, 1, LOG_PATIENCE_MS);
    close(done[0]);
}
