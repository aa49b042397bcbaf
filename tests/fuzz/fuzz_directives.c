/* A job script, which is then submitted. */
#include "options/options.h"
#include "site.h"

void fuzz(char *text, size_t length, struct arena *arena)
{
    struct options options = {
        .arena = arena, .environment = (char *[]){NULL}, .now = SITE_NOW, .remote_dir = "/work"};
    struct error err;
    REQUIRE(options_parse_sbatch(&options, 1, (char *[]){"sbatch", NULL}, &err) == 0);
    if (options_read_script(&options, text, length, &err) == 0 && !options.flags.help &&
        !options.flags.version) {
        struct site site;
        site_open(&site, arena);
        site_submit(&site, options.job);
        site_close(&site);
    }
    options_free(&options);
}
