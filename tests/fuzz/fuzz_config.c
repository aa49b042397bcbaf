/* A site's files, with a form feed between each and the next. */
#include "config/config.h"
#include "site.h"

static const char *const names[] = {"slurm.conf", "gres.conf", "topology.conf", "cgroup.conf",
                                    "more.conf"};

/* So that most of the time does not go on making a million names. */
static const char preamble[] = "MaxNodeCount=256 MaxHostListNames=1000\n";

/* No file of this host's is to be read. */
static void confine(char *text)
{
    if (strcasestr(text, "include") || strcasestr(text, "hwloc") || strcasestr(text, "plugin:"))
        for (char *slash; (slash = strchr(text, '/'));)
            *slash = '_';
}

void fuzz(char *text, UNUSED size_t length, struct arena *arena)
{
    confine(text);
    char *rest = arena_printf(arena, "%s%s", preamble, text);
    const char *paths[ARRAY_LEN(names)];
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        const char *part = strsep(&rest, "\f") ?: "";
        paths[i] = fuzz_file(names[i], part, strlen(part), arena);
        if (i && !*part)
            remove(paths[i]);
    }
    struct findings findings = {0};
    struct cluster *cluster = config_load(paths[0], &findings);
    REQUIRE(!cluster == !!findings.errors.count);
    if (cluster)
        core_destroy(core_create(cluster, &(struct core_options){0}, SITE_NOW));
    findings_free(&findings);
}
