/* NodeWeights=fast:1,n[1,3],slow:2, of a partition or a QOS.
 *
 * A name is a node, a NodeSet, a host list or a feature, tried in that order. A weight is for all
 * the names since the last one. A node that is named twice has the later weight. */
#pragma once

#include "model/cluster.h"

/* Fails, saying why, if the text is malformed or has a name that stands for no node. "" is good. */
int node_weights_check(const struct cluster *cluster, const char *text, struct error *err);

/* Overwrites the weights, by node index, of the nodes that the text names. A name that stands for
 * none is passed over, since a stored text may outlast its nodes. */
void node_weights_apply(const struct cluster *cluster, const char *text, uint32_t *weights);
