/* berth-kube --check: asks the API server about each right that packaging/kubernetes/rbac.yaml
 * grants. */
#pragma once

#include "kube/api.h"

/* ERR_DENIED lists those that are missing. */
int rights_check(struct api *api, struct error *err);
