#include "model/dependency.h"

#include "base/text.h"
#include "model/job.h"

static const char *const kind_names[] = {
    [AFTER] = "after",
    [AFTER_ANY] = "afterany",
    [AFTER_OK] = "afterok",
    [AFTER_NOT_OK] = "afternotok",
    [AFTER_CORRESPONDING] = "aftercorr",
    [SINGLETON] = "singleton",
};

static int scan_kind(const char **at, enum condition_kind *kind, struct error *err)
{
    int length = (int)strcspn(*at, ":,?(");
    /* With no burst buffers, one has been staged out as soon as the job ends. */
    if (scan_word_nocase(at, "afterburstbuffer") || (**at >= '0' && **at <= '9')) {
        *kind = AFTER_ANY;
        return 0;
    }
    for (size_t i = 0; i < ARRAY_LEN(kind_names); i++) {
        if (strlen(kind_names[i]) == (size_t)length && scan_word_nocase(at, kind_names[i])) {
            *kind = (enum condition_kind)i;
            return 0;
        }
    }
    return fail(
        err, ERR_INVALID,
        "'%.*s' is not one of after, afterany, afterok, afternotok, aftercorr and singleton",
        length, *at);
}

static int scan_target(const char **at, struct condition *condition, struct error *err)
{
    uint64_t job, task = ANY_TASK, minutes = 0;
    if (!scan_number(at, &job) || !job || job > JOB_ID_MOST)
        return fail(err, ERR_INVALID, "%s needs a job id, as in %s:1234",
                    kind_names[condition->kind], kind_names[condition->kind]);
    if (scan_char(at, '_') && !scan_char(at, '*') && (!scan_number(at, &task) || task > INT32_MAX))
        return fail(err, ERR_INVALID, "'_' needs one array task id");
    if (scan_char(at, '+') &&
        (condition->kind != AFTER || !scan_number(at, &minutes) || minutes > INT32_MAX))
        return fail(err, ERR_INVALID, "'+' needs minutes, and goes only with after");
    condition->job = (uint32_t)job;
    condition->task = (uint32_t)task;
    condition->delay = (seconds)minutes * MINUTE;
    return 0;
}

static int scan_group(const char **at, struct dependency *dependency, struct error *err)
{
    struct condition condition = {.task = ANY_TASK};
    if (scan_kind(at, &condition.kind, err) < 0)
        return -1;
    if (condition.kind != SINGLETON)
        scan_char(at, ':');
    do {
        if (condition.kind != SINGLETON && scan_target(at, &condition, err) < 0)
            return -1;
        condition.failed =
            !scan_word_nocase(at, "(unfulfilled)") && scan_word_nocase(at, "(failed)");
        vec_push(&dependency->conditions, condition);
    } while (condition.kind != SINGLETON && scan_char(at, ':'));
    return 0;
}

static int scan_dependency(const char *at, struct dependency *dependency, struct error *err)
{
    bool all = false;
    while (*at) {
        if (scan_group(&at, dependency, err) < 0)
            return -1;
        if (scan_char(&at, '?'))
            dependency->any = true;
        else if (scan_char(&at, ','))
            all = true;
        else if (*at)
            return fail(err, ERR_INVALID, "'%s' follows a condition, where ',' or '?' should", at);
    }
    if (all && dependency->any)
        return fail(err, ERR_INVALID, "use ',' for all of them or '?' for any, but not both");
    return 0;
}

int dependency_parse(struct dependency *dependency, const char *text, struct error *err)
{
    if (text_equal(text, "0") || scan_dependency(text, dependency, err) == 0)
        return 0;
    dependency_free(dependency);
    return fail_within(err, "Job dependency problem in '%s'", text);
}

void dependency_format(const struct dependency *dependency, struct buf *out)
{
    vec_each (condition, &dependency->conditions) {
        if (condition != dependency->conditions.at)
            buf_putc(out, dependency->any ? '?' : ',');
        buf_puts(out, kind_names[condition->kind]);
        if (condition->kind != SINGLETON)
            buf_printf(out, ":%u", condition->job);
        if (condition->task != ANY_TASK)
            buf_printf(out, "_%u", condition->task);
        if (condition->delay)
            buf_printf(out, "+%d", (int)(condition->delay / MINUTE));
        buf_puts(out, condition->failed ? "(failed)" : "(unfulfilled)");
    }
}

void dependency_free(struct dependency *dependency)
{
    vec_free(&dependency->conditions);
    dependency->any = false;
}
