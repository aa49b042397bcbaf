#include "sched/commons/tags.h"

#include <assert.h>

/* One part of one job. */
struct posting {
    struct span span;
    const struct level *level; /* at which it keeps the tag out; NULL if it carries it */
    VEC(uint32_t) nodes;
};

typedef VEC(struct posting) posting_vec;

struct board {
    char *key;
    posting_vec carriers, shunners;
};

static const struct board *board_of(const struct tags *tags, const char *key)
{
    static const struct board blank;
    const struct board *board = map_get_text(&tags->boards, key);
    return board ? board : &blank;
}

static struct board *board_create(struct tags *tags, const char *key)
{
    struct board *board = NEW(struct board);
    board->key = xstrdup(key);
    map_put_text(&tags->boards, board->key, board);
    return board;
}

static void postings_free(posting_vec *postings)
{
    vec_each (posting, postings)
        vec_free(&posting->nodes);
    vec_free(postings);
}

static void board_destroy(struct board *board)
{
    postings_free(&board->carriers);
    postings_free(&board->shunners);
    free(board->key);
    free(board);
}

static void postings_copy(posting_vec *copy, const posting_vec *postings)
{
    vec_each (posting, postings) {
        struct posting twin = {.span = posting->span, .level = posting->level};
        vec_each (node, &posting->nodes)
            vec_push(&twin.nodes, *node);
        vec_push(copy, twin);
    }
}

void tags_copy(struct tags *copy, const struct tags *tags)
{
    *copy = (struct tags){0};
    map_each (entry, &tags->boards) {
        const struct board *board = entry->value;
        struct board *twin = board_create(copy, board->key);
        postings_copy(&twin->carriers, &board->carriers);
        postings_copy(&twin->shunners, &board->shunners);
    }
}

void tags_free(struct tags *tags)
{
    map_each (entry, &tags->boards)
        board_destroy(entry->value);
    map_free(&tags->boards);
}

void bounds_free(struct bounds *bounds)
{
    bitset_free(&bounds->off);
    bitset_free(&bounds->only);
}

/* ---- Entering and striking out ---- */

static bool postings_equal(const struct posting *a, const struct posting *b)
{
    return a->span.from == b->span.from && a->span.until == b->span.until && a->level == b->level &&
           a->nodes.count == b->nodes.count &&
           !memcmp(a->nodes.at, b->nodes.at, a->nodes.count * sizeof *a->nodes.at);
}

static void strike(posting_vec *postings, struct posting *like)
{
    size_t place = postings->count - 1;
    while (!postings_equal(&postings->at[place], like))
        place--;
    vec_free(&postings->at[place].nodes);
    vec_free(&like->nodes);
    postings->at[place] = vec_last(postings);
    postings->count--;
}

static void post(struct tags *tags, int sign, const struct tie *tie,
                 const struct allocation *allocation, struct span span)
{
    struct posting posting = {.span = span, .level = tie->level};
    vec_each (grant, &allocation->grants)
        if (grant->part == tie->part)
            vec_push(&posting.nodes, grant->node);
    if (!posting.nodes.count)
        return;
    struct board *board = map_get_text(&tags->boards, tie->key);
    board = board ? board : board_create(tags, tie->key);
    posting_vec *postings = tie->kind == TIE_TAG ? &board->carriers : &board->shunners;
    if (sign > 0)
        vec_push(postings, posting);
    else
        strike(postings, &posting);
    if (!board->carriers.count && !board->shunners.count)
        board_destroy(map_remove(&tags->boards, tie->key, strlen(tie->key)));
}

void tags_hold(struct tags *tags, int sign, const struct ties *ties,
               const struct allocation *allocation, struct span span)
{
    vec_each (tie, &ties->all)
        if (tie->kind == TIE_TAG || tie->kind == TIE_APART)
            post(tags, sign, tie, allocation, span);
}

/* ---- Where a job may run ---- */

/* Domains of one level, and their nodes. */
struct reach {
    const struct level *level;
    struct bitset domains;
    struct bitset *nodes;
};

static void reach_add(struct reach *reach, const struct level *level, const struct posting *posting)
{
    assert(level);
    if (reach->level != level)
        bitset_clear(&reach->domains);
    reach->level = level;
    vec_each (node, &posting->nodes) {
        const struct domain *domain = level->of_node[*node];
        if (!domain || bitset_has(&reach->domains, domain->index))
            continue;
        bitset_add(&reach->domains, domain->index);
        vec_each (member, &domain->nodes)
            bitset_add(reach->nodes, *member);
    }
}

static bool overlaps(struct span a, struct span b)
{
    return a.from < b.until && b.from < a.until;
}

static void keep_off(const posting_vec *postings, const struct tie *tie, struct span span,
                     struct bounds *bounds)
{
    struct reach reach = {.nodes = &bounds->off};
    vec_each (posting, postings) {
        if (!overlaps(posting->span, span))
            continue;
        reach_add(&reach, tie->level ? tie->level : posting->level, posting);
        /* Jobs on one node are not apart at any level, even if it has since lost its label. */
        vec_each (node, &posting->nodes)
            bitset_add(&bounds->off, *node);
        bounds->is_hemmed |= posting->span.from > span.from;
    }
    bitset_free(&reach.domains);
}

/* The job must be near those that carry the tag at this time: its start. One that may be the first
 * goes instead where the first to be booked will, or anywhere if that is NEVER. */
static seconds anchor_time(const struct board *board, const struct tie *tie, struct span span)
{
    seconds time = tie->may_be_first ? NEVER : span.from;
    for (size_t i = 0; time > span.from && i < board->carriers.count; i++)
        if (overlaps(board->carriers.at[i].span, span))
            time = MIN(time, MAX(board->carriers.at[i].span.from, span.from));
    return time;
}

static bool is_there(const struct posting *posting, seconds time)
{
    return posting->span.from <= time && time < posting->span.until;
}

static void confine(const struct board *board, const struct tie *tie, struct span span,
                    struct bounds *bounds)
{
    seconds time = anchor_time(board, tie, span);
    if (time == NEVER)
        return;
    struct bitset nodes = {0};
    struct reach reach = {.nodes = &nodes};
    vec_each (carrier, &board->carriers)
        if (is_there(carrier, time))
            reach_add(&reach, tie->level, carrier);
    (bounds->is_confined ? bitset_intersect : bitset_copy)(&bounds->only, &nodes);
    bounds->is_confined = true;
    bounds->is_hemmed |= time > span.from;
    bitset_free(&reach.domains);
    bitset_free(&nodes);
}

static const posting_vec *binding(const struct board *board, const struct tie *tie)
{
    return tie->kind == TIE_TAG ? &board->shunners : &board->carriers;
}

size_t tags_narrow(const struct tags *tags, const struct tie *tie, struct span span,
                   struct bounds *bounds)
{
    if (!tie->key)
        return 0;
    const struct board *board = board_of(tags, tie->key);
    if (tie->kind == TIE_NEAR)
        confine(board, tie, span, bounds);
    else
        keep_off(binding(board, tie), tie, span, bounds);
    return binding(board, tie)->count;
}

bool tags_admit(const struct tags *tags, const struct ties *ties,
                const struct allocation *allocation, struct span span)
{
    bool admits = true;
    for (size_t i = 0; admits && i < ties->all.count; i++) {
        const struct tie *tie = &ties->all.at[i];
        struct bounds bounds = {0};
        tags_narrow(tags, tie, span, &bounds);
        vec_each (grant, &allocation->grants)
            admits &= grant->part != tie->part || bounds_allow(&bounds, grant->node);
        bounds_free(&bounds);
    }
    return admits;
}

bool tags_have_anchor(const struct tags *tags, const struct tie *tie, struct span span)
{
    if (tie->kind != TIE_NEAR)
        return true;
    const struct board *board = board_of(tags, tie->key);
    seconds time = anchor_time(board, tie, span);
    vec_each (carrier, &board->carriers)
        for (size_t i = 0; is_there(carrier, time) && i < carrier->nodes.count; i++)
            if (tie->level->of_node[carrier->nodes.at[i]])
                return true;
    return time == NEVER;
}

seconds tags_next_change(const struct tags *tags, const struct ties *ties, seconds time)
{
    seconds next = NEVER;
    vec_each (tie, &ties->all) {
        if (!tie->key)
            continue;
        const posting_vec *postings = binding(board_of(tags, tie->key), tie);
        vec_each (posting, postings) {
            bool is_to_come = tie->kind == TIE_NEAR && posting->span.from > time;
            seconds edge = is_to_come ? posting->span.from : posting->span.until;
            if (edge > time)
                next = MIN(next, edge);
        }
    }
    return next;
}
