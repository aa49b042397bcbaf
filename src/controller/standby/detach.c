/* Leaving etcd. The database then serves as an embedded store, or begins a new log. */
#include <inttypes.h>

#include "base/log.h"
#include "base/text.h"
#include "controller/standby/state.h"

struct departure {
    struct store *store;
    struct etcd *etcd;
    struct election election;
    bool lacks_batches; /* that the log is known to have had */
    struct arena arena;
};

static int look(struct departure *departure, struct error *err)
{
    struct election *election = &departure->election;
    arena_reset(&departure->arena);
    if (election_read(departure->etcd, NULL, 0, &departure->arena, election, err) < 0)
        return -1;
    if (election->leader)
        return fail(err, ERR_BUSY, "%s still leads: stop every controller first", election->leader);
    return 0;
}

static int catch_up(struct departure *departure, struct error *err)
{
    for (enum standing standing = STANDING_BEHIND; standing != STANDING_CURRENT;) {
        if (look(departure, err) < 0)
            return -1;
        const LogHead *head = departure->election.head;
        if (!head)
            return fail(err, ERR_STATE,
                        "etcd has no log under %s. If that is lost, see --force in the manual",
                        etcd_prefix(departure->etcd));
        if (replica_follow(departure->store, departure->etcd, head, &standing, err) < 0)
            return -1;
        departure->lacks_batches = standing != STANDING_CURRENT;
        if (standing == STANDING_NEEDS_COPY)
            return fail(err, ERR_STATE,
                        "this database is too far behind to catch up from the log: detach that of "
                        "the controller which led last");
    }
    return 0;
}

/* A log that stayed would keep a new one from being begun. */
static int clear_etcd(struct departure *departure, struct error *err)
{
    int result = look(departure, err);
    if (result == 0 && departure->election.head)
        result = log_destroy(departure->etcd, departure->election.head, err);
    if (result == 0)
        log_info("etcd now has no log under %s", etcd_prefix(departure->etcd));
    if (result == 0 || err->code == ERR_BUSY)
        return result;
    log_warning("%s. If it comes back with its data, run this again before any controller starts",
                err->message);
    return 0;
}

static bool led_last(struct departure *departure, const char *name)
{
    ProtobufCBinaryData value;
    if (store_read_entry(departure->store, CONTROLLERS_FAMILY, "", &departure->arena, &value,
                         &(struct error){0}) < 0)
        return false;
    const Controllers *known =
        MESSAGE_UNPACK(&departure->arena, controllers, value.data, value.len);
    for (size_t i = 0; known && i < known->n_controllers; i++)
        if (known->controllers[i]->state == CONTROLLER_INFO__STATE__LEADING)
            return text_equal(known->controllers[i]->name, name);
    return true; /* none has led yet */
}

/* Only a leader's database has each batch before anything is said of it. */
static int leave_by_force(struct departure *departure, const char *name, struct error *err)
{
    if (clear_etcd(departure, err) < 0)
        return -1;
    if (!departure->lacks_batches && led_last(departure, name))
        return store_set_log(departure->store, 0, err);
    log_warning("this database may lack what another controller acknowledged, so it will be taken "
                "for a backup: running jobs are killed, and the queue is held");
    return store_leave_as_backup(departure->store, err);
}

static int leave(struct departure *departure, const struct controller *controller,
                 struct error *err)
{
    if (catch_up(departure, err) < 0)
        return controller->options.force
                   ? leave_by_force(departure, state_own_host(controller), err)
                   : -1;
    if (log_destroy(departure->etcd, departure->election.head, err) < 0)
        return -1;
    return store_set_log(departure->store, 0, err);
}

static int detach(struct departure *departure, const struct controller *controller,
                  struct error *err)
{
    struct store_position position;
    if (store_position(departure->store, &position, err) < 0)
        return -1;
    if (!position.log && !controller->options.force)
        return fail(err, ERR_STATE,
                    "this database follows no log in etcd. To delete one even so, add --force");
    if (!position.log)
        return clear_etcd(departure, err);
    if (leave(departure, controller, err) < 0 ||
        store_position(departure->store, &position, err) < 0)
        return -1;
    log_info("this database alone now holds the state, up to batch %" PRIu64, position.sequence);
    return 0;
}

int standby_detach(const struct controller *controller, const struct standby_settings *settings,
                   struct error *err)
{
    if (!settings->store)
        return fail(
            err, ERR_INVALID,
            "--detach takes the last batches from etcd, so keep StateStore until it is done");
    struct departure departure = {.store = controller->store,
                                  .etcd = etcd_open(&settings->etcd, err)};
    int result = departure.etcd ? detach(&departure, controller, err) : -1;
    arena_free(&departure.arena);
    etcd_close(departure.etcd);
    return result;
}
