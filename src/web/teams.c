#include "web/teams.h"

#include "base/map.h"
#include "base/sizes.h"
#include "base/text.h"
#include "model/roster.h"
#include "model/states.h"
#include "view/node_fields.h"
#include "web/mirror.h"

struct load {
    uint64_t jobs;
    struct tres tres;
};

struct team {
    const char *name;
    struct team *parent;
    const AssociationRecord *record; /* NULL for an account that only jobs name */
    const AssociationShare *share;
    struct load running, waiting;
};

struct teams {
    struct arena *arena;
    VEC(struct team *) in_order;
    struct map by_name;
};

static struct team *team_of(struct teams *teams, const char *name)
{
    struct team *team = map_get_text(&teams->by_name, name);
    if (!team) {
        team = ARENA_NEW(teams->arena, struct team);
        team->name = name;
        vec_push(&teams->in_order, team);
        map_put_text(&teams->by_name, name, team);
    }
    return team;
}

static void add_roster(struct teams *teams, const RosterRecords *roster, const ShareListing *shares)
{
    for (size_t i = 0; roster && i < roster->n_associations; i++) {
        const AssociationRecord *record = roster->associations[i];
        if (*record->user)
            continue;
        struct team *parent =
            map_get_text(&teams->by_name, *record->parent ? record->parent : ACCOUNT_ROOT);
        struct team *team = team_of(teams, record->account);
        team->record = record;
        team->parent = parent == team ? NULL : parent;
    }
    for (size_t i = 0; shares && i < shares->n_associations; i++) {
        struct team *team = map_get_text(&teams->by_name, shares->associations[i]->account);
        if (team && !*shares->associations[i]->user)
            team->share = shares->associations[i];
    }
}

static void add_job(struct teams *teams, const struct summary *job)
{
    bool waits = job->state == JOB_STATE__PENDING && !job->completing;
    if (job_state_is_final(job->state) && !job->completing)
        return;
    for (struct team *team = team_of(teams, job->account); team; team = team->parent) {
        struct load *load = waits ? &team->waiting : &team->running;
        load->jobs += job->tasks;
        load->tres.cpu_milli += job->tasks * job->cpu_milli;
        load->tres.memory_mib += job->tasks * job->memory_mib;
        load->tres.nodes += (uint64_t)job->tasks * job->node_count;
        for (size_t i = 0; i < job->gpu_type_count; i++)
            tres_add_device(&load->tres, "gpu", job->gpus[i].type, job->tasks * job->gpus[i].milli);
    }
}

static void set_amount(json_t *amounts, const char *resource, uint64_t milli)
{
    json_t *key = json_text(resource);
    json_object_set_new(amounts, json_string_value(key), json_milli(milli));
    json_decref(key);
}

/* Frees them. */
static json_t *amounts_to_json(struct tres *tres)
{
    json_t *amounts = JSON_MEMBERS({"gpu", json_integer(0)}, {"cpu", json_milli(tres->cpu_milli)},
                                   {"mem", json_milli(tres->memory_mib * MILLI)},
                                   {"node", json_milli(tres->nodes * MILLI)});
    vec_each (device, &tres->devices) {
        struct buf name = {0};
        put_device_name(&name, device->kind, device->type);
        set_amount(amounts, buf_text(&name), device->milli);
        buf_free(&name);
    }
    tres_free(tres);
    return amounts;
}

static json_t *limits_to_json(const AssociationRecord *record, Limit__Kind kind)
{
    json_t *amounts = json_object();
    for (size_t i = 0; record && i < record->n_limits; i++) {
        const char *resource = record->limits[i]->tres;
        scan_word_nocase(&resource, "gres/");
        if (record->limits[i]->kind == kind)
            set_amount(amounts, resource, record->limits[i]->value);
    }
    return amounts;
}

static json_t *share_to_json(double share)
{
    json_t *number = json_real(share);
    return number ? number : json_null();
}

static json_t *team_to_json(struct team *team)
{
    return JSON_MEMBERS(
        {"name", json_text(team->name)},
        {"parent", team->parent ? json_text(team->parent->name) : json_null()},
        {"guaranteed", limits_to_json(team->record, LIMIT__KIND__GUARANTEED_TRES)},
        {"limit", limits_to_json(team->record, LIMIT__KIND__GRP_TRES)},
        {"used", amounts_to_json(&team->running.tres)},
        {"waiting", amounts_to_json(&team->waiting.tres)},
        {"running_jobs", json_integer((json_int_t)team->running.jobs)},
        {"pending_jobs", json_integer((json_int_t)team->waiting.jobs)},
        {"share",
         team->share ? share_to_json(team->parent ? team->share->normal_shares : 1) : json_null()},
        {"usage", team->share ? share_to_json(team->share->normal_usage) : json_null()});
}

json_t *teams_describe(struct exchange *exchange, struct error *err)
{
    const Reply *roster = exchange_ask(exchange, REQUEST__BODY_LIST_ROSTER, NULL, err);
    const Reply *shares =
        roster ? exchange_ask(exchange, REQUEST__BODY_LIST_SHARES, NULL, err) : NULL;
    const summary_vec *jobs = shares ? mirror_open(&exchange->client, err) : NULL;
    if (!jobs)
        return NULL;
    struct teams teams = {.arena = &exchange->arena};
    add_roster(&teams, roster->roster, shares->shares);
    vec_each (job, jobs)
        add_job(&teams, *job);
    json_t *list = json_array();
    vec_each (team, &teams.in_order)
        json_array_append_new(list, team_to_json(*team));
    mirror_close();
    vec_free(&teams.in_order);
    map_free(&teams.by_name);
    return list;
}

json_t *capacity_describe(const Reply *site)
{
    struct tres tres = {.nodes = site->n_nodes};
    for (size_t i = 0; i < site->n_nodes; i++)
        tres_add_node(&tres, site->nodes[i]);
    return amounts_to_json(&tres);
}
