/* Labels: what is said of a node, by whom, and since when.
 *
 * A node keeps every label that it was given, those of the most trusted source first. One that a
 * more trusted source contradicts is overridden: it is shown, and has no other effect. */
#pragma once

#include "base/error.h"
#include "base/times.h"
#include "model/label.pb-c.h"

struct node;

typedef LabelRecord__Source label_source;

/* The strings are the cluster's. */
struct label {
    const char *key, *value;
    label_source source;
    bool overridden;
    seconds time;     /* when it was set or first reported, or its file was last changed */
    const char *user; /* the operator, or NULL */
};

typedef VEC(struct label) label_vec;

/* Cuts KEY:VALUE into `label`, if --constraint could name it. The value may be empty. */
int label_parse(const char *text, struct arena *arena, struct label *label, struct error *err);
/* slurm.conf, operator, topology.conf, hwloc or agent. */
NEVER_NULL const char *label_source_name(label_source source);

static inline bool label_source_discovers(label_source source)
{
    return source >= LABEL_RECORD__SOURCE__HWLOC;
}

/* After either, the cluster's topology must be surveyed again. */
void node_add_label(struct node *node, struct label label);
void node_drop_labels(struct node *node, label_source source);

/* The label of that key which is in force, or NULL. A source may give a key several values: this is
 * the first. For a label that is overridden, it is the one that overrides it. */
const struct label *node_find_label(const struct node *node, const char *key);
/* Its value, or NULL. */
const char *node_label(const struct node *node, const char *key);
/* The label that KEY:VALUE names, even if it is overridden; or NULL. */
const struct label *node_match_label(const struct node *node, const char *text);

/* It borrows the label's strings. */
NEVER_NULL LabelRecord *label_to_record(const struct label *label, struct arena *arena);
