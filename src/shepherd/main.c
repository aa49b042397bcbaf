/* berth-shepherd: from the agent's charge to the result in the claim. */
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/flags.h"
#include "base/log.h"
#include "ledger/step_id.h"
#include "model/message.h"
#include "shepherd/account.h"
#include "shepherd/claim.h"
#include "shepherd/containment.h"
#include "shepherd/hook.h"
#include "shepherd/log_reader.h"
#include "shepherd/nursery.h"
#include "shepherd/shepherd.h"

static const Charge *read_charge(struct arena *arena)
{
    struct stat status;
    if (fstat(STDIN_FILENO, &status) < 0 || !S_ISREG(status.st_mode))
        return NULL;
    size_t size = (size_t)status.st_size;
    void *packed = xmalloc(size);
    const Charge *charge = NULL;
    if (pread(STDIN_FILENO, packed, size, 0) == status.st_size)
        charge = MESSAGE_UNPACK(arena, charge, packed, size);
    free(packed);
    return charge && charge->launch && charge->launch->key ? charge : NULL;
}

/* Returns a descriptor for the two that matter. Any others that could stop it stay blocked. */
static int catch_signals(struct error *err)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    sigaddset(&set, SIGTERM);
    int fd = signalfd(-1, &set, SFD_CLOEXEC);
    sigaddset(&set, SIGPIPE);
    sigaddset(&set, SIGHUP);
    sigaddset(&set, SIGINT);
    sigprocmask(SIG_SETMASK, &set, NULL);
    return fd < 0 ? fail_errno(err, "cannot catch signals") : fd;
}

/* From here on the step counts as started. Returns its mark. */
static const char *begin(struct arena *arena, struct error *err)
{
    uint64_t random;
    if (getrandom(&random, sizeof random, 0) != sizeof random) {
        error_set_errno(err, "cannot get random bytes");
        return NULL;
    }
    ClaimEntry entry = CLAIM_ENTRY__INIT;
    entry.pid = (uint32_t)getpid();
    entry.mark = arena_printf(arena, "BERTH_STEP_MARK=%016" PRIx64, random);
    return claim_append(&entry, err) < 0 ? NULL : entry.mark;
}

/* No user can write to the directory, so the path is safe for root to open. */
static int write_script(struct shepherd *shepherd, struct error *err)
{
    const Charge *charge = shepherd->step.charge;
    const struct identity *user = &shepherd->user;
    shepherd->script = arena_printf(&shepherd->arena, "%s/" SPOOL_SCRIPTS "/%s", charge->spool_dir,
                                    step_name_of(step_id_of(charge->launch->key)).text);
    int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, fd = open(shepherd->script, flags, 0500);
    if (fd < 0 && unlink(shepherd->script) == 0) /* left by a crash of the host */
        fd = open(shepherd->script, flags, 0500);

    int result = 0;
    if (fd < 0 || write_all(fd, charge->payload->script.data, charge->payload->script.len) < 0 ||
        (user->is_other && fchown(fd, user->uid, user->gid) < 0))
        result = fail_errno(err, "cannot write %s", shepherd->script);
    if (fd >= 0)
        close(fd);
    return result;
}

/* Returns false, with the result filled in, if the step cannot start. */
static bool prepare(struct shepherd *shepherd, const Charge *charge, const char *mark)
{
    struct step *step = &shepherd->step;
    struct error err;
    if (step_open(step, charge, mark, &shepherd->arena, &err) < 0 ||
        user_find(&shepherd->user, step->job, &shepherd->arena, &err) < 0) {
        shepherd_fail(shepherd, err.message);
        return false;
    }
    if (!step->request && !charge->payload->script.len) {
        shepherd_fail(shepherd, "the controller's copy of its script is missing or damaged");
        return false;
    }
    if (containment_open(&err) < 0 || containment_confine(step, &shepherd->arena, &err) < 0 ||
        (!step->request && write_script(shepherd, &err) < 0)) {
        shepherd_fail(shepherd, err.message);
        shepherd->result.cause = STEP_RESULT__CAUSE__NODE_FAULT;
        return false;
    }
    return true;
}

static int shepherd_hook(struct arena *arena, const Charge *charge, struct error *err)
{
    const char *mark = catch_signals(err) < 0 ? NULL : begin(arena, err);
    if (!mark)
        return -1;
    StepResult result = STEP_RESULT__INIT;
    hook_run(charge, mark, &result, arena);
    result.key = charge->launch->key;
    result.end_time = clock_now();
    ClaimEntry entry = CLAIM_ENTRY__INIT;
    entry.result = &result;
    return claim_append(&entry, err);
}

static int shepherd_step(struct shepherd *shepherd, const Charge *charge, struct error *err)
{
    int signal_fd = catch_signals(err);
    const char *mark = signal_fd < 0 ? NULL : begin(&shepherd->arena, err);
    if (!mark)
        return -1;

    StepResult *result = &shepherd->result;
    step_result__init(result);
    result->usage = MESSAGE_NEW(&shepherd->arena, usage);
    if (prepare(shepherd, charge, mark))
        shepherd_run(shepherd, signal_fd);
    if (shepherd->script)
        unlink(shepherd->script);

    if (shepherd->oom_kills && result->cause == STEP_RESULT__CAUSE__EXITED) {
        result->cause = STEP_RESULT__CAUSE__OUT_OF_MEMORY;
        result->exit_code = 0;
        result->exit_signal = SIGNAL_OUT_OF_MEMORY;
    }
    if (result->cause == STEP_RESULT__CAUSE__NOT_STARTED ||
        result->cause == STEP_RESULT__CAUSE__NODE_FAULT) {
        result->exit_code = 1;
        result->exit_signal = 0;
    }
    result->key = charge->launch->key;
    result->end_time = clock_now();
    account_total(result->usage);
    containment_close();

    ClaimEntry entry = CLAIM_ENTRY__INIT;
    entry.result = result;
    return claim_append(&entry, err);
}

int main(int argc, char **argv)
{
    static struct shepherd shepherd;
    if (argc == 2 && strcmp(argv[1], LOG_READER_TITLE) == 0)
        return log_reader_main();
    if (argc != 2 || strcmp(argv[1], NURSERY_TITLE) != 0)
        return flags_turn_away("berth-shepherd", "berth-agent",
                               "Sees one step through on one node.", argc, argv);
    if (!nursery_run())
        return 0;

    const Charge *charge = read_charge(&shepherd.arena);
    if (!charge) {
        log_error("a shepherd cannot read its charge");
        return 1;
    }
    memset(argv[1], 0, sizeof NURSERY_TITLE);
    snprintf(argv[1], sizeof NURSERY_TITLE, "%s",
             step_name_of(step_id_of(charge->launch->key)).text);
    struct error err;
    if ((charge->launch->hook ? shepherd_hook(&shepherd.arena, charge, &err)
                              : shepherd_step(&shepherd, charge, &err)) < 0) {
        log_error("step %s: %s", step_name_of(step_id_of(charge->launch->key)).text, err.message);
        return 1;
    }
    return 0;
}
