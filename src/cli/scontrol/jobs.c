/* The commands of scontrol that act on jobs. */

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/scontrol/scontrol.h"
#include "cli/view/output.h"
#include "model/states.h"
#include "view/job_walk.h"
#include "view/payload.h"
#include "wire/job_ref.h"

static int send_act(struct scontrol *scontrol, Act *act, struct error *err)
{
    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_ACT;
    request.act = act;
    const Reply *reply = client_call(&scontrol->client, &request, &scontrol->arena, err);
    if (!reply)
        return -1;
    if (!scontrol->quiet)
        cli_show_warnings(reply);
    for (size_t i = 0; i < reply->n_refusals; i++)
        complain("%s for job %s", reply->refusals[i]->message, reply->refusals[i]->subject);
    return reply->n_refusals > 0;
}

static int select_ids(JobFilter *filter, const char *list, struct arena *arena)
{
    struct error ignored;
    bool valid = job_refs_parse(filter, list, arena, &ignored) == 0;
    for (size_t i = 0; i < filter->n_refs; i++)
        valid &= !filter->refs[i]->has_step;
    return valid ? 0 : complain("Invalid job id specified for job %s", list);
}

struct name_search {
    JobFilter *found;
    struct arena *arena;
};

static void add_found_job(const struct row *row, void *context)
{
    struct name_search *search = context;
    if (row->part_number == 0)
        MESSAGE_APPEND(search->arena, search->found, refs, ref_to_record(search->arena, row->job));
}

/* By their ids, so that the controller names each one that it refuses. A name that several users
 * chose means the caller's own jobs, unless the caller is root. */
static int select_named(struct scontrol *scontrol, JobFilter *filter, const char *name,
                        struct error *err)
{
    ListJobs query = LIST_JOBS__INIT;
    struct name_search search = {filter, &scontrol->arena};
    struct job_walk walk = {&scontrol->client, &scontrol->display, add_found_job,
                            .context = &search};
    size_t before = filter->n_refs;
    query.filter = MESSAGE_NEW(search.arena, job_filter);
    MESSAGE_APPEND(search.arena, query.filter, names, name);
    if (getuid() != 0)
        MESSAGE_APPEND(search.arena, query.filter, uids, getuid());
    for (JobState state = 0; !job_state_is_final(state); state++)
        MESSAGE_APPEND(search.arena, query.filter, states, state);
    if (walk_queue(&walk, query, err) < 0)
        return -1;
    return filter->n_refs > before ? 0 : complain("No job with the name %s waits or runs", name);
}

static int select_by_word(struct scontrol *scontrol, Act *act, const char *word, struct error *err)
{
    bool requeues = act->verb == ACT__VERB__REQUEUE || act->verb == ACT__VERB__REQUEUE_HELD;
    if (requeues && word_abbreviates(word, "Incomplete", 3)) {
        MESSAGE_APPEND(&scontrol->arena, act->jobs, states, JOB_STATE__RUNNING);
        MESSAGE_APPEND(&scontrol->arena, act->jobs, states, JOB_STATE__SUSPENDED);
        return 0;
    }
    if (requeues && scan_word_nocase(&word, "State="))
        return fail(err, ERR_UNSUPPORTED, "State=%s is not supported: the job is simply held",
                    word);
    if (scan_word_nocase(&word, "Name=") || scan_word_nocase(&word, "JobName="))
        return select_named(scontrol, act->jobs, word, err);
    if (!scan_word_nocase(&word, "JobId="))
        scan_word_nocase(&word, "Job=");
    return select_ids(act->jobs, word, &scontrol->arena);
}

static int act_on(struct scontrol *scontrol, Act__Verb verb, struct words words, struct error *err)
{
    Act act = ACT__INIT;
    act.verb = verb;
    act.jobs = MESSAGE_NEW(&scontrol->arena, job_filter);
    for (size_t i = 0; i < words.count; i++) {
        int result = select_by_word(scontrol, &act, words.at[i], err);
        if (result != 0)
            return result;
    }
    if (!act.jobs->n_refs)
        return fail(err, ERR_INVALID, "no job was named");
    return send_act(scontrol, &act, err);
}

int jobs_hold(struct scontrol *scontrol, struct words words, struct error *err)
{
    return act_on(scontrol, ACT__VERB__HOLD, words, err);
}

int jobs_hold_as_user(struct scontrol *scontrol, struct words words, struct error *err)
{
    return act_on(scontrol, ACT__VERB__HOLD_AS_USER, words, err);
}

int jobs_suspend(struct scontrol *scontrol, struct words words, struct error *err)
{
    return act_on(scontrol, ACT__VERB__SUSPEND, words, err);
}

int scontrol_resume(struct scontrol *scontrol, struct words words, struct error *err)
{
    const char *first = words.at[0];
    bool names_jobs = *first && !first[strspn(first, "0123456789_,-+[]")];
    if (names_jobs || scan_word_nocase(&first, "JobId=") || scan_word_nocase(&first, "Job="))
        return act_on(scontrol, ACT__VERB__RESUME, words, err);
    return nodes_resume(scontrol, words, err);
}

int jobs_release(struct scontrol *scontrol, struct words words, struct error *err)
{
    return act_on(scontrol, ACT__VERB__RELEASE, words, err);
}

int jobs_requeue(struct scontrol *scontrol, struct words words, struct error *err)
{
    return act_on(scontrol, ACT__VERB__REQUEUE, words, err);
}

int jobs_requeue_held(struct scontrol *scontrol, struct words words, struct error *err)
{
    return act_on(scontrol, ACT__VERB__REQUEUE_HELD, words, err);
}

/* Each goes to the very top, so the first that was named goes last. */
int jobs_top(struct scontrol *scontrol, struct words words, struct error *err)
{
    JobFilter named = JOB_FILTER__INIT;
    if (select_ids(&named, words.at[0], &scontrol->arena) != 0)
        return 1;
    Act act = ACT__INIT;
    act.verb = ACT__VERB__TOP;
    act.jobs = MESSAGE_NEW(&scontrol->arena, job_filter);
    for (size_t i = named.n_refs; i--;)
        MESSAGE_APPEND(&scontrol->arena, act.jobs, refs, named.refs[i]);
    return send_act(scontrol, &act, err);
}

int jobs_notify(struct scontrol *scontrol, struct words words, struct error *err)
{
    Act act = ACT__INIT;
    act.verb = ACT__VERB__NOTIFY;
    act.jobs = MESSAGE_NEW(&scontrol->arena, job_filter);
    act.notice = words_join(&scontrol->arena, (struct words){words.at + 1, words.count - 1}, " ");
    return select_ids(act.jobs, words.at[0], &scontrol->arena) ? 1 : send_act(scontrol, &act, err);
}

static void print_completing(const struct row *row, UNUSED void *context)
{
    if (row->job->completing)
        printf("JobId=%u Nodes(COMPLETING)=%s\n", row->job->id + row->part_number,
               row->totals->nodelist);
}

int jobs_completing(struct scontrol *scontrol, UNUSED struct words words, struct error *err)
{
    ListJobs query = LIST_JOBS__INIT;
    struct job_walk walk = {&scontrol->client, &scontrol->display, print_completing,
                            .context = NULL};
    query.filter = MESSAGE_NEW(&scontrol->arena, job_filter);
    return walk_queue(&walk, query, err);
}

int jobs_update(struct scontrol *scontrol, const char *selector, bool by_name,
                Assignment **assignments, size_t count, struct error *err)
{
    Act act = ACT__INIT;
    act.verb = ACT__VERB__UPDATE;
    act.jobs = MESSAGE_NEW(&scontrol->arena, job_filter);
    act.assignments = assignments;
    act.n_assignments = count;
    int result = by_name ? select_named(scontrol, act.jobs, selector, err)
                         : select_ids(act.jobs, selector, &scontrol->arena);
    return result != 0 ? result : send_act(scontrol, &act, err);
}

static void note_id(const struct row *row, void *id)
{
    *(uint32_t *)id = row->job->id;
}

/* The id of the record that holds a job, which for an array task is not in its name. */
static int find_id(struct scontrol *scontrol, const char *name, uint32_t *id, struct error *err)
{
    ListJobs query = LIST_JOBS__INIT;
    struct job_walk walk = {&scontrol->client, &scontrol->display, note_id, .context = id};
    query.filter = MESSAGE_NEW(&scontrol->arena, job_filter);
    if (select_ids(query.filter, name, &scontrol->arena) != 0)
        return 1;
    if (query.filter->n_refs > 1)
        return fail(err, ERR_INVALID, "name one job, and not %s", name);
    *id = query.filter->refs[0]->id;
    return *query.filter->refs[0]->tasks ? walk_queue(&walk, query, err) : 0;
}

int jobs_wait(struct scontrol *scontrol, struct words words, struct error *err)
{
    Await await = AWAIT__INIT;
    Request request = REQUEST__INIT;
    await.key = MESSAGE_NEW(&scontrol->arena, step_key);
    int result = find_id(scontrol, words.at[0], &await.key->job, err);
    if (result != 0)
        return result;
    request.body_case = REQUEST__BODY_AWAIT;
    request.await = &await;
    const Reply *reply = client_call(&scontrol->client, &request, &scontrol->arena, err);
    if (reply && reply->n_jobs && job_state_is_final(reply->jobs[0]->state))
        return fail(err, ERR_FINISHED, "Job %s no longer running", words.at[0]);
    return reply ? 0 : -1;
}

/* Only its owner may read a script, and so its copy. */
static int save_script(const char *path, const Payload *payload, struct error *err)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        return fail_errno(err, "cannot write %s", path);
    bool written = write_all(fd, payload->script.data, payload->script.len) == 0;
    return close(fd) == 0 && written ? 0 : fail_errno(err, "cannot write %s", path);
}

int jobs_write(struct scontrol *scontrol, struct words words, struct error *err)
{
    if (!word_abbreviates(words.at[0], "batch_script", 5))
        return fail(err, ERR_UNSUPPORTED, "'write %s' is not supported", words.at[0]);
    if (words.count < 2)
        return complain("too few arguments for keyword:write");
    uint32_t id;
    int result = find_id(scontrol, words.at[1], &id, err);
    if (result != 0)
        return result;
    const Payload *payload = payload_fetch(&scontrol->client, id, &scontrol->arena, err);
    if (!payload || !payload->script.len)
        return complain("job script retrieval failed: %s",
                        payload ? "it is not a batch job" : err->message);

    const char *path =
        words.count > 2 ? words.at[2] : arena_printf(&scontrol->arena, "slurm-%u.sh", id);
    struct buf out = {0};
    if (text_equal(path, "-")) {
        payload_put_script(&out, payload);
    } else if ((result = save_script(path, payload, err)) == 0 && !scontrol->quiet) {
        buf_printf(&out, "batch script for job %u written to ", id);
        text_put_printable(&out, path);
        buf_putc(&out, '\n');
    }
    output_close(&out);
    return result;
}
