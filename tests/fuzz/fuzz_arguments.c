/* srun's and salloc's environment and arguments, a line each. srun's step is then asked for. */
#include "base/text.h"
#include "options/options.h"
#include "site.h"

static void start_step(StepSpec *spec, struct arena *arena)
{
    StartStep start = START_STEP__INIT;
    start.job = 1;
    start.spec = spec;
    start.payload = MESSAGE_NEW(arena, payload);
    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_START_STEP;
    request.start_step = &start;

    struct site site;
    site_open(&site, arena);
    site_request(&site, SITE_USER, &request);
    site_close(&site);
}

void fuzz(char *text, UNUSED size_t length, struct arena *arena)
{
    string_vec lines = {0}, variables = {0}, arguments = {0};
    text_split(arena, text, "\n", &lines);
    vec_push(&arguments, "srun");
    vec_each (line, &lines) {
        string_vec *list =
            text_starts_with(*line, "S") && strchr(*line, '=') ? &variables : &arguments;
        vec_push(list, *line);
    }
    int count = (int)arguments.count;
    vec_push(&arguments, NULL);
    vec_push(&variables, NULL);

    struct error err;
    struct options srun = {
        .arena = arena, .environment = (char **)variables.at, .now = SITE_NOW, .remote_dir = "/"};
    struct options salloc = srun;
    if (options_parse_srun(&srun, count, (char **)arguments.at, &err) == 0 && srun.steps.count &&
        !srun.flags.help && !srun.flags.version)
        start_step(srun.steps.at[0], arena);
    options_parse_salloc(&salloc, count, (char **)arguments.at, &err);
    options_free(&srun);
    options_free(&salloc);
    vec_free(&lines);
    vec_free(&variables);
    vec_free(&arguments);
}
