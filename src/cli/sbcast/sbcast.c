/* sbcast: from its command line to a broadcast. */
#include <unistd.h>

#include "base/text.h"
#include "cli/cli.h"
#include "cli/sbcast/broadcast.h"
#include "cli/view/flags.h"
#include "wire/job_ref.h"

enum {
    EXIT_NO_SOURCE = 255 /* Slurm's */
};

struct request {
    const char *job, *compress, *exclude, *fanout, *send_libs, *size, *timeout;
    bool force, preserve, verbose;
};

#define AT(member) offsetof(struct request, member)

static const struct flag flags[] = {
    {"jobid", 'j', FLAG_TEXT, AT(job), "JOB[.STEP]", "Copy to the nodes of this job, or step",
     "SLURM_JOB_ID"},
    {"force", 'f', FLAG_ON, AT(force), NULL, "Replace a file that is there", "SBCAST_FORCE"},
    {"preserve", 'p', FLAG_ON, AT(preserve), NULL, "Keep the times, and the mode despite the umask",
     "SBCAST_PRESERVE"},
    {"compress", 'C', FLAG_ATTACHED, AT(compress), "lz4|none", "Compress it on the way",
     "SBCAST_COMPRESS"},
    {"send-libs", 0, FLAG_ATTACHED, AT(send_libs), "yes|no",
     "Also copy its shared libraries, into DEST" LIBRARIES_SUFFIX, "SBCAST_SEND_LIBS"},
    {"exclude", 0, FLAG_TEXT, AT(exclude), "PATHS|NONE",
     "But not those in these directories (the system's)", "SBCAST_EXCLUDE"},
    {"size", 's', FLAG_TEXT, AT(size), "BYTES", "Send blocks of this size (256k)", "SBCAST_SIZE"},
    {"timeout", 't', FLAG_TEXT, AT(timeout), "SECONDS", "Give up after so long without progress",
     "SBCAST_TIMEOUT"},
    {"fanout", 'F', FLAG_TEXT, AT(fanout), "N", "Without effect: this host sends to each node",
     "SBCAST_FANOUT"},
    {"verbose", 'v', FLAG_ON, AT(verbose), .help = "Report each file"},
};

static const struct command_line command_line = {
    .synopsis = "[OPTION...] SOURCE DEST",
    .purpose = "Copy a file to every node of a job.",
    .flags = flags,
    .flag_count = ARRAY_LEN(flags),
};

/* A task of an array has an id of its own, which only the controller knows. */
static int find_task(JobFilter *filter, uint32_t *id, struct arena *arena, struct error *err)
{
    ListJobs list = LIST_JOBS__INIT;
    list.filter = filter;
    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_LIST_JOBS;
    request.list_jobs = &list;
    struct client client;
    client_init(&client);
    const Reply *reply = client_call(&client, &request, arena, err);
    client_close(&client);
    if (!reply)
        return -1;
    if (reply->n_jobs != 1)
        return fail(err, ERR_NOT_FOUND, "Invalid job id specified: name one task of the array");
    if (*reply->jobs[0]->array_tasks)
        return fail(err, ERR_STATE, "Job is pending execution");
    *id = reply->jobs[0]->id;
    return 0;
}

static int read_job(const char *text, struct courier *courier, struct arena *arena,
                    struct error *err)
{
    if (!text)
        return fail(err, ERR_INVALID,
                    "Need a job id to run this command: run it inside a job, or give --jobid");
    JobFilter *filter = MESSAGE_NEW(arena, job_filter);
    if (job_refs_parse(filter, text, arena, err) < 0 || filter->n_refs != 1)
        return fail(err, ERR_INVALID,
                    "Invalid --jobid specification: '%s' is not like 7, 7_3, 7+1 or 7.0", text);
    const JobRef *ref = filter->refs[0];
    courier->scope.to_step = ref->has_step;
    courier->scope.step = ref->step;
    if (*ref->tasks)
        return find_task(filter, &courier->job, arena, err);
    courier->job = ref->id + ref->part;
    return 0;
}

static int read_size(const char *text, size_t *bytes, struct error *err)
{
    const char *at = text;
    uint64_t number;
    if (scan_number(&at, &number) && number <= UINT32_MAX) {
        *bytes = number << (scan_word_nocase(&at, "k") ? 10 : scan_word_nocase(&at, "m") ? 20 : 0);
        if (!*at)
            return 0;
    }
    return fail(err, ERR_INVALID, "Invalid --size specification: '%s' is not like 512k or 4m",
                text);
}

static int read_settings(const struct request *request, struct broadcast *broadcast,
                         struct arena *arena, struct error *err)
{
    uint64_t timeout = 0;
    const char *libraries = request->send_libs ? request->send_libs : "no";
    broadcast->with_libraries = !*libraries || text_list_has("yes,y,1,true", libraries);
    if (!broadcast->with_libraries && !text_list_has("no,n,0,false", libraries))
        return fail(err, ERR_INVALID, "Invalid --send-libs specification: '%s' is not yes or no",
                    libraries);
    if (request->timeout && !text_to_number(request->timeout, INT32_MAX / 1000, &timeout))
        return fail(err, ERR_INVALID, "Invalid --timeout specification: '%s' is not in seconds",
                    request->timeout);
    if ((request->size && read_size(request->size, &broadcast->block_bytes, err) < 0) ||
        (request->compress &&
         broadcast_parse_compression(request->compress, &broadcast->compress, err) < 0))
        return -1;
    if (request->fanout)
        cli_warning("--fanout has no effect: this host sends to each node");
    broadcast->courier.timeout_ms = (int)timeout * 1000;
    broadcast->replace = request->force;
    broadcast->preserve = request->preserve;
    broadcast->verbose = request->verbose;
    broadcast->excluded = request->exclude;
    return read_job(request->job, &broadcast->courier, arena, err);
}

static int read_paths(const string_vec *operands, struct broadcast *broadcast, struct arena *arena,
                      struct error *err)
{
    if (operands->count != 2)
        return fail(err, ERR_INVALID, "Need two file names, have %zu names: see --help",
                    operands->count);
    const char *path = operands->at[1];
    if (!*basename(path))
        return fail(err, ERR_INVALID, "Target filename cannot be a directory: write %s%s", path,
                    basename(operands->at[0]));
    char *here = *path == '/' ? NULL : getcwd(NULL, 0);
    if (*path != '/' && !here)
        return fail_errno(err, "cannot tell the current directory");
    broadcast->source = operands->at[0];
    broadcast->destination = here ? arena_printf(arena, "%s/%s", here, path) : path;
    free(here);
    return 0;
}

int sbcast_main(int argc, char **argv)
{
    struct arena arena = {0};
    struct request request = {0};
    string_vec operands = {0};
    struct broadcast broadcast = {.courier = {.scope = COPY__INIT, .signal_fd = -1}};
    struct error err;
    enum flags_outcome outcome = flags_read(&command_line, argc, argv, &request, &arena, &operands);
    int status = outcome == FLAGS_WRONG;
    if (outcome == FLAGS_READ && (read_paths(&operands, &broadcast, &arena, &err) < 0 ||
                                  read_settings(&request, &broadcast, &arena, &err) < 0 ||
                                  broadcast_run(&broadcast, &arena, &err) < 0)) {
        cli_error("%s", err.message);
        bool lacks_source = broadcast.courier.job && access(broadcast.source, R_OK) < 0;
        status = lacks_source ? EXIT_NO_SOURCE : MAX(broadcast.courier.cause, 1);
    }
    vec_free(&operands);
    arena_free(&arena);
    return status;
}
