#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

int write_all(int fd, const void *data, size_t length)
{
    for (const char *at = data; length;) {
        ssize_t written = write(fd, at, length);
        if (written >= 0) {
            at += written;
            length -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return -1;
        }
    }
    return 0;
}

int file_read_fd(int fd, const char *name, size_t limit, struct buf *out, struct error *err)
{
    for (size_t total = 0;;) {
        size_t wanted = MAX(total, (size_t)4096);
        ssize_t got = read(fd, buf_reserve(out, wanted), wanted);
        if (got == 0)
            return 0;
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            return fail_errno(err, "cannot read %s", name);
        out->length += (size_t)got;
        total += (size_t)got;
        if (total > limit)
            return fail(err, ERR_LIMIT, "%s is larger than the limit of %zu bytes", name, limit);
    }
}

int file_read(const char *path, size_t limit, struct buf *out, struct error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        error_set_errno(err, "cannot open %s", path);
        if (errno == ENOENT)
            err->code = ERR_NOT_FOUND;
        return -1;
    }
    int result = file_read_fd(fd, path, limit, out, err);
    close(fd);
    return result;
}

static int sync_parent(const char *path)
{
    char *copy = xstrdup(path);
    int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    free(copy);
    if (fd < 0)
        return -1;
    int result = fsync(fd);
    close(fd);
    return result;
}

int file_move(const char *from, const char *to)
{
    return rename(from, to) < 0 ? -1 : sync_parent(to);
}

void file_draft_discard(struct file_draft *draft)
{
    if (draft->fd >= 0) {
        close(draft->fd);
        unlink(draft->path);
    }
    free(draft->path);
}

/* For an error in errno. */
static int give_up(struct file_draft *draft, struct error *err)
{
    error_set_errno(err, "cannot write %s", draft->final_path);
    file_draft_discard(draft);
    return -1;
}

int file_draft_open(struct file_draft *draft, const char *path, mode_t mode, struct error *err)
{
    draft->final_path = path;
    draft->path = xasprintf("%s.XXXXXX", path);
    draft->fd = mkostemp(draft->path, O_CLOEXEC);
    return draft->fd < 0 || fchmod(draft->fd, mode) < 0 ? give_up(draft, err) : 0;
}

int file_draft_keep(struct file_draft *draft, struct error *err)
{
    if (fsync(draft->fd) < 0 || file_move(draft->path, draft->final_path) < 0)
        return give_up(draft, err);
    close(draft->fd);
    free(draft->path);
    return 0;
}

int file_replace(const char *path, const void *data, size_t length, mode_t mode, struct error *err)
{
    struct file_draft draft;
    if (file_draft_open(&draft, path, mode, err) < 0)
        return -1;
    if (write_all(draft.fd, data, length) < 0)
        return give_up(&draft, err);
    return file_draft_keep(&draft, err);
}

int directory_create(const char *path, mode_t mode, struct error *err)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return 0;

    char *copy = xstrdup(path);
    const char *parent = dirname(copy);
    int result = strcmp(parent, path) != 0 ? directory_create(parent, mode | 0755, err) : 0;
    free(copy);
    if (result < 0 || mkdir(path, mode) == 0)
        return result;
    /* Another process may have made it meanwhile. */
    if (errno == EEXIST && stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return 0;
    return fail_errno(err, "cannot create the directory %s", path);
}

/* Anyone who could read the file could lock it too, and so keep the daemon from starting. */
int pidfile_claim(const char *path, struct error *err)
{
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return fail_errno(err, "cannot open %s", path);

    if (fcntl(fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}) < 0)
        error_set(err, ERR_BUSY, "process %d is running already, and holds %s",
                  (int)pidfile_holder(path), path);
    else if (ftruncate(fd, 0) < 0 || dprintf(fd, "%d\n", (int)getpid()) < 0)
        error_set_errno(err, "cannot write %s", path);
    else
        return fd;
    close(fd);
    return -1;
}

pid_t pidfile_holder(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    struct flock lock = {.l_type = F_WRLCK};
    bool held = fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    close(fd);
    return held ? lock.l_pid : 0;
}

char *own_directory(struct error *err)
{
    char self[PATH_MAX + 1] = "";
    if (readlink("/proc/self/exe", self, PATH_MAX) < 0) {
        error_set_errno(err, "cannot find this program's directory");
        return NULL;
    }
    return xstrdup(dirname(self));
}
