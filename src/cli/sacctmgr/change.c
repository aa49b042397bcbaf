/* sacctmgr add, modify, delete and load. Without -i, a change is tried, shown, and then asked
 * about.
 */
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/words.h"
#include "cli/sacctmgr/sacctmgr.h"

enum {
    SECONDS_TO_DECIDE = 30,
    MOST_FILE_BYTES = 24 << 20, /* so that the request fits in a frame */
};

static bool user_agrees(void)
{
    printf("Would you like to commit changes? (You have %d seconds to decide)\n(N/y): ",
           SECONDS_TO_DECIDE);
    fflush(stdout);
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    if (isatty(STDIN_FILENO) && poll(&input, 1, SECONDS_TO_DECIDE * 1000) <= 0) {
        puts("timeout");
        return false;
    }
    char *answer = NULL;
    size_t size = 0;
    bool agrees =
        getline(&answer, &size, stdin) > 0 && word_abbreviates(text_trim(answer), "yes", 1);
    free(answer);
    return agrees;
}

static Reply *ask(struct session *session, ChangeRoster *change, bool dry_run, struct error *err)
{
    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_CHANGE_ROSTER;
    request.change_roster = change;
    change->dry_run = dry_run;
    return client_call(&session->client, &request, &session->arena, err);
}

static int say_nothing_changed(const struct session *session, const RosterEdit *edit)
{
    bool adds = !edit || edit->verb == ROSTER_EDIT__VERB__ADD;
    if (!session->quiet)
        puts(adds                                      ? " Nothing new added."
             : edit->verb == ROSTER_EDIT__VERB__MODIFY ? " Nothing modified"
                                                       : " Nothing deleted");
    /* A set-up script adds the cluster, and loads its file, each time that it runs. */
    return !edit || (adds && edit->entity == ROSTER_EDIT__ENTITY__CLUSTER) ? 0 : NOTHING_DONE;
}

/* `edit` is the change's only one, or NULL if it is from a file. */
static int send_change(struct session *session, ChangeRoster *change, const RosterEdit *edit,
                       struct error *err)
{
    if (session->read_only)
        return fail(err, ERR_DENIED, "Can't run this command in readonly mode");
    const Reply *reply = ask(session, change, !session->immediate, err);
    if (!reply)
        return -1;
    cli_show_warnings(reply);
    if (report_is_empty(reply->roster_changes))
        return say_nothing_changed(session, edit);
    if (!session->quiet || !session->immediate)
        report_changes(edit, reply, &session->arena);
    if (session->immediate)
        return 0;
    if (user_agrees())
        return ask(session, change, false, err) ? 0 : -1;
    puts(" Changes Discarded");
    return 0;
}

int command_change(struct session *session, const char *const *words, size_t count,
                   struct error *err)
{
    ChangeRoster change = CHANGE_ROSTER__INIT;
    if (roster_read_command(&change, words, count, &session->arena, err) < 0)
        return -1;
    return send_change(session, &change, change.edits[0], err);
}

static int read_edits(ChangeRoster *change, const char *path, struct arena *arena,
                      struct error *err)
{
    struct buf text = {0};
    int result = file_read(path, MOST_FILE_BYTES, &text, err);
    if (result == 0)
        result = roster_read_file(change, text.data, text.length, path, arena, err);
    buf_free(&text);
    if (result == 0 && !change->n_edits)
        return fail(err, ERR_INVALID, "%s has no accounts, users or QOS", path);
    return result;
}

/* Cluster= takes the place of the name in the file. */
static void rename_cluster(ChangeRoster *change, const char *name)
{
    for (size_t i = 0; i < change->n_edits; i++)
        for (size_t k = 0; k < change->edits[i]->n_where; k++)
            if (text_equal(change->edits[i]->where[k]->key, "Cluster"))
                change->edits[i]->where[k]->value = name;
}

int command_load(struct session *session, const char *const *words, size_t count, struct error *err)
{
    ChangeRoster change = CHANGE_ROSTER__INIT;
    const char *path = NULL, *cluster = NULL;
    for (size_t i = 1; i < count; i++) {
        const char *word = words[i];
        if (text_equal_nocase(word, "clean"))
            change.clean = true;
        else if (scan_word_nocase(&word, "cluster="))
            cluster = word;
        else if (!path)
            path = scan_word_nocase(&word, "file=") ? word : words[i];
        else
            return fail(err, ERR_INVALID, "Unknown option: %s: load takes one file", word);
    }
    if (!path)
        return fail(err, ERR_INVALID, "No filename given, specify one with file=''");
    if (read_edits(&change, path, &session->arena, err) < 0)
        return -1;
    if (cluster)
        rename_cluster(&change, cluster);
    int result = send_change(session, &change, NULL, err);
    return result < 0 && err->code != ERR_UNREACHABLE
               ? fail_within(err, "nothing is loaded from %s", path)
               : result;
}
