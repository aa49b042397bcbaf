/* sacctmgr dump: the whole roster, in the format that Slurm writes and both load. */
#include <inttypes.h>
#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "base/times.h"
#include "cli/sacctmgr/sacctmgr.h"
#include "options/roster_values.h"

/* Times are numbers here, since a colon would end the field. */
static void put_value(const struct roster_key *key, const struct roster_row *row, struct buf *out)
{
    roster_key_put(key, row, out);
    seconds time;
    struct error not_a_time;
    if (key->type->is_text || !strchr(buf_text(out), ':') ||
        duration_parse(buf_text(out), &time, &not_a_time) < 0)
        return;
    if (key->type == &value_grace_time || time % MINUTE == 0) {
        buf_clear(out);
        buf_printf(out, "%" PRId64, key->type == &value_grace_time ? time : time / MINUTE);
    }
}

static bool is_dumped(const struct roster_key *key)
{
    if (text_equal(key->name, "Partition"))
        return true;
    return !key->traits && !text_equal(key->name, "Parent");
}

/* The keys whose values are not those of a new record. */
static void put_line(struct buf *out, const char *kind, const char *name,
                     const struct roster_row *row, unsigned scope)
{
    struct roster_row blank = roster_row_blank(row->arena);
    struct buf value = {0}, usual = {0};
    buf_printf(out, "%s - '%s'", kind, name);
    for (const struct roster_key *key = roster_keys; key < roster_keys + roster_key_count; key++) {
        if (!(key->scope & scope) || !is_dumped(key))
            continue;
        buf_clear(&value);
        buf_clear(&usual);
        put_value(key, row, &value);
        put_value(key, &blank, &usual);
        if (text_equal(buf_text(&value), buf_text(&usual)) && key->type != &value_shares)
            continue;
        const char *quote = key->type->is_text || strchr(buf_text(&value), ':') ? "'" : "";
        buf_printf(out, ":%s=%s%s%s", key->name, quote, buf_text(&value), quote);
    }
    buf_putc(out, '\n');
    buf_free(&value);
    buf_free(&usual);
}

static void put_tree(struct buf *out, const struct copy *copy, const struct association *parent)
{
    association_vec children = copy_children(parent);
    if (children.count)
        buf_printf(out, "Parent - '%s'\n", parent->record->account);
    vec_each (child, &children) {
        const AssociationRecord *record = (*child)->record;
        struct roster_row row = copy_row(copy, *child, AS_SET);
        if (*record->user)
            put_line(out, "User", record->user, &row, OF_ASSOCIATION | OF_USER);
        else
            put_line(out, "Account", record->account, &row, OF_ASSOCIATION | OF_ACCOUNT);
    }
    vec_each (child, &children)
        put_tree(out, copy, *child);
    vec_free(&children);
}

static void put_roster(struct buf *out, const struct copy *copy)
{
    buf_puts(out, "# Accounts, users and QOS, for 'sacctmgr load'. Each Account and User line is\n"
                  "# beneath the account of the Parent line before it.\n");
    vec_each (qos, &copy->roster->qos) {
        struct roster_row row = copy_qos_row(copy, *qos);
        put_line(out, "QOS", (*qos)->name, &row, OF_QOS);
    }
    struct roster_row root = copy_row(copy, copy->roster->root, AS_SET);
    put_line(out, "Cluster", copy->cluster, &root, OF_ASSOCIATION);
    put_tree(out, copy, copy->roster->root);
}

static int write_dump(const struct copy *copy, const char *path, struct error *err)
{
    struct buf text = {0};
    put_roster(&text, copy);
    int result = 0;
    if (text_list_has("-,/dev/stdout", path))
        fputs(buf_text(&text), stdout);
    else if (text_starts_with(path, "/dev/"))
        result = fail(err, ERR_INVALID, "%s is no file: File=- is standard output", path);
    else
        result = file_replace(path, text.data, text.length, 0644, err);
    buf_free(&text);
    return result;
}

int command_dump(struct session *session, const char *const *words, size_t count, struct error *err)
{
    const char *path = NULL, *cluster = NULL;
    for (size_t i = 1; i < count; i++) {
        const char *word = words[i];
        if (scan_word_nocase(&word, "file="))
            path = word;
        else if (!cluster && (scan_word_nocase(&word, "cluster=") || !strchr(word, '=')))
            cluster = word;
        else
            return fail(err, ERR_INVALID,
                        "Unknown option: %s: dump takes a cluster and File=", word);
    }
    struct copy copy;
    if (copy_fetch(&copy, session, err) < 0)
        return -1;
    int result = 0;
    if (cluster && !text_equal_nocase(cluster, copy.cluster))
        result = fail(err, ERR_NOT_FOUND, "Cluster %s doesn't exist: this one is %s", cluster,
                      copy.cluster);
    if (result == 0 && !path) {
        path = arena_printf(copy.arena, "./%s.cfg", copy.cluster);
        printf(" No filename given, using %s.\n", path);
    }
    if (result == 0)
        result = write_dump(&copy, path, err);
    copy_free(&copy);
    return result;
}
