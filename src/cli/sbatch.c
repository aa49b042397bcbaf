/* sbatch: submits a job script. Workflows run it thousands of times, so it makes one request and
 * looks up no names. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/sizes.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/job_command.h"
#include "options/options.h"

struct sbatch {
    struct arena arena;
    struct options options;
    struct buf script, environment;
    struct client client;
};

static bool is_readable_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISDIR(status.st_mode) && access(path, R_OK) == 0;
}

/* A script that is not here may be in the job's directory or, by a bare name, on the PATH. */
static const char *find_script(struct arena *arena, const JobSpec *job)
{
    const char *typed = job->process->command, *search = getenv("PATH");
    if (*typed == '/')
        return typed;
    const char *here = arena_printf(arena, "%s/%s", job->submit_dir, typed);
    if (access(typed, F_OK) == 0)
        return here;

    string_vec places = {0};
    vec_push(&places, job->process->work_dir);
    if (search && !strchr(typed, '/'))
        text_split(arena, search, ":", &places);
    const char *found = NULL;
    for (size_t i = 0; i < places.count && !found; i++) {
        const char *path = arena_printf(arena, "%s/%s", places.at[i], typed);
        found = is_readable_file(path) ? path : NULL;
    }
    vec_free(&places);
    return found ? found : here;
}

/* What sbatch is willing to read is more than the limit that a site has by default. */
static int refuse_script(struct error *err)
{
    if (err->code != ERR_LIMIT)
        return -1;
    return fail(err, ERR_LIMIT,
                "the script has more than %d MiB, and the limit is 4 MiB unless the site raises "
                "max_script_size",
                MOST_INPUT_BYTES >> 20);
}

/* `*path` is where the script was found, or "" if it was in no file. */
static int load_script(struct sbatch *sbatch, const char **path, struct error *err)
{
    const struct options *options = &sbatch->options;
    const char *typed = options->job->process->command;
    *path = "";
    if (options->flags.wrap) {
        buf_printf(&sbatch->script, "#!/bin/sh\n# From sbatch --wrap.\n\n%s\n",
                   options->flags.wrap);
        return 0;
    }
    if (*typed)
        *path = find_script(&sbatch->arena, options->job);
    /* Opening /dev/stdin anew fails if it is a socket, or another user's pipe. */
    if (!*typed || text_equal(typed, "/dev/stdin"))
        return file_read_fd(STDIN_FILENO, "the script", MOST_INPUT_BYTES, &sbatch->script, err) < 0
                   ? refuse_script(err)
                   : 0;

    const char *name = access(typed, F_OK) == 0 ? typed : *path;
    if (file_read(name, MOST_INPUT_BYTES, &sbatch->script, err) == 0)
        return 0;
    if (text_find_lookalike(typed) && err->code == ERR_NOT_FOUND)
        return fail(err, ERR_NOT_FOUND, "Unable to open file %s: it has %s", typed,
                    text_find_lookalike(typed));
    return err->code == ERR_NOT_FOUND
               ? fail(err, ERR_NOT_FOUND, "Unable to open file %s: there is no such file", typed)
               : refuse_script(err);
}

/* Clients take the id from the last word of both streams together, so nothing may follow this. */
static void show_id(const struct command_flags *flags, const Submitted *submitted)
{
    if (flags->quiet && !flags->parsable)
        return;
    printf("%s%" PRIu32, flags->parsable ? "" : "Submitted batch job ", submitted->id);
    if (flags->clusters)
        printf("%s%s", flags->parsable ? ";" : " on cluster ", submitted->cluster);
    putchar('\n');
    fflush(stdout);
}

/* The script's own status, or 1 if the job failed in some other way. */
static int await_end(struct sbatch *sbatch, uint32_t id)
{
    StepKey key = STEP_KEY__INIT;
    key.job = id;
    Await await = AWAIT__INIT;
    await.until = AWAIT__UNTIL__JOB_ENDED;
    await.key = &key;
    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_AWAIT;
    request.await = &await;

    struct error err;
    const Reply *reply = client_call(&sbatch->client, &request, &sbatch->arena, &err);
    if (!reply || !reply->n_jobs) {
        cli_error("cannot tell how job %" PRIu32 " ended: %s", id,
                  reply ? "see sacct" : err.message);
        return 1;
    }
    const JobRecord *job = reply->jobs[0];
    if (job->state == JOB_STATE__FAILED && *job->reason_detail) /* it may have no log to say so */
        cli_error("job %" PRIu32 " failed: %s", job->id, job->reason_detail);
    return job->exit_code ? (int)job->exit_code : job->state != JOB_STATE__COMPLETED;
}

static ProtobufCBinaryData bytes_of(struct buf *buf)
{
    return (ProtobufCBinaryData){buf->length, (uint8_t *)buf_text(buf)};
}

static int submit(struct sbatch *sbatch)
{
    const struct command_flags *flags = &sbatch->options.flags;
    Payload payload = PAYLOAD__INIT;
    payload.script = bytes_of(&sbatch->script);
    payload.environment = bytes_of(&sbatch->environment);
    Submit submission = SUBMIT__INIT;
    submission.spec = sbatch->options.job;
    submission.payload = &payload;
    submission.test_only = flags->test_only;
    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_SUBMIT;
    request.submit = &submission;

    struct error err;
    sbatch->client.cluster = flags->clusters ? flags->clusters : "";
    const Reply *reply = client_call(&sbatch->client, &request, &sbatch->arena, &err);
    if (!reply || !reply->submitted) {
        cli_error("Batch job submission failed: %s", reply ? "the reply has no job" : err.message);
        return job_command_failure(false);
    }
    if (!flags->quiet)
        cli_show_warnings(reply);
    if (flags->test_only) {
        job_command_show_forecast(reply->submitted);
        return 0;
    }
    show_id(flags, reply->submitted);
    return flags->wait ? await_end(sbatch, reply->submitted->id) : 0;
}

static int refuse(const struct sbatch *sbatch, int status, const struct error *err)
{
    job_command_show_remarks(&sbatch->options);
    cli_error("%s", err->message);
    return status;
}

static int run(struct sbatch *sbatch, int argc, char **argv)
{
    struct options *options = &sbatch->options;
    struct error err;
    if (options_parse_sbatch(options, argc, argv, &err) < 0)
        return refuse(sbatch, options_exit_status(options), &err);
    if (job_command_answer(options, FOR_SBATCH))
        return 0;

    const char *path;
    if (load_script(sbatch, &path, &err) < 0)
        return refuse(sbatch, job_command_failure(false), &err);
    if (options_read_script(options, buf_text(&sbatch->script), sbatch->script.length, &err) < 0)
        return refuse(sbatch, options_exit_status(options), &err);
    options->job->process->command = path;
    if (options_export(options, options->job->process, &sbatch->environment, &err) < 0)
        return refuse(sbatch, job_command_failure(false), &err);
    job_command_show_remarks(options);
    return submit(sbatch);
}

int sbatch_main(int argc, char **argv)
{
    struct sbatch sbatch = {
        .options = {.arena = &sbatch.arena, .environment = environ, .now = clock_now()},
    };
    client_init(&sbatch.client);
    sbatch.client.provisional = cli_show_notices;
    int status = run(&sbatch, argc, argv);
    client_close(&sbatch.client);
    options_free(&sbatch.options);
    buf_free(&sbatch.script);
    buf_free(&sbatch.environment);
    arena_free(&sbatch.arena);
    return status;
}
