/* The conversation with the controller: see wire/kube.proto. There is one only while the mirror is
 * current, so nothing is placed by a stale picture. */
#pragma once

#include "client/client.h"
#include "kube/orders.h"

struct session_line {
    struct client client;
    bool awaits_reply;
    int64_t asked_ms;
};

struct session {
    struct mirror *mirror;
    struct orders *orders;

    uint64_t number; /* 0 while there is none */
    struct session_line reports, polls;
    bool is_known, is_complete; /* to the controller */
    bool was_greeted;
    unsigned failures;
    int64_t rests_until_ms;
    struct error last_failure;
    struct arena arena;
};

enum {
    SESSION_FDS = 2
};

void session_init(struct session *session, struct mirror *mirror, struct orders *orders);
void session_free(struct session *session);
/* Takes the replies that have come, and sends what is due. */
void session_tend(struct session *session, int64_t now_ms);
/* The descriptors on which a reply is awaited. Returns how many. */
size_t session_fds(const struct session *session, int fds[SESSION_FDS]);
