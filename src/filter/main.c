/* berth-filter: runs a site's job_submit.lua, so that no fault of the script's is the controller's.
 * It answers the questions that come on its standard input, a socket: see wire/filter_process.h. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/flags.h"
#include "filter/script.h"
#include "wire/frame.h"

/* Leads standard output and error into a pipe that never blocks, and returns its other end. What
 * the script prints can then neither disturb an answer nor flood the log. */
static int capture_output(void)
{
    int ends[2];
    if (standard_streams_silence() < 0 || pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0 ||
        dup2(ends[1], STDOUT_FILENO) < 0 || dup2(ends[1], STDERR_FILENO) < 0)
        return -1;
    close(ends[1]);
    return ends[0];
}

static void log_output(struct script *script, int output)
{
    static char text[1 << 16];
    fflush(stdout);
    ssize_t length = read(output, text, sizeof text - 1);
    if (length > 0) {
        text[length] = '\0';
        library_say(script, TO_LOG, text);
    }
}

/* A question with no request only asks whether the script loads. */
static int answer(struct script *script, struct error *err)
{
    const FilterQuestion *question = script->question;
    if ((question->site.len && site_update(&script->site, question->site, err) < 0) ||
        script_load(script, question->script, err) < 0)
        return -1;
    return question->request ? script_protect(script, ask_script, err) : 0;
}

int main(int argc, char **argv)
{
    if (argc > 1 || isatty(STDIN_FILENO))
        return flags_turn_away("berth-filter", "berthd",
                               "Runs the site's job_submit.lua, which `berth check` tries.", argc,
                               argv);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    int channel = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    int output = capture_output();
    if (channel < 0 || output < 0)
        return EXIT_FAILURE;

    static struct script script;
    static struct buf pending;
    struct error err;
    while ((script.question = frame_receive(channel, &pending, -1, &script.arena,
                                            &filter_question__descriptor, &err))) {
        script.answer = MESSAGE_NEW(&script.arena, filter_answer);
        if (answer(&script, &err) < 0)
            script.answer->failure = err.message;
        log_output(&script, output);
        if (frame_send(channel, script.answer, &err) < 0)
            return EXIT_FAILURE;
        arena_reset(&script.arena);
    }
    return EXIT_SUCCESS;
}
