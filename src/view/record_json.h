/* The pieces of a job's record that read alike in the JSON of every command and route. */
#pragma once

#include "view/json.h"

json_t *breach_to_json(const Breach *breach);
/* What it holds on each node. */
json_t *placement_to_json(const JobRecord *job);
json_t *metrics_to_json(Metric *const *metrics, size_t count);
