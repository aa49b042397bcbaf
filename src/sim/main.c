/* berth-sim, which is `berth sim`: workloads through the controller's own core, in virtual time. */
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/version.h"
#include "sim/console.h"
#include "sim/report.h"

struct texts {
    struct buf table, page, summary;
};

static bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return a && b && stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

/* Before the run, so that a long one is not lost to a slip. */
static int check_output(const struct command *command, const char *path, struct error *err)
{
    if (!path)
        return 0;
    if (is_same_file(path, command->trace) || is_same_file(path, command->conf) ||
        is_same_file(path, command->nodes) || is_same_file(path, command->accounts))
        return fail(err, ERR_INVALID, "%s is an input: write to another file", path);
    char *copy = xstrdup(path);
    int result = access(access(path, F_OK) == 0 ? path : dirname(copy), W_OK);
    if (result < 0)
        error_set_errno(err, "cannot write %s", path);
    free(copy);
    return result;
}

/* Writes the text to a file, or with NULL to standard output, and frees it. */
static int emit(const char *path, struct buf *text, struct error *err)
{
    int fd = path ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666) : STDOUT_FILENO;
    int result = fd < 0 ? -1 : write_all(fd, text->data, text->length);
    if ((path && fd >= 0 && close(fd) < 0) || result < 0)
        result = fail_errno(err, "cannot write %s", path ? path : "to standard output");
    buf_free(text);
    return result;
}

/* Takes the texts. A file that was not asked for has none. */
static int emit_all(const struct command *command, struct texts *texts, struct error *err)
{
    const char *table = command->fill ? command->placed : command->starts;
    bool failed = (table && emit(table, &texts->table, err) < 0) ||
                  (command->html && emit(command->html, &texts->page, err) < 0) ||
                  emit(NULL, &texts->summary, err) < 0;
    buf_free(&texts->page);
    buf_free(&texts->summary);
    return failed ? -1 : 0;
}

static int run_replay(const struct command *command, struct texts *texts, struct error *err)
{
    struct study study = {0};
    int result = study_run(&study, command, err);
    if (result == 0 && command->starts)
        report_starts(&study, &texts->table);
    if (result == 0 && command->html)
        report_html(&study, &texts->page);
    if (result == 0)
        (command->json ? report_json : report_text)(&study, &texts->summary);
    study_free(&study);
    return result;
}

static int run_fill(const struct command *command, struct texts *texts, struct error *err)
{
    struct fill_study study = {0};
    int result = fill_study_run(&study, command, err);
    if (result == 0 && command->placed)
        report_fill_placements(&study, &texts->table);
    if (result == 0 && command->html)
        report_fill_html(&study, &texts->page);
    if (result == 0)
        (command->json ? report_fill_json : report_fill_text)(&study, &texts->summary);
    fill_study_free(&study);
    return result;
}

static int run(const struct command *command, struct error *err)
{
    if (command->help || command->version) {
        struct buf text = {0};
        if (command->help)
            command_help(&text);
        else
            buf_puts(&text, BERTH_VERSION_LINE "\n");
        return emit(NULL, &text, err);
    }
    if (check_output(command, command->starts, err) < 0 ||
        check_output(command, command->placed, err) < 0 ||
        check_output(command, command->html, err) < 0)
        return -1;
    struct texts texts = {0};
    if ((command->fill ? run_fill : run_replay)(command, &texts, err) < 0)
        return -1;
    return emit_all(command, &texts, err);
}

int main(int argc, char **argv)
{
    struct command command = {0};
    struct error err;
    int status = 0;
    if (command_parse(&command, argc, argv, &err) < 0) {
        console_say("error", "%s; see 'berth sim --help'", err.message);
        status = 2;
    } else if (run(&command, &err) < 0) {
        console_say("error", "%s", err.message);
        status = 1;
    }
    command_free(&command);
    return status;
}
