/* A site's controllers, and the etcd that they share. */
#pragma once

#include "base/times.h"
#include "base/vec.h"

struct controller_host {
    const char *name, *address; /* the address is "" if the name will do */
};

struct etcd_settings {
    string_vec endpoints;                              /* HOST:PORT; none for the embedded store */
    const char *prefix;                                /* of every key */
    const char *ca_file, *certificate_file, *key_file; /* optional; the first turns TLS on */
};

struct standby_settings {
    VEC(struct controller_host) hosts; /* the primary first; none if no key names one */
    const char *store;                 /* StateStore as it was given, or NULL */
    struct etcd_settings etcd;
    seconds timeout; /* SlurmctldTimeout: the life of a lease */
};

static inline const char *controller_host_address(const struct controller_host *host)
{
    return *host->address ? host->address : host->name;
}
