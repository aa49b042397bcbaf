/* Holding, releasing and cancelling: the question, the command, and its outcome. */
#include "base/text.h"
#include "sview/sview.h"

struct verb {
    const char *asking, *doing, *done;
    const char *command, *argument;
};

const struct verb verb_hold = {"Hold", "Holding", "Held", "scontrol", "hold"};
const struct verb verb_release = {"Release", "Releasing", "Released", "scontrol", "release"};
const struct verb verb_cancel = {"Cancel", "Cancelling", "Cancelled", "scancel", "--"};

void action_propose(struct sview *sview, const struct verb *verb, const struct summary *job)
{
    struct action *action = &sview->action;
    struct buf *out = &sview->message;
    if (action->command.pid) {
        buf_printf(out, "%c%s job %s has had no answer yet.", TONE_WARNING, action->verb->doing,
                   action->job);
        return;
    }
    if (summary_has_ended(job)) {
        buf_printf(out, "%cJob %s has ended.", TONE_WARNING, job->label);
        return;
    }
    free(action->job);
    action->verb = verb;
    action->job = xstrdup(job->label);
    action->awaits_consent = true;

    /* The name comes last, so that it can neither pose as the question nor push it out of sight. */
    buf_printf(out, "%c%s ", TONE_STRONG, verb->asking);
    if (job->tasks > 1)
        buf_printf(out, "the %u tasks of ", job->tasks);
    buf_printf(out, "job %s? [y/N]%c  ", job->label, TONE_PLAIN);
    text_put_printable(out, job->user);
    buf_puts(out, "'s ");
    text_put_printable(out, job->name);
}

static void report(struct sview *sview)
{
    struct action *action = &sview->action;
    const char *said = text_trim(buf_text(&action->command.output));
    buf_clear(&sview->message);
    if (*said)
        styled_put(&sview->message, action->command.failed ? TONE_BAD : TONE_WARNING, said);
    else if (action->command.failed)
        buf_printf(&sview->message, "%c%s job %s failed.", TONE_BAD, action->verb->doing,
                   action->job);
    else
        buf_printf(&sview->message, "%c%s job %s.", TONE_GOOD, action->verb->done, action->job);
}

void action_decide(struct sview *sview, bool consents)
{
    struct action *action = &sview->action;
    action->awaits_consent = false;
    if (!consents)
        return;
    string_vec words = {0};
    WORDS_ADD(&words, action->verb->command, action->verb->argument, action->job);
    command_start(&action->command, &words);
    vec_free(&words);
    if (action->command.pid)
        buf_printf(&sview->message, "%s job %s...", action->verb->doing, action->job);
    else
        report(sview);
}

void action_read(struct sview *sview)
{
    if (command_read(&sview->action.command))
        report(sview);
}
