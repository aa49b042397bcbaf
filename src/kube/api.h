/* Calls to the API server, many at once, on one thread.
 *
 * A call that is answered with 429 is made again after Retry-After, and until then no other starts.
 * One that meets a broken connection, a 5xx or a 401 is made again a few times, so each must be
 * safe to repeat. */
#pragma once

#include "kube/access.h"

enum {
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_CONFLICT = 409,
    HTTP_GONE = 410,
    HTTP_TOO_MANY = 429,
    HTTP_SERVER_ERROR = 500,
};

/* Valid until the callback returns. */
struct answer {
    long status; /* 0 if there was no answer */
    bool is_ok;
    bool
        is_in_doubt; /* unless `is_ok`: it, or an earlier try, may have taken effect all the same */
    const char *body;
    size_t length;
    const char *problem; /* unless `is_ok`: the server's sentence, or the network's */
};

/* A lane is served only when those before it are empty. */
enum lane {
    LANE_READ,
    LANE_ACT,
    LANE_TELL,
    LANES,
};

struct call_spec {
    enum lane lane;
    const char *method, *path; /* PATCH is a strategic merge */
    json_t *body;              /* optional; the call takes it over */
    /* Optional, for a watch: is given each line as it comes, and ends the call by returning false.
     * Such a call is made again only after a 429. It must not start or cancel calls. */
    bool (*on_line)(void *context, const char *line, size_t length);
    void (*on_answer)(void *context, const struct answer *answer); /* optional */
    void *context;
};

struct api *api_open(struct access *access, struct error *err);
void api_close(struct api *api);

/* The call is valid until its `on_answer` starts, or it is cancelled. */
NEVER_NULL struct call *api_call(struct api *api, const struct call_spec *spec);
/* No callback follows. A call that is on its way may still take effect. */
void api_cancel(struct api *api, struct call *call);
/* Whether the server has begun to answer it, and with success. */
bool api_is_answering(const struct call *call);
/* How many calls are waiting or on their way in a lane. */
size_t api_load(const struct api *api, enum lane lane);

/* Waits for the server, for input on any of `others` or for the timeout, and runs the callbacks
 * that are due. */
void api_turn(struct api *api, const int *others, size_t count, int timeout_ms);

/* Appends text as a part of a path or a query. */
void url_put(struct buf *out, const char *text);
/* How long to wait after this many failures in a row. */
int64_t backoff_ms(unsigned failures);
