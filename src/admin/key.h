/* Making key files, for `berth key` and `berth up`. */
#pragma once

#include "net/keys.h"

/* Refuses to replace one. */
int master_key_create(const char *path, struct error *err);
int master_key_read(const char *path, struct key *master, struct error *err);

/* Puts the host's current key in the file, unless it is there already. Returns the key's identity.
 */
const char *host_key_write(const char *master_path, const struct key *master, const char *host,
                           const char *path, struct error *err);
