/* What the parts of config/ share: one load in progress, and the rows that files are cut into.
 *
 * A part that meets an error records it and goes on, so that one run reports them all. */
#pragma once

#include "config/config.h"

struct place {
    const char *file;
    unsigned line;
};

/* Key=value, without quotes. */
struct pair {
    const char *key, *value;
    struct place place;
};

/* One line, with its continuations. It has at least one pair, and the first says what it is. */
struct row {
    const struct pair *pairs;
    size_t count;
    bool is_indented;
};

typedef VEC(struct row) row_vec;

struct reader {
    struct cluster *cluster;
    struct findings *findings;
    struct arena arena;    /* rows, and whatever else lasts for one load */
    const char *directory; /* of slurm.conf; NULL when the text comes from a request */
    struct place place;    /* of the value that is being parsed */
    /* Something that may have defined nodes was unreadable, so a missing node is no news. */
    bool lost_nodes;
    struct map machines; /* by path: see machine.h */
};

PRINTF(3, 4) void reader_warn(struct reader *reader, struct place place, const char *format, ...);
PRINTF(3, 4) void reader_error(struct reader *reader, struct place place, const char *format, ...);
/* "line 3", with the file's name if it is not that of `from`. */
NEVER_NULL const char *reader_cite(struct reader *reader, struct place place, struct place from);
/* The nodes as a host list. */
NEVER_NULL const char *reader_name_nodes(struct reader *reader, const struct bitset *nodes);
/* For gres.conf and topology.conf, which may name nodes that slurm.conf no longer has. */
void reader_warn_unknown_nodes(struct reader *reader, struct place place, const string_vec *names);
/* The path of a file beside slurm.conf, or NULL if there is no such file. */
const char *reader_find_beside(struct reader *reader, const char *name);

/* Appends a file's text as UTF-8 with plain line ends, however it was saved. */
int text_read_lines(const char *path, struct buf *out, struct error *err);
/* 0 if that is not known. */
seconds file_changed_at(const char *path);

/* Appends the rows of the file, and of those that it includes. */
void rows_read(struct reader *reader, const char *path, row_vec *rows);
/* Where each line of a file begins, within the text that continuations have made of them. */
struct line_start {
    size_t offset;
    unsigned line;
};
typedef VEC(struct line_start) line_start_vec;
/* Cuts such a text into pairs. After an error the row has those that came before it, if any. */
struct row row_parse(struct reader *reader, const char *file, const char *text,
                     const line_start_vec *starts);

/* One NodeName row's Gres=, which the nodes of the row share. */
struct gres_list;

/* The steps of a load, in order. */
struct partition settings_read(struct reader *reader, const char *path, const row_vec *rows);
/* Returns each node's Gres=, or NULL, by index. */
struct gres_list **nodes_read(struct reader *reader, const row_vec *rows);
void down_nodes_read(struct reader *reader, const row_vec *rows);
void node_sets_read(struct reader *reader, const row_vec *rows);
void devices_read(struct reader *reader, struct gres_list *const *lists);
/* Takes over `defaults`, which is what settings_read() returned. */
void partitions_read(struct reader *reader, const row_vec *rows, struct partition defaults);
/* Reads only the strings of `defaults`. */
void kubernetes_read(struct reader *reader, const row_vec *rows, const row_vec *partition_rows,
                     const struct partition *defaults);
void topology_read(struct reader *reader);
/* Labels each node with its leaf switch and its block. */
void groups_label(struct reader *reader);
void attachments_read(struct reader *reader, const row_vec *rows);
void filter_warn_unused(struct reader *reader);
