/* Tables of keys, and the parsers that they name. Each kind of row has a table, and a struct of its
 * own for the table's offsets to point into. A key is one of three things:
 *
 *     {"KillWait", conf_seconds, IN(kill_wait)}           honoured
 *     {.name = "bf_continue"}                             true of Berth, or read elsewhere
 *     {"SwitchType", .met = "none", .instead = "..."}     warned about, unless it is met
 *
 * The last kind may have a parser too, which checks the value, and a field, which keeps it. */
#pragma once

#include "config/reader.h"

enum {
    DEFAULT_INCLUDE_DEPTH = 16,
    MOST_INCLUDE_DEPTH = 256,
};

/* `field` has the type that the parser's comment gives. The value is never empty in a file. */
typedef int value_parser(struct reader *reader, const char *value, void *field, struct error *err);

struct keyword {
    const char *name;
    value_parser *parse;
    size_t field;        /* 1 more than its offset; 0 if the value is checked and dropped */
    const char *met;     /* the values that ask for what Berth does, with commas between */
    const char *instead; /* what Berth does, for a warning */
};

#define FIELD(type, member) .field = (offsetof(type, member) + 1)
#define WHOLE_TARGET .field = 1

/* Keys are applied in the order of their table, so a later one overrides an earlier. */
struct keyword_table {
    const char *what; /* for messages: "partition key" */
    const struct keyword *keys;
    size_t count;
};

#define KEYWORD_TABLE(what, keys)                                                                  \
    {                                                                                              \
        what, keys, ARRAY_LEN(keys)                                                                \
    }

extern const struct keyword_table cluster_keys, node_keys, partition_keys;

const struct keyword *keyword_find(const struct keyword_table *table, const char *name);
/* Says that there is no such key, and names the nearest. */
void keyword_explain_unknown(const struct keyword_table *table, const char *name,
                             struct error *err);
int keyword_apply(struct reader *reader, const struct keyword *key, const char *value, void *target,
                  struct error *err);

/* Applies the pairs to `target`, and reports unknown keys, repeats and bad values. Returns whether
 * every value was good. */
bool pairs_apply(struct reader *reader, const struct keyword_table *table, const struct pair *pairs,
                 size_t count, void *target);
/* The same for a value such as "bf_continue,bf_window=60". A bare word has the value "yes". */
void parameters_apply(struct reader *reader, const struct keyword_table *table, const char *value,
                      void *target);

static inline bool row_apply(struct reader *reader, const struct keyword_table *table,
                             const struct row *row, void *target)
{
    return pairs_apply(reader, table, row->pairs, row->count, target);
}

/* ---- values.c ---- */

value_parser conf_flag;      /* bool: YES or NO, and their synonyms */
value_parser conf_count;     /* uint32_t */
value_parser conf_positive;  /* uint32_t, not 0 */
value_parser conf_bound;     /* uint32_t, or UNLIMITED for UINT32_MAX */
value_parser conf_limit;     /* uint64_t, which may have a binary suffix */
value_parser conf_seconds;   /* seconds, from a number of them */
value_parser conf_duration;  /* seconds, from a Slurm time */
value_parser conf_memory;    /* uint64_t MiB; UNLIMITED is 0 */
value_parser conf_text;      /* const char *, in the cluster's arena */
value_parser conf_name;      /* the same, and it must pass value_check_name() */
value_parser conf_list;      /* string_vec, of strings in the cluster's arena */
value_parser conf_hosts;     /* the same, from a host list */
value_parser conf_nodes;     /* struct bitset, from nodes, NodeSets or ALL */
value_parser conf_pair;      /* struct pair without a key, for a value that is read later */
value_parser conf_bandwidth; /* uint64_t bits a second */

int value_number(const char *value, uint64_t least, uint64_t most, uint64_t *number,
                 struct error *err);
int value_between(const char *value, uint32_t least, uint32_t most, uint32_t *count,
                  struct error *err);
/* Returns the index of the word in a NULL-terminated list. Case and a prefix "plugin/" are free. */
int value_choice(const char *value, const char *const *words, struct error *err);
/* Letters, digits, '-', '_' and '.', starting with none of the marks but '_'. */
int value_check_name(const char *name, struct error *err);

/* ---- partition_values.c: for the keys that slurm.conf has both on a partition and for all ---- */

value_parser conf_memory_per_cpu, conf_memory_per_node; /* struct memory_rule */
value_parser conf_placement_policy;                     /* const char * */
value_parser conf_oversubscribe;                        /* struct partition */
value_parser conf_tres_weights, conf_node_weights;      /* const char * */

/* ---- measurement.c ---- */

value_parser conf_gather_type, conf_gather_frequency; /* seconds between samples */
value_parser conf_idle_reclaim;                       /* const char * */

/* ---- preemption.c ---- */

value_parser conf_preempt_mode; /* const char * */

/* Sentences that several tables have. */
#define NO_SUSPENSION "only an operator suspends a job, since it keeps its GPUs"
#define FEWEST_VICTIMS "Berth takes the fewest victims, and among those the lowest"
#define NOT_BUILT "Berth does not have this feature"
#define NO_POWER "Berth never powers nodes up or down"
#define NO_BINDING "Berth has no setting for how tasks are bound to CPUs"
#define NO_CORE_SPEC "Berth sets no cores aside, so lower the node's CPUs to keep some free"
#define NO_TOPOLOGY "Berth places jobs by topology.conf, Labels and their own options"
#define AGENT_PORT "an agent listens where its --listen option says"
