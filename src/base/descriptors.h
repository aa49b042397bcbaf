/* Descriptors of programs that run other programs, and make their files for them. */
#pragma once

#include "base/error.h"

/* Opens /dev/null on any standard stream that is closed, so that no other file is taken for it, and
 * raises the limit on open files as far as it goes. */
void descriptors_prepare(void);

/* Leads all three to /dev/null. Returns -1 with errno set. */
int standard_streams_silence(void);

/* Opens a job's log, and creates its directory if need be. Always for appending, since tasks, steps
 * and attempts may share one file. */
int log_file_open(const char *path, bool truncate, struct error *err);

/* Opens a directory in a place where anybody may have put it, if it is no link and this user alone
 * may write to it. One that does not exist is ERR_NOT_FOUND. */
int private_directory_open(const char *path, struct error *err);
