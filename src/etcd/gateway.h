/* Blocking calls to etcd's JSON gateway. A connection belongs to one thread.
 *
 * libcurl is loaded by the first etcd_open(), so a controller on the embedded store never pays for
 * it. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "model/standby.h"

struct etcd;

/* Copies the settings, and contacts nobody. */
struct etcd *etcd_open(const struct etcd_settings *settings, struct error *err);
void etcd_close(struct etcd *etcd);
const char *etcd_prefix(const struct etcd *etcd);

/* Takes the request, and tries each member in turn, from the last that answered. So a request may
 * take effect more than once, and after ERR_UNREACHABLE it may or may not have. ERR_STORAGE is
 * etcd's refusal. */
json_t *etcd_call(struct etcd *etcd, const char *method, json_t *request, struct error *err);

/* The gateway has 64-bit numbers as strings, and leaves out those that are 0. */
json_t *etcd_number(int64_t number);
int64_t etcd_number_in(const json_t *object, const char *name);
