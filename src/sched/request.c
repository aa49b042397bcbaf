/* Interning what jobs ask for. */
#include <inttypes.h>

#include "base/text.h"
#include "model/message.h"
#include "sched/pods/gang.h"
#include "sched/scheduler.h"

enum {
    MOST_PARTS = 128,
    MOST_DEMANDS = 128,
    /* Each shape is tried against every node at submission, and nobody is served meanwhile. */
    MOST_SHAPES_TIMES_NODES = 1280000,
    /* Requests outlive their jobs, since the next job often asks the same. */
    MOST_UNUSED_REQUESTS = 2048,
};

typedef VEC(const struct partition *) partition_vec;

static int add_license(struct request *request, const struct cluster *cluster, char *text,
                       struct error *err)
{
    char *count_text = text + strcspn(text, ":*");
    uint64_t count = 1;
    if (*count_text && !text_to_number(count_text + 1, UINT32_MAX, &count))
        return fail(err, ERR_INVALID, "'%s' is not NAME or NAME:COUNT", text);
    *count_text = '\0';

    struct suggestion near = {.typed = text};
    vec_each (license, &cluster->licenses) {
        suggestion_offer(&near, license->name);
        if (!text_equal(license->name, text))
            continue;
        amount *wanted = &request->licenses[license - cluster->licenses.at];
        *wanted += (amount)count;
        if (*wanted > license->count)
            return fail(err, ERR_IMPOSSIBLE, "asked for %" PRId64 " of %s, and there are %u",
                        *wanted, text, license->count);
        return 0;
    }
    if (near.best)
        return fail(err, ERR_IMPOSSIBLE, "there is no licence %s; did you mean %s?", text,
                    near.best);
    return fail(err, ERR_IMPOSSIBLE, "there is no licence %s", text);
}

static int read_licenses(struct request *request, const struct cluster *cluster,
                         const JobSpec *spec, struct error *err)
{
    struct arena arena = {0};
    string_vec words = {0};
    for (size_t i = 0; i < spec->n_parts; i++)
        text_split(&arena, spec->parts[i]->licenses, ",; ", &words);
    if (words.count)
        request->licenses = NEW_ARRAY(amount, cluster->licenses.count);
    int result = 0;
    for (size_t i = 0; result == 0 && i < words.count; i++)
        result = add_license(request, cluster, arena_strdup(&arena, words.at[i]), err);
    vec_free(&words);
    arena_free(&arena);
    return result < 0 ? fail_within(err, "Invalid license specification") : 0;
}

/* The partitions of a list that exist: one may have been removed since the job was submitted. */
static int read_partitions(const struct cluster *cluster, const char *list, partition_vec *found,
                           struct error *err)
{
    struct arena arena = {0};
    string_vec names = {0};
    text_split(&arena, list, ",", &names);
    for (size_t i = 0; i < names.count; i++) {
        const struct partition *partition = cluster_find_partition(cluster, names.at[i]);
        if (partition && !text_is_among(names.at[i], names.at, i))
            vec_push(found, partition);
    }
    vec_free(&names);
    arena_free(&arena);
    return found->count ? 0 : fail(err, ERR_NOT_FOUND, "invalid partition specified: %s", list);
}

static int check_parts(const JobSpec *spec, struct error *err)
{
    if (!spec->n_parts || spec->n_parts > MOST_PARTS)
        return fail(err, ERR_LIMIT, "a job has from 1 to %d parts", MOST_PARTS);
    for (size_t i = 1; i < spec->n_parts; i++)
        if (*spec->parts[i]->reservation &&
            !text_equal(spec->parts[i]->reservation, spec->parts[0]->reservation))
            return fail(err, ERR_INVALID,
                        "the parts of a job share one reservation: name it in the first");
    return 0;
}

int request_check_breadth(const struct sched *sched, const JobSpec *spec, size_t variants,
                          struct error *err)
{
    size_t nodes = sched->fleet.count, ways = 1;
    size_t most = MAX(MOST_SHAPES_TIMES_NODES / MAX(nodes, (size_t)1), (size_t)MOST_PARTS);
    for (size_t i = 0; i < spec->n_parts && ways <= MOST_DEMANDS; i++) {
        size_t named = 1;
        for (const char *at = spec->parts[i]->partitions; *at; at++)
            named += *at == ',';
        ways *= named;
    }
    if (ways > MOST_DEMANDS)
        return fail(err, ERR_LIMIT, "a job can name at most %d combinations of partitions",
                    MOST_DEMANDS);
    if (spec->n_parts * ways * variants <= most)
        return 0;
    return fail(err, ERR_LIMIT,
                "the job's parts (%zu) times its choices of partitions (%zu) times the ways to "
                "relax its soft rules (%zu) come to more than %zu, the limit on %zu nodes",
                spec->n_parts, ways, variants, most, nodes);
}

/* One for each way to pick a partition for every part. */
static int add_demands(struct sched *sched, struct request *request, const JobSpec *spec,
                       struct error *err)
{
    size_t parts = spec->n_parts, ways = 1;
    partition_vec *named = NEW_ARRAY(partition_vec, parts);
    int result = 0;
    for (size_t i = 0; result == 0 && i < parts; i++) {
        result = read_partitions(sched->cluster, spec->parts[i]->partitions, &named[i], err);
        ways *= named[i].count;
    }

    const struct partition **picked = NEW_ARRAY(const struct partition *, parts);
    for (size_t way = 0; result == 0 && way < ways; way++) {
        for (size_t i = 0, rest = way; i < parts; rest /= named[i++].count)
            picked[i] = named[i].at[rest % named[i].count];
        vec_push(&request->demands, demand_create(sched, request, spec, picked, NULL));
    }
    for (size_t i = 0; i < parts; i++)
        vec_free(&named[i]);
    free(named);
    free(picked);
    return result;
}

static bool asks_to_be_sole(const JobSpec *spec)
{
    for (size_t i = 0; i < spec->n_parts; i++)
        if (spec->parts[i]->sharing == PART__SHARING__EXCLUSIVE_USER)
            return true;
    return false;
}

static int read_ties(struct sched *sched, struct request *request, const JobSpec *spec,
                     const struct owner *owner, struct error *err)
{
    if (!spec_has_pods(spec))
        return ties_read(&request->ties, spec, owner, sched->cluster, err);
    request->ties = gang_read(podland_of(&sched->fleet), spec);
    return 0;
}

struct request *request_create(struct sched *sched, const JobSpec *spec, struct qos *qos,
                               const struct owner *owner, const struct error *refusal)
{
    struct request *request = NEW(struct request);
    request->qos = qos;
    request->sole = asks_to_be_sole(spec);
    for (size_t i = 0; i < spec->n_parts; i++)
        vec_push(&request->partitions, xstrdup(spec->parts[i]->partitions));
    struct error err;
    if (read_ties(sched, request, spec, owner, &err) < 0 || refusal ||
        check_parts(spec, &err) < 0 || request_check_breadth(sched, spec, 1, &err) < 0 ||
        read_licenses(request, sched->cluster, spec, &err) < 0 ||
        add_demands(sched, request, spec, &err) < 0)
        vec_push(&request->demands,
                 demand_create(sched, request, spec, NULL, refusal ? refusal : &err));
    return request;
}

static void request_destroy(struct sched *sched, struct request *request)
{
    vec_each (demand, &request->demands)
        demand_destroy(sched, *demand);
    vec_each (names, &request->partitions)
        free(*names);
    vec_free(&request->demands);
    vec_free(&request->partitions);
    buf_free(&request->key);
    free(request->licenses);
    ties_destroy(request->ties);
    vec_free(&request->softness.variants);
    vec_free(&request->softness.holdouts);
    free(request->softness.hopeless);
    free(request->softness.relaxed);
    free(request);
}

/* Its variants go in too, for whoever visits every demand. It is their one user. */
static void request_enrol(struct sched *sched, struct request *request, const struct buf *key)
{
    buf_add(&request->key, key->data, key->length);
    map_put(&sched->requests, request->key.data, request->key.length, request);
    for (size_t i = 0; i < request->softness.variants.count; i++) {
        struct request *variant = request->softness.variants.at[i];
        size_t head = SIZE_MAX - i; /* which no other key starts with */
        buf_add(&variant->key, &head, sizeof head);
        buf_add(&variant->key, key->data, key->length);
        variant->users = 1;
        map_put(&sched->requests, variant->key.data, variant->key.length, variant);
    }
}

static void request_retire(struct sched *sched, struct request *request)
{
    vec_each (variant, &request->softness.variants)
        request_retire(sched, *variant);
    map_remove(&sched->requests, request->key.data, request->key.length);
    request_destroy(sched, request);
}

/* Whether this job's chances depend on whose it is. */
static bool is_personal(struct sched *sched, const JobSpec *spec, uid_t uid)
{
    struct submitter *user = user_of(sched, uid);
    user->keeps_nodes |= asks_to_be_sole(spec);
    vec_each (partition, &sched->cluster->partitions)
        for (size_t i = 0; (*partition)->exclusive_user && i < spec->n_parts; i++)
            user->keeps_nodes |= text_list_has(spec->parts[i]->partitions, (*partition)->name);
    return user->keeps_nodes;
}

struct request *request_intern(struct sched *sched, const JobSpec *spec, const struct job *job)
{
    const struct owner *owner = job->owner;
    struct buf *key = &sched->request_key;
    int64_t person = is_personal(sched, spec, owner->uid) ? (int64_t)owner->uid : -1;
    struct qos *qos = roster_qos(sched->roster, *spec->qos ? spec->qos : QOS_DEFAULT);
    buf_clear(key);
    buf_add(key, &qos->index, sizeof qos->index);
    buf_add(key, &person, sizeof person);
    buf_add(key, &job->may_break_rules, sizeof job->may_break_rules);
    for (size_t i = 0; i < spec->n_parts; i++) {
        message_pack_onto(key, spec->parts[i]);
        size_t end = key->length;
        buf_add(key, &end, sizeof end);
    }
    ties_name_scope(spec, owner, key);

    struct request *request = map_get(&sched->requests, key->data, key->length);
    if (!request) {
        request = spec_has_soft_rules(spec, job->may_break_rules)
                      ? variants_create(sched, spec, qos, job)
                      : request_create(sched, spec, qos, owner, NULL);
        request_enrol(sched, request, key);
    } else if (!request->users) {
        sched->unused_requests--;
    }
    request->users++;
    return request;
}

void request_drop(struct sched *sched, struct request *request)
{
    if (--request->users ||
        ++sched->unused_requests <= MAX(MOST_UNUSED_REQUESTS, sched->requests.count / 2))
        return;
    VEC(struct request *) unused = {0};
    map_each (entry, &sched->requests)
        if (!((struct request *)entry->value)->users)
            vec_push(&unused, entry->value);
    vec_each (old, &unused)
        request_retire(sched, *old);
    vec_free(&unused);
    sched->unused_requests = 0;
}

void requests_free(struct sched *sched)
{
    map_each (entry, &sched->requests)
        request_destroy(sched, entry->value);
    map_free(&sched->requests);
    buf_free(&sched->request_key);
}
