#include "cli/view/job_filter.h"

#include "base/text.h"
#include "cli/cli.h"
#include "model/states.h"

static const char *const states_never_entered[] = {
    "BF", "BOOT_FAIL",    "CF", "CONFIGURING", "RD", "RESV_DEL_HOLD", "RF", "REQUEUE_FED",
    "RH", "REQUEUE_HOLD", "RS", "RESIZING",    "RV", "REVOKED",       "SE", "SPECIAL_EXIT",
    "SI", "SIGNALING",    "SO", "STAGE_OUT",   "ST", "STOPPED",
};

const char **filter_split(struct arena *arena, const char *list, size_t *count)
{
    string_vec words = {0};
    text_split(arena, list ? list : "", ",", &words);
    const char **copy = arena_memdup(arena, words.at, words.count * sizeof *words.at);
    *count = words.count;
    vec_free(&words);
    return copy;
}

int filter_add_users(JobFilter *filter, const char *list, struct arena *arena, struct error *err)
{
    size_t count;
    const char **users = filter_split(arena, list, &count);
    int result = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t uid;
        if (cli_parse_user(users[i], &uid, err) < 0)
            result = -1;
        else
            MESSAGE_APPEND(arena, filter, uids, uid);
    }
    return result;
}

static bool is_never_entered(const char *name)
{
    for (size_t i = 0; i < ARRAY_LEN(states_never_entered); i++)
        if (text_equal_nocase(name, states_never_entered[i]))
            return true;
    return false;
}

static int refuse_state(const char *name, struct error *err)
{
    struct buf valid = {0};
    for (unsigned i = 0; i < job_state__descriptor.n_values; i++)
        buf_printf(&valid, "%s,", job_state_name(job_state__descriptor.values[i].value));
    error_set(err, ERR_INVALID, "Invalid job state specified: %s. The states are %sCOMPLETING",
              name, buf_text(&valid));
    buf_free(&valid);
    return -1;
}

int filter_add_states(JobFilter *filter, const char *list, struct arena *arena, struct error *err)
{
    size_t count;
    const char **names = filter_split(arena, list, &count);
    for (size_t i = 0; i < count; i++) {
        JobState state;
        if (job_state_parse(names[i], &state))
            MESSAGE_APPEND(arena, filter, states, state);
        else if (text_equal_nocase(names[i], "CG") || text_equal_nocase(names[i], "COMPLETING"))
            filter->completing = true;
        else if (!is_never_entered(names[i]))
            return refuse_state(names[i], err);
    }
    return count ? 0 : refuse_state("", err);
}
