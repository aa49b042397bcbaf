/* The units that a heading or a value may name. */
#pragma once

#include "sim/sheet.h"

/* What one of them is worth in the kind's own unit, or 0 if it is not a unit of that kind. */
double unit_worth(const char *name, enum cell_kind kind);
