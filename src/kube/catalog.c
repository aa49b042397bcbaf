#include "kube/catalog.h"

static void replace(json_t **place, json_t *value)
{
    json_decref(*place);
    *place = value;
}

static void note_change(struct catalog *catalog, enum shelf shelf)
{
    if (shelf == SHELF_CSI_NODES)
        replace(&catalog->limited_drivers, NULL);
}

void catalog_put(struct catalog *catalog, enum shelf shelf, json_t *object, bool is_deleted)
{
    json_t **objects = catalog->drafts[shelf] ? &catalog->drafts[shelf] : &catalog->shelves[shelf];
    if (!*objects)
        *objects = json_object();
    char *key = xasprintf("%s/%s", doc_text(object, "metadata.namespace"),
                          doc_text(object, "metadata.name"));
    json_object_del(doc_at(object, "metadata"), "managedFields");
    if (is_deleted)
        json_object_del(*objects, key);
    else
        json_object_set(*objects, key, object);
    free(key);
    note_change(catalog, shelf);
}

void catalog_begin(struct catalog *catalog, enum shelf shelf)
{
    replace(&catalog->drafts[shelf], json_object());
}

bool catalog_commit(struct catalog *catalog, enum shelf shelf)
{
    bool differs = !json_equal(catalog->shelves[shelf], catalog->drafts[shelf]);
    replace(&catalog->shelves[shelf], catalog->drafts[shelf]);
    catalog->drafts[shelf] = NULL;
    note_change(catalog, shelf);
    return differs;
}

void catalog_free(struct catalog *catalog)
{
    for (int shelf = 0; shelf < SHELVES; shelf++) {
        json_decref(catalog->shelves[shelf]);
        json_decref(catalog->drafts[shelf]);
    }
    json_decref(catalog->limited_drivers);
}

const json_t *catalog_find(const struct catalog *catalog, enum shelf shelf, const char *namespace,
                           const char *name)
{
    char *key = xasprintf("%s/%s", namespace, name);
    const json_t *found = json_object_get(catalog->shelves[shelf], key);
    free(key);
    return found;
}

bool catalog_limits_driver(struct catalog *catalog, const char *driver)
{
    if (!catalog->limited_drivers) {
        catalog->limited_drivers = json_object();
        doc_each_member (name, node, catalog->shelves[SHELF_CSI_NODES])
            doc_each (installed, doc_at(node, "spec.drivers"))
                if (doc_has(installed, "allocatable.count"))
                    json_object_set_new(catalog->limited_drivers, doc_text(installed, "name"),
                                        json_true());
    }
    return json_object_get(catalog->limited_drivers, driver);
}
