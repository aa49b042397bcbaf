#include "web/selection.h"

#include "base/hostlist.h"
#include "base/text.h"
#include "model/states.h"

enum {
    DEFAULT_LIMIT = 1000,
    GREATEST_LIMIT = 10000,
    MOST_WORDS = 32,
};

unsigned state_number(const struct summary *job)
{
    return job->completing ? STATE_COMPLETING : MIN((unsigned)job->state, STATE_COMPLETING - 1U);
}

const char *state_name(unsigned number)
{
    return number == STATE_COMPLETING ? COMPLETING_NAME : job_state_name((JobState)number);
}

static char **read_words(struct exchange *exchange, const char *name, const char *separators,
                         struct error *err)
{
    const char *text = exchange_parameter(exchange, name);
    char *rest = arena_strdup(&exchange->arena, text ? text : "");
    char **words = ARENA_ARRAY(&exchange->arena, char *, MOST_WORDS + 1);
    size_t count = 0;
    for (char *word; (word = strsep(&rest, separators));) {
        if (*word && count == MOST_WORDS) {
            error_set(err, ERR_LIMIT, "%s has more than %d words", name, MOST_WORDS);
            return NULL;
        }
        if (*word)
            words[count++] = word;
    }
    return words;
}

static int read_states(struct selection *selection, struct exchange *exchange, struct error *err)
{
    char **word = read_words(exchange, "state", ",", err);
    if (!word)
        return -1;
    selection->states = *word ? 0 : UINT32_MAX;
    for (JobState state; *word; word++) {
        if (text_equal_nocase(*word, COMPLETING_NAME) || text_equal_nocase(*word, "CG"))
            selection->states |= 1U << STATE_COMPLETING;
        else if (job_state_parse(*word, &state))
            selection->states |= 1U << state;
        else
            return fail(err, ERR_INVALID, "'%.40s' is no state, such as PENDING or RUNNING", *word);
    }
    return 0;
}

int selection_read(struct selection *selection, struct exchange *exchange, struct error *err)
{
    *selection = (struct selection){
        .users = exchange_parameter(exchange, "user"),
        .accounts = exchange_parameter(exchange, "account"),
        .node = exchange_parameter(exchange, "node"),
        .partitions = read_words(exchange, "partition", ",", err),
        .words = read_words(exchange, "search", " \t", err),
        .limit = DEFAULT_LIMIT,
    };
    if (!selection->partitions || !selection->words || read_states(selection, exchange, err) < 0)
        return -1;
    return exchange_number(exchange, "limit", 0, GREATEST_LIMIT, &selection->limit, err);
}

bool selection_has_state(const struct selection *selection, const struct summary *job)
{
    return selection->states >> state_number(job) & 1;
}

static bool is_in_any(const struct summary *job, char *const *partitions)
{
    for (; *partitions; partitions++)
        if (text_list_has(job->partition, *partitions))
            return true;
    return false;
}

static bool mentions(const struct summary *job, const char *word)
{
    const char *texts[] = {job->label,     job->name,  job->user,   job->account,
                           job->partition, job->nodes, job->comment};
    for (size_t i = 0; i < ARRAY_LEN(texts); i++)
        if (*texts[i] && strcasestr(texts[i], word))
            return true;
    return false;
}

static bool has_run_on(const struct summary *job, const char *node)
{
    if (!job->has_started || !strchr(job->nodes, '['))
        return job->has_started && text_list_has(job->nodes, node);
    struct arena arena = {0};
    struct error ignored; /* the list is the controller's */
    string_vec names = {0};
    hostlist_expand(&arena, job->nodes, HOSTLIST_MOST_NAMES, &names, &ignored);
    bool has = text_is_among(node, names.at, names.count);
    vec_free(&names);
    arena_free(&arena);
    return has;
}

bool selection_has(const struct selection *selection, const struct summary *job)
{
    if ((selection->users && !text_list_has(selection->users, job->user)) ||
        (selection->accounts && !text_list_has(selection->accounts, job->account)) ||
        (*selection->partitions && !is_in_any(job, selection->partitions)))
        return false;
    for (char *const *word = selection->words; *word; word++)
        if (!mentions(job, *word))
            return false;
    return !selection->node || has_run_on(job, selection->node);
}
