/* HTTP: from a request's headers to its route, and back with the answer or the refusal. */
#pragma once

#include "base/error.h"

/* Serves on a socket that listens, in threads of its own, for as long as the process lives. The
 * certificate and its key are PEM, or both NULL. Connections from one address are limited, unless
 * everyone `shares_address`. */
int server_start(int listener, const char *certificate, const char *key, bool shares_address,
                 struct error *err);
