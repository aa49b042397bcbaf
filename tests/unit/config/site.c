#include "site.h"

#include <unistd.h>

#include "base/file.h"
#include "base/sizes.h"
#include "base/text.h"
#include "unit.h"

static struct cluster *cluster;
static struct findings findings;
static struct buf text;

struct cluster *site_load_path(const char *path)
{
    cluster_destroy(cluster);
    findings_free(&findings);
    cluster = config_load(path, &findings);
    assert_true(!cluster == (findings.errors.count > 0));
    return cluster;
}

static struct cluster *load(const char *const *files, size_t first_length)
{
    struct arena arena = {0};
    struct error err;
    string_vec paths = {0};
    char directory[] = "/tmp/berth-config-XXXXXX";
    assert_non_null(mkdtemp(directory));
    for (size_t i = 0; files[i]; i += 2) {
        vec_push(&paths, arena_printf(&arena, "%s/%s", directory, files[i]));
        size_t length = i ? strlen(files[i + 1]) : first_length;
        assert_int_equal(file_replace(vec_last(&paths), files[i + 1], length, 0644, &err), 0);
    }
    site_load_path(arena_printf(&arena, "%s/slurm.conf", directory));
    vec_each (path, &paths)
        unlink(*path);
    rmdir(directory);
    vec_free(&paths);
    arena_free(&arena);
    return cluster;
}

struct cluster *site_load_files(const char *conf, ...)
{
    string_vec files = {0};
    va_list args;
    va_start(args, conf);
    vec_push(&files, "slurm.conf");
    vec_push(&files, conf);
    for (const char *next; (next = va_arg(args, const char *));)
        vec_push(&files, next);
    vec_push(&files, NULL);
    va_end(args);
    load(files.at, strlen(conf));
    vec_free(&files);
    return cluster;
}

struct cluster *site_load_bytes(const void *data, size_t length)
{
    return load((const char *[]){"slurm.conf", data, NULL}, length);
}

static const char *lines_of(const struct finding *list, size_t count)
{
    buf_clear(&text);
    for (size_t i = 0; i < count; i++) {
        struct finding finding = list[i];
        finding.file = strrchr(finding.file, '/') + 1;
        buf_separate(&text, "\n");
        finding_format(&finding, &text);
    }
    return buf_text(&text);
}

const char *site_warnings(void)
{
    return lines_of(findings.warnings.at, findings.warnings.count);
}

const char *site_errors(void)
{
    return lines_of(findings.errors.at, findings.errors.count);
}

const char *site_names(const struct cluster *of, const struct bitset *nodes)
{
    buf_clear(&text);
    cluster_format_nodes(of, nodes, &text);
    return buf_text(&text);
}

const char *site_devices(const struct cluster *of, const char *node)
{
    buf_clear(&text);
    vec_each (device, &cluster_find_node(of, node)->devices) {
        struct buf cores = {0};
        bitset_format(&device->cores, &cores);
        buf_separate(&text, " ");
        buf_printf(&text, "%s:%s:%s:%s", device->kind, device->type, device->file,
                   buf_text(&cores));
        if (device->is_pool)
            buf_printf(&text, "x%ju", (uintmax_t)device->milli / MILLI);
        if (device->shards)
            buf_printf(&text, "/%u", device->shards);
        buf_free(&cores);
    }
    return buf_text(&text);
}
