/* JobSubmitPlugins. The script is not read here: berth-filter reads it for each submission. */
#include "base/text.h"
#include "config/settings.h"

#define SCRIPT_NAME "job_submit.lua"

int conf_submit_plugins(struct reader *reader, const char *value, void *field,
                        UNUSED struct error *err)
{
    string_vec names = {0};
    text_split(&reader->arena, value, ", ", &names);
    vec_each (name, &names) {
        scan_word_nocase(name, "job_submit/");
        if (text_equal_nocase(*name, "lua"))
            *(const char **)field =
                arena_printf(&reader->cluster->arena, "%s/" SCRIPT_NAME, reader->directory);
        else
            reader_warn(reader, reader->place,
                        "JobSubmitPlugins=%s has no effect: ITS SUBMISSION RULES ARE NOT RUN, so "
                        "put them in " SCRIPT_NAME,
                        *name);
    }
    vec_free(&names);
    return 0;
}

void filter_warn_unused(struct reader *reader)
{
    const char *path = reader_find_beside(reader, SCRIPT_NAME);
    if (path && !*reader->cluster->settings.filter_script)
        reader_warn(reader, (struct place){path, 0},
                    "THIS FILE IS NOT RUN: " SCRIPT_NAME " needs JobSubmitPlugins=lua");
}
