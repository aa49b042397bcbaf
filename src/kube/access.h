/* Where the API server is, and how to prove who is calling: from a kubeconfig, or from the files
 * that Kubernetes gives a pod. */
#pragma once

#include "base/times.h"
#include "kube/document.h"

#define SERVICE_ACCOUNT_DIR "/var/run/secrets/kubernetes.io/serviceaccount"

/* Given outright, or by a file that is read again as it rotates. */
struct secret {
    struct buf bytes;
    const char *path; /* or NULL */
};

/* Zeroed is empty. Strings are NULL when they are not given. */
struct access {
    struct arena arena;
    const char *server, *server_name, *proxy;
    bool trusts_anyone;
    struct secret authority, certificate, key, token;
    string_vec plugin, plugin_environment; /* of an exec plugin, each ending with NULL */
    seconds fresh_until;
};

/* Any of these may be NULL. */
struct access_choice {
    const char *kubeconfig, *context, *service_account_dir;
};

/* Takes what was chosen, else $KUBECONFIG, else the pod's service account, else ~/.kube/config. */
int access_find(struct access *access, const struct access_choice *choice, struct error *err);
/* `paths` are merged as kubectl does: the first file to give a name its meaning wins. */
int kubeconfig_read(struct access *access, const string_vec *paths, const char *context,
                    struct error *err);

/* Unless they are still fresh, reads the secrets' files and runs the plugin, which blocks. After a
 * failure the old secrets stay, and the next try is a few seconds on. */
int access_refresh(struct access *access, seconds now, struct error *err);
void access_free(struct access *access);
