/* Carrying out the controller's orders: many pods at once, and each pod's in turn. */
#pragma once

#include "kube/herald.h"

NEVER_NULL struct orders *orders_open(struct api *api, struct mirror *mirror,
                                      struct herald *herald);
void orders_close(struct orders *orders);

/* Copies the order. */
void orders_take(struct orders *orders, const KubeOrder *order);
/* Tries again the bindings whose outcome is not known. */
void orders_tend(struct orders *orders, int64_t now_ms);
/* Drops every order and refusal. Those that still matter come again in the next session. */
void orders_abandon(struct orders *orders);

bool orders_have_refusals(const struct orders *orders);
void orders_take_refusals(struct orders *orders, KubeReport *report, struct arena *arena);
