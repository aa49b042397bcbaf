/* The requests that only ask. */
#pragma once

#include "core/state.h"

int handle_ping(struct core *core, struct call *call, struct error *err);
int handle_list_jobs(struct core *core, struct call *call, struct error *err);
int handle_list_history(struct core *core, struct call *call, struct error *err);
int handle_read_backup(struct core *core, struct call *call, struct error *err);
int handle_follow(struct core *core, struct call *call, struct error *err);
int handle_read_log(struct core *core, struct call *call, struct error *err);
int handle_list_nodes(struct core *core, struct call *call, struct error *err);
int handle_list_settings(struct core *core, struct call *call, struct error *err);
int handle_list_shares(struct core *core, struct call *call, struct error *err);
int handle_read_payload(struct core *core, struct call *call, struct error *err);
