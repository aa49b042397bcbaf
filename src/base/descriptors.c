#include "base/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

void descriptors_prepare(void)
{
    int fd;
    while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO)
        continue;
    if (fd >= 0)
        close(fd);

    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

int standard_streams_silence(void)
{
    int null = open("/dev/null", O_RDWR);
    for (int fd = STDIN_FILENO; null >= 0 && fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
    if (null > STDERR_FILENO)
        close(null);
    return null < 0 ? -1 : 0;
}

int log_file_open(const char *path, bool truncate, struct error *err)
{
    int flags = O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY | O_CLOEXEC | (truncate ? O_TRUNC : 0);
    int fd = open(path, flags, 0666);
    if (fd < 0 && errno == ENOENT) {
        char *copy = xstrdup(path);
        int result = directory_create(dirname(copy), 0777, err);
        free(copy);
        if (result < 0)
            return fail_within(err, "cannot open %s", path);
        fd = open(path, flags, 0666);
    }
    return fd < 0 ? fail_errno(err, "cannot open %s", path) : fd;
}

int private_directory_open(const char *path, struct error *err)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0) {
        error_set_errno(err, "cannot open %s", path);
        err->code = errno == ENOENT ? ERR_NOT_FOUND : err->code;
        return -1;
    }
    struct stat status;
    if (fstat(fd, &status) == 0 && status.st_uid == geteuid() &&
        !(status.st_mode & (S_IWGRP | S_IWOTH)))
        return fd;
    close(fd);
    return fail(err, ERR_DENIED, "another user may write to %s", path);
}
