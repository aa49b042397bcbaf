/* TLS 1.3 with a pre-shared key, from bytes to bytes. Whatever must reach the peer is appended to
 * the `wire` that the session was made with. */
#pragma once

#include "net/channel.h"

struct tls;

/* A client's first message is on the wire when this returns. */
struct tls *tls_new_client(const char *identity, const struct key *key, struct buf *wire,
                           struct error *err);
/* `find_key` is called only from tls_receive(), and only until the session is open. */
struct tls *tls_new_server(key_finder *find_key, void *context, struct buf *wire,
                           struct error *err);
void tls_free(struct tls *tls);

/* Each side has proved to the other that it holds the key of tls_identity(). */
bool tls_is_open(const struct tls *tls);
const char *tls_identity(const struct tls *tls);

/* Takes all of the bytes, and appends what they decrypt to. */
int tls_receive(struct tls *tls, const void *data, size_t length, struct buf *plain,
                struct error *err);
int tls_send(struct tls *tls, const void *data, size_t length, struct error *err);
