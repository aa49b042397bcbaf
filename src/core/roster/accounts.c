#include "core/roster/accounts.h"

#include "base/text.h"
#include "core/outbox.h"
#include "core/roster/edit.h"

void accounts_restore(struct core *core, const Entry *entry)
{
    struct arena arena = {0};
    ProtobufCBinaryData value = entry->value;
    const void *record;
    if (text_equal(entry->family, ASSOCIATION_FAMILY) &&
        (record = MESSAGE_UNPACK(&arena, association_record, value.data, value.len)))
        roster_put_association(core->roster, record);
    if (text_equal(entry->family, USER_FAMILY) &&
        (record = MESSAGE_UNPACK(&arena, user_record, value.data, value.len)))
        roster_put_user(core->roster, record);
    if (text_equal(entry->family, QOS_FAMILY) &&
        (record = MESSAGE_UNPACK(&arena, qos_record, value.data, value.len)))
        roster_put_qos(core->roster, record);
    arena_free(&arena);
}

void accounts_enrol_starter(struct core *core, struct call *call)
{
    const Caller *caller = call->origin->caller;
    if (!core->options.emulated || caller->uid != core->options.controller_uid || core->frozen ||
        call->role != ROLE_ADMIN || call->request->body_case == REQUEST__BODY_PING ||
        roster_find_user(core->roster, caller->user))
        return;
    struct roster_draft draft = roster_draft_begin(core, call);
    struct roster_row row = roster_row_blank(draft.arena);
    AssociationRecord account = row.association, member = row.association;
    account.account = account.description = account.organization =
        text_lower(draft.arena, caller->user);
    account.parent = ACCOUNT_ROOT;
    /* A team's account that happens to have that name is not theirs. */
    bool is_taken = roster_find_association(core->roster, account.account, "", "");
    member.account = row.user.default_account = is_taken ? ACCOUNT_ROOT : account.account;
    member.user = row.user.name = caller->user;
    row.user.level = USER_RECORD__LEVEL__ADMINISTRATOR;

    struct error none; /* an administrator may do all of this */
    if (!is_taken)
        draft_put_association(&draft, &account, &none);
    draft_put_association(&draft, &member, &none);
    draft_put_user(&draft, &row.user, &none);
    roster_draft_commit(&draft);
}

/* ---- Changing ---- */

typedef int edit_pass(struct roster_draft *draft, const RosterEdit *edit, struct error *err);

static int check_edit(struct roster_draft *draft, const RosterEdit *edit, struct error *err)
{
    if (!edit->verb || (unsigned)edit->verb > ROSTER_EDIT__VERB__ENSURE || !edit->entity ||
        (unsigned)edit->entity > ROSTER_EDIT__ENTITY__COORDINATOR)
        return fail(err, ERR_UNSUPPORTED, "the controller does not know this change");
    draft->is_dump |= edit->verb == ROSTER_EDIT__VERB__ENSURE;
    return 0;
}

static int make_edit(struct roster_draft *draft, const RosterEdit *edit, struct error *err)
{
    if (edit->verb == ROSTER_EDIT__VERB__MODIFY)
        return roster_modify(draft, edit, err);
    if (edit->verb == ROSTER_EDIT__VERB__DELETE)
        return roster_delete(draft, edit, err);
    return roster_add(draft, edit, err);
}

static int make_edits(struct roster_draft *draft, const ChangeRoster *change, struct error *err)
{
    static edit_pass *const passes[] = {check_edit, roster_add_early, make_edit, roster_add_late};
    if (change->clean && roster_clean(draft, err) < 0)
        return -1;
    for (size_t pass = 0; pass < ARRAY_LEN(passes); pass++) {
        for (size_t i = 0; i < change->n_edits; i++) {
            const RosterEdit *edit = change->edits[i];
            if (passes[pass](draft, edit, err) < 0)
                return edit->line ? fail_within(err, "line %u", edit->line) : -1;
        }
    }
    return roster_check(draft, err);
}

static size_t count_records(const RosterRecords *records)
{
    return records->n_associations + records->n_users + records->n_qos;
}

static void log_clauses(struct buf *line, const char *word, Clause *const *clauses, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *sign = clauses[i]->op == CLAUSE__OPERATOR__ADD      ? "+"
                           : clauses[i]->op == CLAUSE__OPERATOR__REMOVE ? "-"
                                                                        : "";
        buf_printf(line, "%s %s%s=", i ? "" : word, clauses[i]->key, sign);
        text_put_printable(line, clauses[i]->value);
    }
}

static void log_change(struct core *core, const struct call *call, const RosterChanges *changes)
{
    const ChangeRoster *change = call->request->change_roster;
    struct buf line = {0};
    if (change->n_edits == 1) {
        log_clauses(&line, ", for", change->edits[0]->where, change->edits[0]->n_where);
        log_clauses(&line, ", with", change->edits[0]->set, change->edits[0]->n_set);
    }
    outbox_log(core, "%s added %zu, modified %zu and deleted %zu records of accounts and QOS%s",
               call->origin->caller->user, count_records(changes->added),
               count_records(changes->modified), count_records(changes->deleted), buf_text(&line));
    buf_free(&line);
}

int handle_change_roster(struct core *core, struct call *call, struct error *err)
{
    const ChangeRoster *change = call->request->change_roster;
    struct roster_draft draft = roster_draft_begin(core, call);
    int result = make_edits(&draft, change, err);
    if (result == 0) {
        call->reply->cluster = settings_of(core)->cluster_name;
        call->reply->roster_changes = roster_draft_describe(&draft);
    }
    if (result < 0 || change->dry_run) {
        roster_draft_undo(&draft);
        return result;
    }
    roster_draft_commit(&draft);
    log_change(core, call, call->reply->roster_changes);
    return 0;
}

/* ---- Listing ---- */

static void list_tree(const struct association *association, RosterRecords *records,
                      struct arena *arena)
{
    if (!association->is_listed)
        return;
    MESSAGE_APPEND(arena, records, associations, (AssociationRecord *)association->record);
    vec_each (child, &association->children)
        list_tree(*child, records, arena);
}

static void list_tres(const struct cluster *cluster, RosterRecords *records, struct arena *arena)
{
    struct tres_names names;
    tres_names_init(&names);
    vec_each (node, &cluster->nodes) {
        const struct device *last = NULL;
        vec_each (device, &(*node)->devices) {
            if (last && last->kind == device->kind && last->type == device->type)
                continue;
            tres_intern(&names, arena_printf(arena, "gres/%s", device->kind));
            if (device->type && *device->type)
                tres_intern(&names, arena_printf(arena, "gres/%s:%s", device->kind, device->type));
            last = device;
        }
    }
    vec_each (license, &cluster->licenses)
        tres_intern(&names, arena_printf(arena, "license/%s", license->name));
    vec_each (name, &names.by_id)
        MESSAGE_APPEND(arena, records, tres, arena_strdup(arena, *name));
    tres_names_free(&names);
}

int handle_list_roster(struct core *core, struct call *call, UNUSED struct error *err)
{
    struct arena *arena = &core->scratch;
    RosterRecords *records = call->reply->roster = MESSAGE_NEW(arena, roster_records);
    call->reply->cluster = settings_of(core)->cluster_name;
    records->controller_host = settings_of(core)->controller_host;
    records->controller_port = settings_of(core)->controller_port;
    list_tres(core->cluster, records, arena);
    list_tree(core->roster->root, records, arena);
    vec_each (user, &core->roster->users)
        if ((*user)->is_listed)
            MESSAGE_APPEND(arena, records, users, (UserRecord *)(*user)->record);
    vec_each (qos, &core->roster->qos)
        if ((*qos)->is_listed)
            MESSAGE_APPEND(arena, records, qos, (QosRecord *)(*qos)->record);
    return 0;
}
