/* The keys of a cluster. Only controllers hold the master key. Each host's is derived from it, and
 * each step's from its host's, so no key opens anything above or beside itself. */
#pragma once

#include "base/error.h"
#include "model/record.pb-c.h"

enum {
    KEY_BYTES = 32
};

struct key {
    uint8_t bytes[KEY_BYTES];
};

int key_generate(struct key *key, struct error *err);

/* A host's identity is "agent:NAME:GENERATION". Raising the generation revokes the earlier keys. */
NEVER_NULL char *host_identity(const char *name, uint32_t generation); /* to free() */
/* Returns the name, to free(), or NULL if this is no host's identity. */
char *host_identity_parse(const char *identity, uint32_t *generation);
/* A controller's, towards the leader, is this and its name. */
#define CONTROLLER_IDENTITY "controller:"
/* A step's is "step:JOB.ATTEMPT.STEP". */
NEVER_NULL char *step_identity(const StepKey *step); /* to free() */

/* HMAC-SHA256 of the identity: a host's key from the master. */
struct key key_derive(const struct key *parent, const char *identity);
/* A step's key on a host. It opens nothing once the controller's state is another, whose jobs may
 * have the same ids. */
struct key key_derive_step(const struct key *host, uint64_t incarnation, const char *identity);

/* A key file is one line, the identity and the key in hexadecimal; the master's identity is
 * "master". Reading refuses a file that others may read, and returns the identity to free(). */
char *key_file_read(const char *path, struct key *key, struct error *err);
int key_file_write(const char *path, const char *identity, const struct key *key,
                   struct error *err);

/* A host's current generation is in the file MASTER_PATH.generations, and is 0 if it is not. */
int key_generation_read(const char *master_path, const char *name, uint32_t *generation,
                        struct error *err);
int key_generation_raise(const char *master_path, const char *name, struct error *err);
