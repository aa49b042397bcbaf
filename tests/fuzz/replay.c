/* Stands in for libFuzzer: runs a target on each file of a directory. */
#include <glob.h>

#include "base/file.h"
#include "fuzz.h"

int main(int argc, char **argv)
{
    REQUIRE(argc == 2);
    char *pattern = xasprintf("%s/*", argv[1]);
    glob_t found;
    REQUIRE(glob(pattern, 0, NULL, &found) == 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct buf input = {0};
        struct error err;
        fprintf(stderr, "%s\n", found.gl_pathv[i]);
        REQUIRE(file_read(found.gl_pathv[i], SIZE_MAX, &input, &err) == 0);
        LLVMFuzzerTestOneInput((const uint8_t *)input.data, input.length);
        buf_free(&input);
    }
    globfree(&found);
    free(pattern);
    return 0;
}
