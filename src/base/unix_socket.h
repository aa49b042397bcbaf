/* Unix stream sockets at paths of any length. Both calls return a blocking descriptor, or -1 with
 * errno set. */
#pragma once

#include <sys/types.h>

int unix_connect(const char *directory, const char *name);
/* Replaces any socket of that name, so the caller must hold a lock that makes it the owner. */
int unix_listen(const char *directory, const char *name, mode_t mode);
