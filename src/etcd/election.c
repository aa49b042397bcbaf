#include "etcd/election.h"

#include "base/text.h"
#include "etcd/keys.h"
#include "etcd/lease.h"
#include "etcd/txn.h"

enum {
    HEAD,
    LEADER,
    HEIR,
    MEMBERS,
    ALIVE,
};

static const char *only_text(struct etcd_range range)
{
    return range.count ? (const char *)range.at->value.data : NULL;
}

static bool is_alive(struct etcd_range alive, const char *name)
{
    for (size_t i = 0; i < alive.count; i++)
        if (text_equal(alive.at[i].key + strlen(ALIVE_KEYS), name))
            return true;
    return false;
}

static void read_members(struct election *election, const struct etcd_range *reads,
                         struct arena *arena)
{
    for (size_t i = 0; i < reads[MEMBERS].count; i++) {
        ProtobufCBinaryData value = reads[MEMBERS].at[i].value;
        ControllerInfo *info = MESSAGE_UNPACK(arena, controller_info, value.data, value.len);
        if (!info)
            continue;
        if (election->leader && text_equal(election->leader, info->name)) {
            info->state = CONTROLLER_INFO__STATE__LEADING;
        } else if (!is_alive(reads[ALIVE], info->name)) {
            info->state = CONTROLLER_INFO__STATE__DOWN;
            info->trouble = "";
        }
        MESSAGE_APPEND(arena, &election->controllers, controllers, info);
    }
}

int election_read(struct etcd *etcd, const ControllerInfo *own, int64_t lease, struct arena *arena,
                  struct election *election, struct error *err)
{
    struct txn txn = txn_begin(etcd);
    if (own) {
        txn_put(&txn, arena_printf(arena, MEMBER_KEYS "%s", own->name), message_pack(arena, own),
                0);
        txn_put(&txn, arena_printf(arena, ALIVE_KEYS "%s", own->name), text_as_bytes(""), lease);
    }
    txn_read(&txn, HEAD_KEY, NULL, 0);
    txn_read(&txn, LEADER_KEY, NULL, 0);
    txn_read(&txn, HEIR_KEY, NULL, 0);
    txn_read(&txn, MEMBER_KEYS, MEMBER_END, 0);
    txn_read(&txn, ALIVE_KEYS, ALIVE_END, 0);
    struct txn_result result;
    if (txn_run(&txn, arena, &result, err) < 0)
        return -1;

    const struct etcd_range *reads = result.reads;
    *election = (struct election){
        .revision = result.revision,
        .leader = only_text(reads[LEADER]),
        .heir = only_text(reads[HEIR]),
        .controllers = CONTROLLERS__INIT,
    };
    if (election->leader) {
        election->term = reads[LEADER].at->created;
        election->leader_lease = reads[LEADER].at->lease;
    }
    read_members(election, reads, arena);
    if (!reads[HEAD].count)
        return 0;
    ProtobufCBinaryData head = reads[HEAD].at->value;
    election->head = MESSAGE_UNPACK(arena, log_head, head.data, head.len);
    if (!election->head || !election->head->log)
        return fail(err, ERR_STORAGE, "%s" HEAD_KEY " in etcd is not Berth's", etcd_prefix(etcd));
    return 0;
}

int election_check_log(const struct election *election, struct error *err)
{
    for (size_t i = 0; election->head && i < election->controllers.n_controllers; i++) {
        const ControllerInfo *info = election->controllers.controllers[i];
        if (info->applied > election->head->sequence)
            return fail(err, ERR_STATE,
                        "%s has batches that the log in etcd has not: was etcd restored from a "
                        "snapshot?",
                        info->name);
    }
    return 0;
}

int64_t election_stand(struct etcd *etcd, const char *name, int64_t lease, const LogHead *head,
                       struct error *err)
{
    struct arena arena = {0};
    struct txn txn = txn_begin(etcd);
    txn_if_created(&txn, LEADER_KEY, 0);
    txn_if_value(&txn, HEAD_KEY, message_pack(&arena, head));
    txn_put(&txn, LEADER_KEY, text_as_bytes(name), lease);
    txn_delete(&txn, HEIR_KEY, NULL);
    struct txn_result result;
    int status = txn_run(&txn, &arena, &result, err);
    arena_free(&arena);
    return status < 0 ? -1 : result.succeeded ? result.revision : 0;
}

int election_resign(struct etcd *etcd, int64_t term, const char *heir, seconds grace,
                    struct error *err)
{
    int64_t lease = heir ? lease_grant(etcd, grace, err) : 0;
    if (lease < 0)
        return -1;
    struct arena arena = {0};
    struct txn txn = txn_begin(etcd);
    txn_if_created(&txn, LEADER_KEY, term);
    txn_delete(&txn, LEADER_KEY, NULL);
    if (heir)
        txn_put(&txn, HEIR_KEY, text_as_bytes(heir), lease);
    int status = txn_run(&txn, &arena, &(struct txn_result){0}, err);
    arena_free(&arena);
    return status;
}
