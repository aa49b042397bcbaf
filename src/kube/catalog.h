/* The objects that a waiting pod may refer to, by name. Zeroed is empty. */
#pragma once

#include "kube/document.h"

enum shelf {
    SHELF_CLAIMS,
    SHELF_VOLUMES,
    SHELF_CSI_NODES,
    SHELF_POD_GROUPS,
    SHELF_VOLCANO_GROUPS,
    SHELVES,
};

struct catalog {
    json_t *shelves[SHELVES];
    json_t *drafts[SHELVES]; /* of lists that are under way */
    json_t *limited_drivers; /* worked out when it is first wanted */
};

void catalog_put(struct catalog *catalog, enum shelf shelf, json_t *object, bool is_deleted);
/* What is put between these two replaces the whole shelf, at the second, which returns whether
 * that is a change. */
void catalog_begin(struct catalog *catalog, enum shelf shelf);
bool catalog_commit(struct catalog *catalog, enum shelf shelf);
void catalog_free(struct catalog *catalog);

/* `namespace` is "" for what has none. */
const json_t *catalog_find(const struct catalog *catalog, enum shelf shelf, const char *namespace,
                           const char *name);
/* Whether any node limits how many of this CSI driver's volumes it takes. */
bool catalog_limits_driver(struct catalog *catalog, const char *driver);
