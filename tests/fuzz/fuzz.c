#include "fuzz.h"

#include <ftw.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* Of just the right size, so that a read past its end is seen. */
    char *text = xcalloc(1, size + 1);
    if (size)
        memcpy(text, data, size);
    struct arena arena = {0};
    fuzz(text, size, &arena);
    arena_free(&arena);
    free(text);
    return 0;
}

void fuzz_fail(const char *what, const char *file, int line)
{
    fprintf(stderr, "%s:%d: it is not so that %s\n", file, line, what);
    abort();
}

static char *directory;

static int remove_one(const char *path, UNUSED const struct stat *status, UNUSED int kind,
                      UNUSED struct FTW *place)
{
    return remove(path);
}

static void remove_directory(void)
{
    nftw(directory, remove_one, 4, FTW_DEPTH | FTW_PHYS);
}

const char *fuzz_file(const char *name, const char *text, size_t length, struct arena *arena)
{
    if (!directory) {
        directory = xasprintf("%s/berth-fuzz-XXXXXX", getenv("TMPDIR") ?: "/tmp");
        REQUIRE(mkdtemp(directory) && atexit(remove_directory) == 0);
    }
    const char *path = arena_printf(arena, "%s/%s", directory, name);
    remove(path); /* to truncate it would make some file systems sync */
    FILE *file = fopen(path, "wbe");
    REQUIRE(file);
    REQUIRE(fwrite(text, 1, length, file) == length);
    REQUIRE(fclose(file) == 0);
    return path;
}
