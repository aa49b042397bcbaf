/* The parsers that the table names. Each is a value_parser. */
#pragma once

#include "options/table.h"

/* values.c: of general use. The comment gives the field's type. */
value_parser parse_text, parse_optional_text, parse_list; /* const char * */
value_parser parse_flag, parse_switch;                    /* bool */
value_parser parse_message_flag, parse_message_switch;    /* protobuf_c_boolean */
value_parser parse_number, parse_positive, parse_tally;   /* uint32_t */
value_parser parse_size;                                  /* uint64_t */
value_parser parse_time_limit, parse_moment, parse_seconds;

/* The index of the word that `value` is, in any case; else -1, with an error that lists them. */
int value_choose(const char *value, const char *const *words, size_t count, struct error *err);
/* The whole of `text` is a whole number, perhaps with a suffix such as k. */
int value_to_count(const char *text, uint32_t least, uint32_t *count, struct error *err);

/* resources.c */
value_parser parse_nodes, parse_cpus_per_task, parse_node_shape, parse_hint;
value_parser parse_memory_per_node, parse_memory_per_cpu, parse_memory_per_gpu;
value_parser parse_exclusive, parse_oversubscribe, parse_distribution;
value_parser parse_cpu_bind, parse_mem_bind, parse_gpu_bind, parse_tres_bind;

/* hosts.c */
value_parser parse_hosts, parse_host_file;

/* program_file.c: fills the draft's programs, and checks or sets its count of tasks. */
int draft_read_programs(struct draft *draft, const char *path, struct error *err);

/* devices.c */
value_parser parse_gres, parse_gpus, parse_tres_per_task, parse_gres_flags;
/* --gres=gpu and --gpus-per-node are one request in two spellings. Keeps one of them, or the one
 * that names a type if their counts agree. Returns whether they do. */
bool draft_merge_node_gpus(struct draft *draft, bool gres_wins);
/* Fills `part.devices` from the draft's lists. */
void draft_gather_devices(struct draft *draft);

/* placement.c */
value_parser parse_within, parse_across, parse_near, parse_apart;
value_parser parse_prefer_within, parse_prefer_across, parse_prefer_near, parse_prefer_apart;
value_parser parse_switches, parse_tags, parse_bandwidth, parse_volumes, parse_on_failure;

/* lifecycle.c */
value_parser parse_array, parse_dependency, parse_requeue, parse_no_requeue, parse_nice;
value_parser parse_priority, parse_warning_signal, parse_mail_types, parse_open_mode;
value_parser parse_file_pattern, parse_wait_all_nodes, parse_kill_command, parse_login_environment;

/* export.c */
value_parser parse_export;

/* context.c */
value_parser parse_propagate;

/* Notes that the job uses an option which keeps it from starting. */
void draft_note_unsupported(struct draft *draft, const char *option);
