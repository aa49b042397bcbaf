/* Who leads, and who stands by. etcd decides: these are only its conditional writes. */
#pragma once

#include "etcd/gateway.h"
#include "etcd/log.pb-c.h"
#include "wire/standby.pb-c.h"

/* The cluster's keys, but for the log's entries, at one revision. */
struct election {
    int64_t revision;
    const LogHead *head;       /* NULL until a log is begun */
    const char *leader, *heir; /* names, or NULL */
    int64_t term, leader_lease;
    Controllers controllers; /* each that has ever taken part */
};

/* With `own`, first says that of this controller, which then is up for as long as the lease. */
int election_read(struct etcd *etcd, const ControllerInfo *own, int64_t lease, struct arena *arena,
                  struct election *election, struct error *err);

/* ERR_STATE if some controller has said that it holds batches past the log's end. */
int election_check_log(const struct election *election, struct error *err);

/* Wins if nobody leads and the log still ends at `head`. Returns the term, 0 if it lost, or -1.
 * After a lost reply the key may be this lease's even so: resign that term. */
int64_t election_stand(struct etcd *etcd, const char *name, int64_t lease, const LogHead *head,
                       struct error *err);
/* Ends the term, if it has not ended. With an `heir`, no other may stand for `grace`. */
int election_resign(struct etcd *etcd, int64_t term, const char *heir, seconds grace,
                    struct error *err);
