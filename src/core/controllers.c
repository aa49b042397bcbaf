#include "core/controllers.h"

#include "base/text.h"
#include "core/hooks/hooks.h"
#include "core/outbox.h"

enum {
    HEARTBEATS_IN_LEASE = 4 /* an agent gives up at the fourth that has no answer */
};

static const ControllerInfo *find(const Controllers *known, const char *name)
{
    static const ControllerInfo absent = CONTROLLER_INFO__INIT;
    for (size_t i = 0; known && i < known->n_controllers; i++)
        if (text_equal(known->controllers[i]->name, name))
            return known->controllers[i];
    return &absent;
}

static void remember(struct core *core, const Controllers *controllers)
{
    arena_reset(&core->controllers.arena);
    core->controllers.known = message_copy(&core->controllers.arena, controllers);
}

void controllers_restore(struct core *core, const Entry *entry)
{
    const Controllers *stored =
        MESSAGE_UNPACK(&core->scratch, controllers, entry->value.data, entry->value.len);
    if (stored)
        remember(core, stored);
}

static void announce(struct core *core, const char *name, bool is_primary,
                     const ControllerInfo *before, ControllerInfo__State state)
{
    if (!state) {
        outbox_log(core, "controller %s is down", name);
        hooks_controller_event(
            core, is_primary ? TRIGGER__EVENT__PRIMARY_FAILURE : TRIGGER__EVENT__BACKUP_FAILURE,
            name);
    } else if (!before->state) {
        outbox_log(core, "controller %s is up", name);
        hooks_controller_event(core,
                               is_primary ? TRIGGER__EVENT__PRIMARY_RESUMED_OPERATION
                                          : TRIGGER__EVENT__BACKUP_RESUMED_OPERATION,
                               name);
    }
    if (state == CONTROLLER_INFO__STATE__LEADING)
        hooks_controller_event(core,
                               is_primary ? TRIGGER__EVENT__PRIMARY_RESUMED_CONTROL
                                          : TRIGGER__EVENT__BACKUP_ASSUMED_CONTROL,
                               name);
}

void core_note_controllers(struct core *core, const Controllers *controllers)
{
    const struct standby_settings *standby = &settings_of(core)->standby;
    bool has_changed = !core->controllers.is_current; /* so a leader begins with a batch */
    vec_each (host, &standby->hosts) {
        const ControllerInfo *before = find(core->controllers.known, host->name);
        ControllerInfo__State state = find(controllers, host->name)->state;
        if (state == before->state)
            continue;
        announce(core, host->name, host == standby->hosts.at, before, state);
        has_changed = true;
    }
    remember(core, controllers);
    core->controllers.is_current = true;
    if (has_changed)
        outbox_put_entry(core, CONTROLLERS_FAMILY, "", controllers);
    core_settle(core);
}

static ControllerInfo *describe(struct core *core, const struct controller_host *host)
{
    ControllerInfo *info = message_copy(&core->scratch, find(core->controllers.known, host->name));
    info->name = host->name;
    if (info->state == CONTROLLER_INFO__STATE__LEADING)
        info->applied = core->sequence;
    return info;
}

void controllers_describe(struct core *core, Reply *reply)
{
    if (core->controllers.is_current)
        vec_each (host, &settings_of(core)->standby.hosts)
            MESSAGE_APPEND(&core->scratch, reply, controllers, describe(core, host));
}

void controllers_welcome(struct core *core, Welcome *welcome)
{
    const struct settings *settings = settings_of(core);
    if (!core->controllers.is_current)
        return;
    vec_each (host, &settings->standby.hosts) {
        const char *address = controller_host_address(host);
        MESSAGE_APPEND(&core->scratch, welcome, controllers,
                       arena_printf(&core->scratch, strchr(address, ':') ? "[%s]:%u" : "%s:%u",
                                    address, settings->controller_port));
    }
    seconds interval = MAX(settings->standby.timeout / HEARTBEATS_IN_LEASE, (seconds)1);
    welcome->heartbeat_interval = MIN(welcome->heartbeat_interval, interval);
}

int handle_take_over(struct core *core, struct call *call, struct error *err)
{
    const struct standby_settings *standby = &settings_of(core)->standby;
    uint32_t index = call->request->take_over->index;
    if (!core->controllers.is_current)
        return fail(err, ERR_STATE, "this cluster has no standby controller");
    if (index >= standby->hosts.count)
        return fail(err, ERR_INVALID, "there is no controller %u: they count from 0 to %zu", index,
                    standby->hosts.count - 1);
    ControllerInfo *heir = describe(core, &standby->hosts.at[index]);
    if (heir->state == CONTROLLER_INFO__STATE__READY)
        outbox_effect(core, EFFECT_HAND_OVER, call->origin->client, heir, 0);
    else if (heir->state != CONTROLLER_INFO__STATE__LEADING)
        return fail(err, ERR_STATE, "%s cannot take over: %s", heir->name,
                    heir->state == CONTROLLER_INFO__STATE__COPYING ? "it is copying the database"
                    : *heir->trouble                               ? heir->trouble
                                                                   : "it is down");
    MESSAGE_APPEND(&core->scratch, call->reply, controllers, heir);
    return 0;
}
