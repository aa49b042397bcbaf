/* Saying what a change did, in Slurm's layout. */
#include <stdio.h>

#include "base/text.h"
#include "cli/sacctmgr/sacctmgr.h"
#include "cli/view/output.h"

struct report {
    const RosterEdit *edit;
    const char *cluster;
    struct arena *arena;
    struct buf out;
};

static bool has_none(const RosterRecords *records)
{
    return !records->n_associations && !records->n_users && !records->n_qos;
}

bool report_is_empty(const RosterChanges *changes)
{
    return has_none(changes->added) && has_none(changes->modified) && has_none(changes->deleted);
}

static void put_title(struct report *report, const char **title)
{
    if (*title)
        buf_printf(&report->out, " %s\n", *title);
    *title = NULL;
}

/* Each of these lists puts its title before its first line, and so has none if it is empty. */

static void list_accounts(struct report *report, const char *title, const RosterRecords *records)
{
    for (size_t i = 0; i < records->n_associations; i++) {
        if (!*records->associations[i]->user) {
            put_title(report, &title);
            buf_printf(&report->out, "  %s\n", records->associations[i]->account);
        }
    }
}

static void list_users(struct report *report, const char *title, const RosterRecords *records)
{
    for (size_t i = 0; i < records->n_users; i++) {
        put_title(report, &title);
        buf_printf(&report->out, "  %s\n", records->users[i]->name);
    }
}

static void list_qos(struct report *report, const char *title, const RosterRecords *records)
{
    for (size_t i = 0; i < records->n_qos; i++) {
        put_title(report, &title);
        buf_printf(&report->out, "  %s\n", records->qos[i]->name);
    }
}

static void put_association(struct report *report, const AssociationRecord *record)
{
    struct buf *out = &report->out;
    RosterEdit__Verb verb = report->edit->verb;
    if (verb == ROSTER_EDIT__VERB__ADD && *record->user)
        buf_printf(out, "  U = %-9s A = %-10s C = %-10s", record->user, record->account,
                   report->cluster);
    else if (verb == ROSTER_EDIT__VERB__ADD)
        buf_printf(out, "  A = %-10s C = %-10s", record->account, report->cluster);
    else if (*record->user)
        buf_printf(out, "  C = %-10s A = %-*s U = %-9s", report->cluster,
                   verb == ROSTER_EDIT__VERB__MODIFY ? 20 : 10, record->account, record->user);
    else
        buf_printf(out, "  C = %-10s A = %s%s%s", report->cluster, record->account,
                   *record->parent ? " of " : "", record->parent);
    if (*record->partition)
        buf_printf(out, " P = %-*s", verb == ROSTER_EDIT__VERB__ADD ? 10 : 0, record->partition);
    buf_putc(out, '\n');
}

static void list_associations(struct report *report, const char *title,
                              const RosterRecords *records)
{
    for (size_t i = 0; i < records->n_associations; i++) {
        put_title(report, &title);
        put_association(report, records->associations[i]);
    }
}

static bool sets_key(const RosterEdit *edit, const struct roster_key *key)
{
    for (size_t i = 0; i < edit->n_set; i++)
        if (text_equal(edit->set[i]->key, key->name))
            return key->scope & roster_scope_of(edit->entity) && !key->instead;
    return false;
}

static bool sets_scope(const RosterEdit *edit, unsigned scope)
{
    for (size_t i = 0; i < roster_key_count; i++)
        if (roster_keys[i].scope & scope && sets_key(edit, &roster_keys[i]))
            return true;
    return false;
}

static const char *label_of(const struct roster_key *key, bool of_qos)
{
    static const char *const spelled[][2] = {
        {"DefaultAccount", "Default Account"},
        {"AdminLevel", "Admin Level"},
        {"DefaultQOS", "DefQOS"},
        {"MaxWallDurationPerJob", "MaxWall"},
    };
    for (size_t i = 0; i < ARRAY_LEN(spelled); i++)
        if (text_equal(key->name, spelled[i][0]))
            return spelled[i][1];
    return key->limit && !of_qos ? key->heading : key->name;
}

static void list_settings(struct report *report, const char *title, const struct roster_row *row,
                          unsigned scope, int width)
{
    for (const struct roster_key *key = roster_keys; key < roster_keys + roster_key_count; key++) {
        if (!(key->scope & scope) || !sets_key(report->edit, key))
            continue;
        struct buf value = {0};
        roster_key_put(key, row, &value);
        put_title(report, &title);
        buf_printf(&report->out, "  %-*s = ", width, label_of(key, row->is_qos));
        text_put_printable(&report->out, buf_text(&value));
        buf_putc(&report->out, '\n');
        buf_free(&value);
    }
}

/* ---- Each verb ---- */

static void report_added(struct report *report, const RosterChanges *changes)
{
    const RosterRecords *added = changes->added;
    struct roster_row row = roster_row_blank(report->arena);
    if (added->n_associations)
        row.association = *added->associations[0];
    if (added->n_users || changes->modified->n_users)
        row.user = *(added->n_users ? added : changes->modified)->users[0];
    if (added->n_qos) {
        row.is_qos = true;
        row.qos = *added->qos[0];
        list_qos(report, "Adding QOS(s)", added);
        list_settings(report, "Settings", &row, OF_QOS, 24);
    } else if (report->edit->entity == ROSTER_EDIT__ENTITY__ACCOUNT) {
        list_accounts(report, "Adding Account(s)", added);
        list_settings(report, "Settings", &row, OF_ACCOUNT, 15);
        list_associations(report, "Associations", added);
        list_settings(report, "Settings", &row, OF_ASSOCIATION, 13);
    } else {
        list_users(report, "Adding User(s)", added);
        if (*row.user.name)
            list_settings(report, "Settings =", &row, OF_USER, 15);
        list_associations(report, "Associations =", added);
        if (added->n_associations)
            list_settings(report, "Non Default Settings", &row, OF_ASSOCIATION, 13);
    }
}

static void report_modified(struct report *report, const RosterRecords *modified)
{
    const RosterEdit *edit = report->edit;
    if (edit->entity == ROSTER_EDIT__ENTITY__CLUSTER) {
        buf_printf(&report->out, " Modified cluster defaults for associations...\n  C = %-10s\n",
                   report->cluster);
        return;
    }
    list_qos(report, "Modified qos...", modified);
    list_users(report, "Modified users...", modified);
    if (sets_scope(edit, OF_ACCOUNT))
        list_accounts(report, "Modified accounts...", modified);
    if (sets_scope(edit, OF_ASSOCIATION))
        list_associations(report,
                          edit->entity == ROSTER_EDIT__ENTITY__USER
                              ? "Modified user associations..."
                              : "Modified account associations...",
                          modified);
}

static void report_deleted(struct report *report, const RosterRecords *deleted)
{
    list_qos(report, "Deleting QOS(s)...", deleted);
    list_accounts(report, "Deleting accounts...", deleted);
    if (report->edit->entity == ROSTER_EDIT__ENTITY__USER && report->edit->n_where == 1 &&
        text_equal(report->edit->where[0]->key, "User")) {
        list_users(report, "Deleting users...", deleted);
        return;
    }
    if (report->edit->entity == ROSTER_EDIT__ENTITY__USER)
        list_associations(report, "Deleting user associations...", deleted);
    list_users(report, "Deleting users (No Associations)...", deleted);
}

static void report_coordinators(struct report *report, const RosterRecords *modified)
{
    const RosterEdit *edit = report->edit;
    bool adds = edit->verb == ROSTER_EDIT__VERB__ADD;
    buf_puts(&report->out, adds ? " Adding Coordinator User(s)\n" : " Removing Coordinator(s)\n");
    string_vec users = {0};
    for (size_t i = 0; i < edit->n_where; i++)
        if (text_equal(edit->where[i]->key, "User"))
            text_split(report->arena, edit->where[i]->value, ",", &users);
    vec_each (user, &users)
        buf_printf(&report->out, "  %s\n", *user);
    vec_free(&users);
    list_accounts(report, adds ? "To Account(s) and all sub-accounts" : "From Account(s)",
                  modified);
}

static void report_counts(struct report *report, const char *verb, const RosterRecords *records)
{
    size_t accounts = 0;
    for (size_t i = 0; i < records->n_associations; i++)
        accounts += !*records->associations[i]->user;
    if (!has_none(records))
        buf_printf(&report->out,
                   " %s %zu account(s), %zu user(s), %zu user association(s), %zu QOS\n", verb,
                   accounts, records->n_users, records->n_associations - accounts, records->n_qos);
}

void report_changes(const RosterEdit *edit, const Reply *reply, struct arena *arena)
{
    const RosterChanges *changes = reply->roster_changes;
    struct report report = {edit, text_lower(arena, reply->cluster), arena, {0}};
    if (!edit) {
        report_counts(&report, "Adding", changes->added);
        report_counts(&report, "Modifying", changes->modified);
        report_counts(&report, "Deleting", changes->deleted);
        list_accounts(&report, "Deleting accounts...", changes->deleted);
        list_users(&report, "Deleting users...", changes->deleted);
    } else if (edit->entity == ROSTER_EDIT__ENTITY__COORDINATOR) {
        report_coordinators(&report, changes->modified);
    } else if (edit->verb == ROSTER_EDIT__VERB__DELETE) {
        report_deleted(&report, changes->deleted);
    } else if (edit->verb == ROSTER_EDIT__VERB__MODIFY ||
               edit->entity == ROSTER_EDIT__ENTITY__CLUSTER) {
        report_modified(&report, changes->modified);
    } else {
        report_added(&report, changes);
    }
    output_close(&report.out);
}
