/* scontrol ping and takeover. */
#include <poll.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/scontrol/scontrol.h"

enum {
    PING_PATIENCE_MS = 5000,
    TAKEOVER_POLL_MS = 100,
};

static const char *only_host(const Reply *settings, struct arena *arena)
{
    for (size_t i = 0; i < settings->n_settings; i++) {
        const Assignment *setting = settings->settings[i];
        if (text_starts_with(setting->key, "SlurmctldHost") && *setting->value)
            return arena_strndup(arena, setting->value, strcspn(setting->value, "("));
    }
    return "localhost";
}

static const ControllerInfo *leader_of(const Reply *reply)
{
    for (size_t i = 0; i < reply->n_controllers; i++)
        if (reply->controllers[i]->state == CONTROLLER_INFO__STATE__LEADING)
            return reply->controllers[i];
    return NULL;
}

void controllers_put_states(struct buf *out, const Reply *settings, struct arena *arena)
{
    if (!settings->n_controllers)
        buf_printf(out, "Slurmctld(primary) at %s is UP\n", only_host(settings, arena));
    for (size_t i = 0; i < settings->n_controllers; i++) {
        const ControllerInfo *each = settings->controllers[i];
        const char *rank = !i                             ? "primary"
                           : settings->n_controllers == 2 ? "backup"
                                                          : arena_printf(arena, "backup%zu", i);
        buf_printf(out, "Slurmctld(%s) at %s is %s\n", rank, each->name,
                   each->state ? "UP" : "DOWN");
    }
}

static void put_roles(struct buf *out, const Reply *reply)
{
    const ControllerInfo *leader = leader_of(reply);
    for (size_t i = 0; leader && i < reply->n_controllers; i++) {
        const ControllerInfo *each = reply->controllers[i];
        if (each == leader) {
            buf_printf(out, "%s leads, at batch %ju\n", each->name, (uintmax_t)each->applied);
        } else if (each->state == CONTROLLER_INFO__STATE__READY) {
            buf_printf(out, "%s stands by, at batch %ju\n", each->name, (uintmax_t)each->applied);
        } else if (each->state == CONTROLLER_INFO__STATE__COPYING) {
            buf_printf(out, "%s cannot lead until it has copied the database\n", each->name);
        } else if (each->state) {
            buf_printf(out, "%s cannot lead: ", each->name);
            text_put_printable(out, each->trouble);
            buf_putc(out, '\n');
        }
    }
}

int controllers_ping(struct scontrol *scontrol, UNUSED struct words words, struct error *err)
{
    int usual_patience = scontrol->client.patience_ms;
    scontrol->client.patience_ms = MIN(usual_patience, (int)PING_PATIENCE_MS);
    const Reply *reply = scontrol_ask(scontrol, REQUEST__BODY_LIST_SETTINGS, err);
    scontrol->client.patience_ms = usual_patience;
    if (!reply) {
        puts("Slurmctld(primary) at (unknown) is DOWN");
        return -1;
    }
    struct buf out = {0};
    controllers_put_states(&out, reply, &scontrol->arena);
    if (!scontrol->quiet)
        put_roles(&out, reply);
    fputs(arena_take(&scontrol->arena, &out), stdout);
    return 0;
}

static int await_leader(struct scontrol *scontrol, const char *name, struct error *err)
{
    int64_t deadline = clock_steady_ms() + scontrol->client.patience_ms;
    for (;; poll(NULL, 0, TAKEOVER_POLL_MS)) {
        const Reply *reply = scontrol_ask(scontrol, REQUEST__BODY_LIST_SETTINGS, err);
        if (!reply)
            return -1;
        const ControllerInfo *leader = leader_of(reply);
        if (leader && text_equal(leader->name, name))
            return 0;
        if (clock_steady_ms() > deadline)
            return fail(err, ERR_STATE, "%s did not take over: see its log", name);
    }
}

int controllers_take_over(struct scontrol *scontrol, struct words words, struct error *err)
{
    uint64_t index = 1;
    if (words.count && !text_to_number(words.at[0], UINT32_MAX, &index))
        return fail(err, ERR_INVALID, "'%s' is not an index: 0 is the primary, and 1 the next",
                    words.at[0]);
    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_TAKE_OVER;
    request.take_over = MESSAGE_NEW(&scontrol->arena, take_over);
    request.take_over->index = (uint32_t)index;
    const Reply *reply = client_call(&scontrol->client, &request, &scontrol->arena, err);
    if (!reply)
        return -1;
    return reply->n_controllers ? await_leader(scontrol, reply->controllers[0]->name, err) : 0;
}
