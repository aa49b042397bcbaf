#include "sview/picture.h"

#include "base/clock.h"
#include "base/text.h"
#include "model/states.h"

static void site_replace(struct site *site, struct site newer)
{
    arena_free(&site->arena);
    vec_free(&site->hidden);
    *site = newer;
}

static void teams_replace(struct teams *teams, struct teams newer)
{
    arena_free(&teams->arena);
    *teams = newer;
}

static void drop_jobs(struct news *news)
{
    vec_each (job, &news->jobs)
        free(*job);
    vec_free(&news->jobs);
}

void news_free(struct news *news)
{
    drop_jobs(news);
    site_replace(&news->site, (struct site){0});
    teams_replace(&news->teams, (struct teams){0});
    *news = (struct news){0};
}

void news_append(struct news *earlier, struct news *news)
{
    if (news->lists_all)
        drop_jobs(earlier);
    earlier->lists_all |= news->lists_all;
    vec_each (job, &news->jobs)
        vec_push(&earlier->jobs, *job);
    if (news->site.reply)
        site_replace(&earlier->site, news->site);
    if (news->teams.holders)
        teams_replace(&earlier->teams, news->teams);
    if (news->heard_ms) {
        earlier->heard_ms = news->heard_ms;
        earlier->display = news->display;
    }
    earlier->trouble = news->trouble;
    vec_free(&news->jobs);
    *news = (struct news){0};
}

static void take_job(struct picture *picture, struct summary *job)
{
    struct summary *known = map_get(&picture->jobs, &job->id, sizeof job->id);
    if (known && known->attempt > job->attempt) {
        free(job);
        return;
    }
    map_put(&picture->jobs, &job->id, sizeof job->id, job);
    free(known);
}

static void count_jobs(struct picture *picture)
{
    picture->running = picture->waiting = 0;
    map_each (entry, &picture->jobs) {
        const struct summary *job = entry->value;
        if (picture_hides_job(picture, job))
            continue;
        picture->running += job->state == JOB_STATE__RUNNING;
        picture->waiting += job->state == JOB_STATE__PENDING ? job->tasks : 0;
    }
}

static void count_gpus(struct picture *picture)
{
    const Reply *site = picture->site.reply;
    picture->gpu_milli = picture->used_gpu_milli = 0;
    for (size_t i = 0; i < site->n_nodes; i++) {
        for (size_t k = 0; k < site->nodes[i]->n_devices; k++) {
            const DeviceInfo *device = site->nodes[i]->devices[k];
            if (device_is_gpu(device)) {
                picture->gpu_milli += (int64_t)device->milli;
                picture->used_gpu_milli += (int64_t)device->used_milli;
            }
        }
    }
}

void picture_update(struct picture *picture, struct news *news)
{
    if (news->lists_all) {
        map_each (entry, &picture->jobs)
            free(entry->value);
        map_free(&picture->jobs);
        picture->has_jobs = true;
    }
    vec_each (job, &news->jobs)
        take_job(picture, *job);
    if (news->site.reply) {
        site_replace(&picture->site, news->site);
        count_gpus(picture);
    }
    if (news->teams.holders)
        teams_replace(&picture->teams, news->teams);
    if (news->heard_ms) {
        picture->heard_ms = news->heard_ms;
        picture->display = news->display;
    }
    picture->trouble = news->trouble;
    count_jobs(picture);
    vec_free(&news->jobs);
    *news = (struct news){0};
}

seconds picture_now(const struct picture *picture)
{
    return picture->display.now + MIN((clock_steady_ms() - picture->heard_ms) / 1000, MINUTE);
}

bool picture_hides_partition(const struct picture *picture, const char *name)
{
    return text_is_among(name, picture->site.hidden.at, picture->site.hidden.count);
}

bool picture_hides_job(const struct picture *picture, const struct summary *job)
{
    return job->uid != picture->uid && picture_hides_partition(picture, job->partition);
}

bool summary_has_ended(const struct summary *job)
{
    return job_state_is_final(job->state) && !job->completing;
}
