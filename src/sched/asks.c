/* Reading --gres, --gpus and --gpus-per-* into one ask for each kind and type of device. */
#include <inttypes.h>

#include "base/sizes.h"
#include "base/text.h"
#include "sched/shape.h"

#define INVALID_GRES "Invalid generic resource (gres) specification: "

/* An ask, while the options that make it up are gathered. */
struct draft {
    struct ask ask;
    amount in_job;
    uint32_t pers; /* a bit for each DeviceAsk.Per that has been seen */
};

typedef VEC(struct draft) draft_vec;

/* Refuses a kind, or a type of it, that no node has. */
static int check_exists(const struct cluster *cluster, const DeviceAsk *typed, const char *kind,
                        struct error *err)
{
    bool in_shards = !text_equal(kind, typed->kind);
    string_vec kinds = {0}, types = {0};
    vec_each (node, &cluster->nodes) {
        vec_each (device, &(*node)->devices) {
            if (!text_is_among(device->kind, kinds.at, kinds.count))
                vec_push(&kinds, device->kind);
            if (text_equal(device->kind, kind) && (!in_shards || device->shards) &&
                !text_is_among(device->type, types.at, types.count))
                vec_push(&types, device->type);
        }
        if (types.count && (!*typed->type || text_is_among(typed->type, types.at, types.count))) {
            vec_free(&kinds);
            vec_free(&types);
            return 0;
        }
    }

    const string_vec *known = types.count ? &types : &kinds;
    struct suggestion near = {.typed = types.count ? typed->type : typed->kind};
    struct buf names = {0};
    vec_each (name, known) {
        suggestion_offer(&near, *name);
        if (**name)
            buf_printf(&names, "%s%s", names.length ? ", " : "", *name);
    }
    if (!names.length)
        buf_puts(&names, "none");
    if (near.best && *near.best)
        buf_printf(&names, "; did you mean %s?", near.best);
    if (types.count)
        error_set(err, ERR_IMPOSSIBLE,
                  NOT_AVAILABLE "asked for %s:%s, and the types "
                                "of %s are: %s",
                  typed->kind, typed->type, typed->kind, buf_text(&names));
    else
        error_set(err, ERR_IMPOSSIBLE, INVALID_GRES "no node has %s, and the kinds are: %s",
                  typed->kind, buf_text(&names));
    buf_free(&names);
    vec_free(&kinds);
    vec_free(&types);
    return -1;
}

/* Options count the same devices if they are of one kind, in different ways, and agree on type. */
static struct draft *draft_for(draft_vec *drafts, const struct ask *ask, DeviceAsk__Per per)
{
    vec_each (draft, drafts) {
        bool either_untyped = !draft->ask.type || !ask->type;
        if (draft->ask.kind == ask->kind &&
            (draft->ask.type == ask->type || (either_untyped && !(draft->pers & 1U << per))))
            return draft;
    }
    vec_push(drafts, (struct draft){.ask = *ask});
    return &vec_last(drafts);
}

static int draft_ask(draft_vec *drafts, const DeviceAsk *typed, const Part *part,
                     const struct cluster *cluster, struct error *err)
{
    bool in_shards = text_equal(typed->kind, "shard");
    const char *kind = in_shards ? "gpu" : typed->kind;
    if (check_exists(cluster, typed, kind, err) < 0)
        return -1;
    if ((unsigned)typed->per > DEVICE_ASK__PER__SOCKET)
        return fail(err, ERR_INVALID, INVALID_GRES "it is not clear what %s is counted by", kind);
    amount milli = (amount)MIN(typed->milli, (uint64_t)PLENTY);
    if (milli % MILLI && (milli > MILLI || in_shards))
        return fail(err, ERR_INVALID, INVALID_GRES "ask for a whole number of %s%s", typed->kind,
                    in_shards ? "" : ", or for less than one");

    struct ask ask = {
        .kind = cluster_find_name(cluster, kind),
        .type = *typed->type ? cluster_find_name(cluster, typed->type) : NULL,
        .piece = in_shards ? milli / MILLI : MIN(milli, MILLI),
        .in_shards = in_shards,
        .is_gpu = text_equal(kind, "gpu"),
    };
    vec_each (other, drafts)
        if (other->ask.kind == ask.kind &&
            (in_shards || other->ask.in_shards || milli < MILLI || other->ask.piece < MILLI))
            return fail(err, ERR_INVALID,
                        INVALID_GRES "a share of a %s cannot be combined with another request "
                                     "for %s",
                        kind, kind);

    amount pieces = in_shards ? 1 : DIV_CEIL(milli, MILLI);
    struct draft *draft = draft_for(drafts, &ask, typed->per);
    draft->pers |= 1U << typed->per;
    draft->ask.type = ask.type ? ask.type : draft->ask.type;
    if (typed->per == DEVICE_ASK__PER__SOCKET) {
        draft->ask.per_socket = pieces;
        pieces = amount_times(pieces, MAX(part->sockets_per_node, 1));
    }
    amount *count = typed->per == DEVICE_ASK__PER__JOB    ? &draft->in_job
                    : typed->per == DEVICE_ASK__PER__TASK ? &draft->ask.per_worker
                                                          : &draft->ask.per_node;
    *count = MAX(*count, pieces);
    return 0;
}

/* Only one ask can be dealt out freely. Several are divided evenly among a fixed number of nodes.
 */
static int settle_job_counts(draft_vec *drafts, const Part *part, uint32_t *in_job,
                             struct error *err)
{
    size_t counted = 0;
    vec_each (draft, drafts)
        counted += draft->in_job != 0;
    amount nodes = MAX(part->min_nodes, 1);
    vec_each (draft, drafts) {
        if (!draft->in_job)
            continue;
        if (draft->in_job > INT32_MAX)
            return fail(err, ERR_LIMIT, INVALID_GRES "a job can have at most %d %s", INT32_MAX,
                        draft->ask.kind);
        if (counted > 1 && (draft->in_job % nodes || part->max_nodes > nodes))
            return fail(err, ERR_INVALID,
                        INVALID_GRES "several types in --gpus must each divide evenly among a "
                                     "fixed number of nodes; or use a heterogeneous job");
        if (counted > 1)
            draft->ask.per_node = MAX(draft->ask.per_node, draft->in_job / nodes);
        else
            *in_job = (uint32_t)draft->in_job;
        draft->ask.loose = counted == 1;
    }
    return 0;
}

int shape_read_asks(struct shape *shape, const Part *part, const struct cluster *cluster,
                    uint32_t *in_job, struct error *err)
{
    draft_vec drafts = {0};
    int result = 0;
    bool has_gpus = false;
    for (size_t i = 0; result == 0 && i < part->n_devices; i++) {
        if (!part->devices[i]->milli)
            continue;
        result = draft_ask(&drafts, part->devices[i], part, cluster, err);
        has_gpus |= text_equal(part->devices[i]->kind, "gpu");
    }
    if (result == 0 && part->tasks_per_gpu && !has_gpus) {
        DeviceAsk implied = DEVICE_ASK__INIT;
        implied.kind = "gpu";
        implied.per = DEVICE_ASK__PER__TASK;
        implied.milli = MILLI;
        result = draft_ask(&drafts, &implied, part, cluster, err);
    }
    if (result == 0)
        result = settle_job_counts(&drafts, part, in_job, err);
    vec_each (draft, &drafts)
        vec_insert(&shape->asks, draft->ask.type ? 0 : shape->asks.count, draft->ask);
    vec_free(&drafts);
    return result;
}
