/* Errors: a code for programs and a sentence for the user.
 *
 * A function that can fail takes a `struct error *` last, and returns -1 or NULL having filled it.
 * The sentence starts in lower case, has no full stop, and names the cause and the likely fix. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"

/* The numbers travel on the wire: add to the end. */
enum error_code {
    ERR_NONE,
    ERR_INVALID,     /* malformed or contradictory input */
    ERR_NOT_FOUND,   /* no such job, node, partition or file */
    ERR_DENIED,      /* not for this caller */
    ERR_LIMIT,       /* past a stated limit */
    ERR_IMPOSSIBLE,  /* no node could ever satisfy it */
    ERR_STATE,       /* not possible in the present state of the job or node */
    ERR_FINISHED,    /* the job has ended already */
    ERR_UNSUPPORTED, /* a feature that Berth does not have */
    ERR_BUSY,        /* nothing was changed, and the same request may work soon */
    ERR_UNREACHABLE, /* the controller did not answer */
    ERR_STORAGE,     /* the controller cannot store changes */
    ERR_SYSTEM,      /* a system call or library failed */
};

struct error {
    enum error_code code;
    char message[1024];
};

PRINTF(3, 4) void error_set(struct error *err, enum error_code code, const char *format, ...);
/* ERR_SYSTEM, with ": " and the text of errno after the sentence. Keeps errno. */
PRINTF(2, 3) void error_set_errno(struct error *err, const char *format, ...);
/* Puts context, and ": ", before the sentence that `err` holds. */
PRINTF(2, 3) void error_prefix(struct error *err, const char *format, ...);

/* The same three as expressions worth -1, for `return fail(...)`. */
#define fail(...) (error_set(__VA_ARGS__), -1)
#define fail_errno(...) (error_set_errno(__VA_ARGS__), -1)
#define fail_within(...) (error_prefix(__VA_ARGS__), -1)

/* Sentences about input that was accepted all the same. Zeroed is empty. */
struct warnings {
    struct arena arena;
    string_vec lines;
};

/* Does nothing when `warnings` is NULL, or holds the same sentence already. */
PRINTF(2, 3) void warnings_add(struct warnings *warnings, const char *format, ...);
void warnings_free(struct warnings *warnings);
