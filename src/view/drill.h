/* What a drill's figures mean for each job. docs/reference/replicas.md lists the JSON's keys. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "wire/drill.pb-c.h"

struct drill_outcome {
    const char *word, *phrase;
    bool is_replaceable, has_room;
};

const struct drill_outcome *drill_outcome_of(const DrilledJob *job);
bool drill_keeps_majority(const DrilledJob *job);
bool drill_keeps_enough(const DrilledJob *job);

json_t *drill_to_json(const Drill *asked, const DrillReport *report);
