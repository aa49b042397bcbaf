/* Kubernetes' quantities: 2, 250m, 1.5Gi, 12e6. */
#pragma once

#include "base/error.h"

enum quantity_scale {
    IN_UNITS = 0,
    IN_THOUSANDTHS = 3,
};

/* No amount is read as more than this, so that thousands of them can be added. */
#define MOST_QUANTITY (UINT64_C(1) << 52)

/* Rounds up, as Kubernetes does. */
int quantity_parse(const char *text, enum quantity_scale scale, uint64_t *amount,
                   struct error *err);
