#include "shepherd/nursery.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/log.h"
#include "ledger/step_id.h"

/* The nursery has only the standard streams open, so an order's descriptors always get the same
 * numbers. */
enum {
    CHARGE_FD = LIFELINE_FD + 1
};

/* False at the end of the stream. `*is_whole` says whether all the descriptors came. */
static bool receive_order(bool *is_whole)
{
    static const int expected[NURSERY_FDS] = {CLAIM_FD, LIFELINE_FD, CHARGE_FD};
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof expected)];
    } control = {.bytes = {0}};
    char byte;
    struct msghdr message = {
        .msg_iov = &(struct iovec){&byte, 1},
        .msg_iovlen = 1,
        .msg_control = &control,
        .msg_controllen = sizeof control,
    };
    if (TEMP_FAILURE_RETRY(recvmsg(STDIN_FILENO, &message, MSG_CMSG_CLOEXEC)) <= 0)
        return false;
    *is_whole = memcmp(CMSG_DATA(&control.header), expected, sizeof expected) == 0;
    return true;
}

bool nursery_run(void)
{
    closefrom(CLAIM_FD);
    signal(SIGCHLD, SIG_IGN); /* the agent sees a shepherd go by its lifeline */
    for (bool is_whole; receive_order(&is_whole); closefrom(CLAIM_FD)) {
        pid_t pid = is_whole ? fork() : -1;
        if (pid < 0)
            log_error("cannot fork a shepherd: %s", is_whole ? strerror(errno) : "no descriptors");
        if (pid == 0) {
            signal(SIGCHLD, SIG_DFL);
            dup2(CHARGE_FD, STDIN_FILENO);
            close(CHARGE_FD);
            return true;
        }
    }
    return false;
}
