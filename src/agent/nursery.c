#include "agent/nursery.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <unistd.h>

#include "ledger/step_id.h"

/* In a session of its own, so that no signal meant for the agent reaches a shepherd. It ends when
 * the agent's end of the socket closes. */
static int start(struct nursery *nursery, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(err, "cannot make a socket for %s", nursery->program);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, ends[1], STDIN_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);

    char *argv[] = {(char *)nursery->program, NURSERY_TITLE, NULL};
    int cause = posix_spawn(NULL, nursery->program, &files, &attributes, argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    close(ends[1]);
    if (cause) {
        close(ends[0]);
        errno = cause;
        return fail_errno(err, "cannot run %s", nursery->program);
    }
    nursery->fd = ends[0];
    return 0;
}

static int send_descriptors(int socket_fd, const int fds[NURSERY_FDS])
{
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(NURSERY_FDS * sizeof(int))];
    } control = {.bytes = {0}};
    control.header.cmsg_len = CMSG_LEN(NURSERY_FDS * sizeof(int));
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(&control.header), fds, NURSERY_FDS * sizeof(int));
    struct msghdr message = {
        .msg_iov = &(struct iovec){"", 1},
        .msg_iovlen = 1,
        .msg_control = &control,
        .msg_controllen = sizeof control,
    };
    return TEMP_FAILURE_RETRY(sendmsg(socket_fd, &message, MSG_NOSIGNAL)) < 0 ? -1 : 0;
}

static int hand_over(struct nursery *nursery, const int fds[NURSERY_FDS], struct error *err)
{
    if (nursery->fd >= 0 && send_descriptors(nursery->fd, fds) == 0)
        return 0;
    /* It has not been started yet, or has died. Its shepherds do not need it. */
    if (nursery->fd >= 0)
        close(nursery->fd);
    nursery->fd = -1;
    if (start(nursery, err) < 0)
        return -1;
    return send_descriptors(nursery->fd, fds) < 0 ? fail_errno(err, "cannot order a shepherd") : 0;
}

int nursery_order(struct nursery *nursery, int charge_fd, int claim_fd, struct error *err)
{
    int lifeline[2];
    if (pipe2(lifeline, O_CLOEXEC | O_NONBLOCK) < 0)
        return fail_errno(err, "cannot make a pipe for a shepherd");
    int result = hand_over(nursery, (const int[]){claim_fd, lifeline[1], charge_fd}, err);
    close(lifeline[1]);
    if (result < 0)
        close(lifeline[0]);
    return result < 0 ? -1 : lifeline[0];
}
