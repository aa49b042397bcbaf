#include "agent/discovery.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "hardware/hardware.h"

enum {
    PATIENCE_MS = 30000,
    MOST_BYTES = 4096,
};

static int write_facts(int fd)
{
    struct hardware hardware = {0};
    struct warnings warnings = {0};
    struct error err;
    if (hardware_inspect(&hardware, NULL, &warnings, &err) < 0)
        warnings_add(&warnings, "%s", err.message);
    vec_each (line, &warnings.lines)
        log_line("warning", "%s", *line);

    string_vec facts = {0};
    struct buf text = {0};
    if (hardware.sockets)
        hardware_list_facts(&hardware, &facts);
    text_join(&text, facts.at, facts.count, "\n");
    return write_all(fd, buf_text(&text), text.length);
}

void discover_facts(struct arena *arena, string_vec *facts)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return;
    pid_t child = fork();
    if (child == 0)
        _exit(write_facts(ends[1]) < 0);
    close(ends[1]);

    struct buf text = {0};
    struct error ignored;
    bool answered = child > 0 && poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, PATIENCE_MS) > 0;
    if (answered && file_read_fd(ends[0], "the facts", MOST_BYTES, &text, &ignored) == 0)
        text_split(arena, buf_text(&text), "\n", facts);
    if (!facts->count)
        log_line("warning", "the hardware could not be inspected, so it gives the node no labels");
    if (child > 0) {
        kill(child, SIGKILL);
        waitpid(child, NULL,
                answered ? 0 : WNOHANG); /* one that is stuck in a driver may not die */
    }
    buf_free(&text);
    close(ends[0]);
}
