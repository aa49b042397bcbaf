/* A round, on the keeper's thread: says how this controller is, reads how the others are, and then
 * keeps house if it leads, or else follows the log and stands if nobody leads. */
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "controller/standby/state.h"

enum {
    TELLING_MS = 500,   /* between reports of mere progress, each of which etcd syncs */
    DEFERENCE_MS = 300, /* to each SlurmctldHost before this one */
};

static bool is_listed(const Controllers *controllers, const char *name)
{
    for (size_t i = 0; i < controllers->n_controllers; i++)
        if (text_equal(controllers->controllers[i]->name, name))
            return true;
    return false;
}

static int look(struct keeper *keeper, struct round *round)
{
    ControllerInfo own = CONTROLLER_INFO__INIT;
    own.name = keeper->name;
    own.state = keeper->state;
    own.applied = keeper->applied;
    own.trouble = keeper->trouble.code ? keeper->trouble.message : "";
    int64_t now = clock_steady_ms();
    bool tells = own.state && round->lease &&
                 (own.state != keeper->told.state || round->lease != keeper->told_lease ||
                  (own.applied != keeper->told.applied && now - keeper->told_ms >= TELLING_MS));
    if (election_read(keeper->etcd, tells ? &own : NULL, round->lease, &round->arena,
                      &round->election, &round->err) < 0)
        return -1;
    if (tells) {
        keeper->told = own;
        keeper->told_ms = now;
        keeper->told_lease = round->lease;
    }
    if (!is_listed(&round->election.controllers, keeper->name))
        keeper->told_lease = 0; /* what it told went with a log */
    return 0;
}

/* Returns whether the database holds the whole log. */
static bool follow(struct keeper *keeper, struct round *round, struct store *store)
{
    const LogHead *head = round->election.head;
    enum standing standing = STANDING_BEHIND;
    struct error err;
    int result = head && head->term ? replica_follow(store, keeper->etcd, head, &standing, &err)
                                    : begin_log(keeper, &round->election, store, &standing, &err);
    if (result == 0)
        result = election_check_log(&round->election, &err);
    if (result < 0 && err.code == ERR_UNREACHABLE) {
        round->err = err;
        return false;
    }
    if (result < 0)
        round->trouble = err;
    else if (standing != STANDING_NEEDS_COPY || !head)
        round->trouble.code = ERR_NONE; /* which was of an earlier copy */

    /* What it holds of some other log must not let this one be trimmed. If it is ahead of the log,
     * the others must know. */
    struct store_position position = {0};
    store_position(store, &position, &err);
    bool counts =
        head && position.log == head->log && (result == 0 || position.sequence > head->sequence);
    keeper->applied = counts ? position.sequence : 0;
    keeper->trouble = round->trouble;
    keeper->state = round->trouble.code               ? CONTROLLER_INFO__STATE__STUCK
                    : standing == STANDING_NEEDS_COPY ? CONTROLLER_INFO__STATE__COPYING
                                                      : CONTROLLER_INFO__STATE__READY;
    round->state =
        standing == STANDING_NEEDS_COPY ? CONTROLLER_INFO__STATE__COPYING : keeper->state;
    round->has_more = result == 0 && (standing == STANDING_BEHIND ||
                                      (standing == STANDING_CAUGHT_UP && !round->election.leader));
    return result == 0 && standing == STANDING_CURRENT;
}

static bool is_its_turn(struct keeper *keeper, const struct round *round)
{
    const struct election *election = &round->election;
    if (!round->lease || keeper->told_lease != round->lease)
        return false;
    if (election->heir)
        return text_equal(election->heir, keeper->name);
    return round->may_stand &&
           clock_steady_ms() - keeper->vacant_since_ms >= (int64_t)keeper->rank * DEFERENCE_MS;
}

static void stand_by(struct keeper *keeper, struct round *round)
{
    const struct election *election = &round->election;
    trim_forget(keeper);
    if (election->leader)
        keeper->vacant_since_ms = 0;
    else if (!keeper->vacant_since_ms)
        keeper->vacant_since_ms = clock_steady_ms();
    /* It has stepped down, or never heard that it had won. */
    if (election->leader && round->lease && election->leader_lease == round->lease) {
        round->has_more = election_resign(keeper->etcd, election->term, round->heir,
                                          keeper->timeout, &round->err) == 0;
        return;
    }
    if (follow(keeper, round, round->standby->controller->store) && !election->leader &&
        is_its_turn(keeper, round)) {
        int64_t term =
            election_stand(keeper->etcd, keeper->name, round->lease, election->head, &round->err);
        round->won = MAX(term, (int64_t)0);
    }
}

void round_work(struct task *task)
{
    struct round *round = CONTAINER_OF(task, struct round, task);
    struct keeper *keeper = &round->standby->keeper;
    if (look(keeper, round) < 0)
        return;
    struct error err;
    if (!round->term)
        stand_by(keeper, round);
    else if (round->election.term == round->term && round->election.head &&
             trim_log(keeper, &round->election, &err) < 0)
        log_warning("etcd cannot be kept small: %s", err.message);
}
