/* Whole files and directories. Every descriptor that Berth opens is close-on-exec. */
#pragma once

#include <sys/types.h>

#include "base/buf.h"
#include "base/error.h"

/* Writes everything, waiting if need be. Returns -1 with errno set. */
int write_all(int fd, const void *data, size_t length);

/* Append what is left to read. More than `limit` bytes is ERR_LIMIT. `name` is for messages. */
int file_read_fd(int fd, const char *name, size_t limit, struct buf *out, struct error *err);
/* A file that does not exist is ERR_NOT_FOUND. */
int file_read(const char *path, size_t limit, struct buf *out, struct error *err);

/* Puts the file in place whole and synced, or not at all. */
int file_replace(const char *path, const void *data, size_t length, mode_t mode, struct error *err);

/* The same, for a file that is written bit by bit. To keep or discard a draft ends it. */
struct file_draft {
    int fd;
    char *path;
    const char *final_path;
};

int file_draft_open(struct file_draft *draft, const char *path, mode_t mode, struct error *err);
int file_draft_keep(struct file_draft *draft, struct error *err);
void file_draft_discard(struct file_draft *draft);

/* As rename(), and synced. */
int file_move(const char *from, const char *to);

/* As `mkdir -p`. */
int directory_create(const char *path, mode_t mode, struct error *err);

/* Makes this process the only holder of a pid file, and writes its id there. Returns a descriptor
 * to keep open: its lock goes with the process. ERR_BUSY if another process holds the file. */
int pidfile_claim(const char *path, struct error *err);
/* The process that holds the pid file now, or 0. Unlike the file's text, this is never stale. */
pid_t pidfile_holder(const char *path);

/* The directory that this program is in, even after an upgrade has replaced it. To free(). */
char *own_directory(struct error *err);
