#include "base/unix_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

typedef int socket_action(int fd, const struct sockaddr_un *address, mode_t mode);

static void close_keeping_errno(int fd)
{
    int cause = errno;
    close(fd);
    errno = cause;
}

static int open_socket(const char *directory, const char *name, socket_action *act, mode_t mode)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int room = sizeof address.sun_path, directory_fd = -1;
    if (snprintf(address.sun_path, room, "%s/%s", directory, name) >= room) {
        /* An address holds 108 bytes, so a deep directory is named by a descriptor. */
        directory_fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (directory_fd < 0)
            return -1;
        snprintf(address.sun_path, room, "/proc/self/fd/%d/%s", directory_fd, name);
    }

    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && act(fd, &address, mode) < 0) {
        close_keeping_errno(fd);
        fd = -1;
    }
    if (directory_fd >= 0)
        close_keeping_errno(directory_fd);
    return fd;
}

static int dial(int fd, const struct sockaddr_un *address, mode_t mode)
{
    (void)mode;
    return connect(fd, (const struct sockaddr *)address, sizeof *address);
}

static int serve(int fd, const struct sockaddr_un *address, mode_t mode)
{
    unlink(address->sun_path);
    if (bind(fd, (const struct sockaddr *)address, sizeof *address) < 0 ||
        chmod(address->sun_path, mode) < 0)
        return -1;
    return listen(fd, SOMAXCONN);
}

int unix_connect(const char *directory, const char *name)
{
    return open_socket(directory, name, dial, 0);
}

int unix_listen(const char *directory, const char *name, mode_t mode)
{
    return open_socket(directory, name, serve, mode);
}
