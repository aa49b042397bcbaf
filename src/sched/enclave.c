/* Advance and maintenance reservations. Each is a tenancy on its nodes that keeps other jobs off.
 */
#include "base/text.h"
#include "sched/scheduler.h"

struct enclave *enclave_intern(struct sched *sched, const char *name)
{
    struct enclave *enclave = map_get_text(&sched->enclaves, name);
    if (!enclave) {
        enclave = NEW(struct enclave);
        enclave->reservation.name = xstrdup(name);
        enclave->tenant.reservation = (uint32_t)sched->enclaves.count + 1;
        enclave->tenant.is_reservation = true;
        map_put_text(&sched->enclaves, enclave->reservation.name, enclave);
    }
    return enclave;
}

static void forget_details(struct enclave *enclave)
{
    struct reservation *reservation = &enclave->reservation;
    bitset_free(&reservation->nodes);
    free((char *)reservation->users);
    free((char *)reservation->accounts);
    *reservation = (struct reservation){.name = reservation->name};
    enclave->exists = enclave->has_begun = enclave->has_ended = false;
}

void enclaves_free(struct sched *sched)
{
    map_each (entry, &sched->enclaves) {
        struct enclave *enclave = entry->value;
        forget_details(enclave);
        free((char *)enclave->reservation.name);
        free(enclave);
    }
    map_free(&sched->enclaves);
}

static struct span span_of(const struct reservation *reservation)
{
    return (struct span){reservation->start_time, reservation->end_time};
}

static void fence(struct sched *sched, const struct enclave *enclave, int sign)
{
    fleet_settle(&sched->fleet, sign, &enclave->reservation.nodes, span_of(&enclave->reservation),
                 enclave->tenant);
}

void enclaves_follow_time(struct sched *sched)
{
    sched->next_enclave_change = FOREVER;
    map_each (entry, &sched->enclaves) {
        struct enclave *enclave = entry->value;
        if (!enclave->exists || enclave->has_ended)
            continue;
        struct span span = span_of(&enclave->reservation);
        enclave->has_begun = sched->now >= span.from;
        enclave->has_ended = sched->now >= span.until;
        if (enclave->has_ended)
            fence(sched, enclave, -1);
        else
            sched->next_enclave_change =
                MIN(sched->next_enclave_change, enclave->has_begun ? span.until : span.from);
    }
    sched->availability++;
    sched->fleet.upheavals++;
    line_wake(sched);
    sched_stir(sched);
}

void sched_remove_reservation(struct sched *sched, const char *name)
{
    struct enclave *enclave = map_get_text(&sched->enclaves, name);
    if (!enclave || !enclave->exists)
        return;
    if (!enclave->has_ended)
        fence(sched, enclave, -1);
    forget_details(enclave);
    enclaves_follow_time(sched);
}

void sched_set_reservation(struct sched *sched, const struct reservation *reservation)
{
    sched_remove_reservation(sched, reservation->name);
    struct enclave *enclave = enclave_intern(sched, reservation->name);
    struct reservation copy = *reservation;
    copy.name = enclave->reservation.name;
    copy.users = xstrdup(reservation->users);
    copy.accounts = xstrdup(reservation->accounts);
    copy.nodes = (struct bitset){0};
    bitset_copy(&copy.nodes, &reservation->nodes);

    enclave->reservation = copy;
    enclave->exists = true;
    enclave->tenant.maintenance = reservation->maintenance;
    fence(sched, enclave, 1);
    enclaves_follow_time(sched);
}

seconds sched_reserved_limit(const struct job *job, const char *name, seconds asked)
{
    const struct demand *demand = job->ticket->request->demands.at[0];
    if (!demand->enclave || !text_equal(demand->enclave->reservation.name, name))
        return 0;
    const struct partition *partition = job->allocation->partitions.at[0];
    vec_each (other, &job->ticket->request->demands)
        if (partition && (*other)->turf &&
            bitset_has(&(*other)->turf->partitions, partition->index))
            demand = *other;
    seconds limit = asked > 0 ? asked : demand->default_time;
    if (job->ticket->time_min)
        limit = MIN(limit, demand->max_time);
    seconds end = demand->enclave->reservation.end_time;
    return end >= FOREVER ? limit : MAX(MIN(limit, end - job->start_time), 1);
}

/* ---- Finding room for one ---- */

/* Another reservation that has the node for some of the time, or NULL. */
static const struct reservation *rival_on(const struct sched *sched,
                                          const struct reservation *wanted, size_t node)
{
    map_each (entry, &sched->enclaves) {
        const struct reservation *other = &((const struct enclave *)entry->value)->reservation;
        if (!wanted->maintenance && !text_equal(other->name, wanted->name) &&
            other->start_time < wanted->end_time && wanted->start_time < other->end_time &&
            bitset_has(&other->nodes, node))
            return other;
    }
    return NULL;
}

/* Whether a running job may still be on the node when the reservation begins. */
static bool is_busy(const struct sched *sched, const struct reservation *wanted, size_t node)
{
    const struct enclave *old = map_get_text(&sched->enclaves, wanted->name);
    if (old && old->has_begun && !old->has_ended && bitset_has(&old->reservation.nodes, node))
        return false;
    vec_each (tenancy, &sched->fleet.calendar.nodes[node].tenancies)
        if (tenancy->span.from == PRESENT && tenancy->span.until > wanted->start_time)
            return true;
    return false;
}

static bool minds_jobs(const struct reservation *reservation)
{
    return !reservation->ignore_jobs && !reservation->maintenance;
}

/* Takes nodes that are free before those that have jobs. */
static int narrow(const struct sched *sched, struct reservation *wanted, uint32_t count,
                  struct error *err)
{
    struct bitset chosen = {0};
    uint32_t found = 0;
    for (int busy = 0; busy <= !minds_jobs(wanted); busy++) {
        bitset_each (node, &wanted->nodes) {
            if (found < count && bitset_has(&sched->fleet.usable, node) &&
                is_busy(sched, wanted, node) == busy && !rival_on(sched, wanted, node)) {
                bitset_add(&chosen, node);
                found++;
            }
        }
    }
    if (found == count)
        bitset_copy(&wanted->nodes, &chosen);
    bitset_free(&chosen);
    if (found < count)
        return fail(err, ERR_STATE,
                    "Requested nodes are busy: asked for %u nodes, and %u are up and free for that "
                    "time",
                    count, found);
    return 0;
}

int sched_fit_reservation(struct sched *sched, struct reservation *reservation, uint32_t node_count,
                          struct error *err)
{
    if (reservation->end_time <= MAX(reservation->start_time, sched->now))
        return fail(err, ERR_INVALID,
                    "Invalid time specified: a reservation must end after it starts, and in the "
                    "future");
    if (node_count)
        return narrow(sched, reservation, node_count, err);
    bitset_each (node, &reservation->nodes) {
        const char *name = sched->cluster->nodes.at[node]->name;
        const struct reservation *rival = rival_on(sched, reservation, node);
        if (rival)
            return fail(err, ERR_STATE,
                        "Requested reservation overlaps with another reservation: %s is in %s then",
                        name, rival->name);
        if (minds_jobs(reservation) && is_busy(sched, reservation, node))
            return fail(err, ERR_STATE,
                        "Requested nodes are busy: a job on %s may still be running then; start "
                        "later, or add Flags=IGNORE_JOBS",
                        name);
    }
    return 0;
}
