/* What a cluster keeps under its prefix. Only etcd/ includes this. */
#pragma once

/* Its name, under its lease. The revision that created it is the leader's *term*, and every write
 * of the leader's is on condition of that. */
#define LEADER_KEY "leader"
/* The name of the one standby that may stand, for a while after `scontrol takeover`. */
#define HEIR_KEY "heir"
#define HEAD_KEY "head" /* a LogHead */

/* Folders. '0' comes next after '/', so "log0" ends the range of "log/". */
#define LOG_KEYS "log/"       /* SEQUENCE: a LogEntry */
#define PART_KEYS "part/"     /* SEQUENCE/NUMBER: the bytes of a large batch */
#define MEMBER_KEYS "member/" /* NAME: the ControllerInfo that it last gave */
#define ALIVE_KEYS "alive/"   /* NAME: nothing, under its lease */
#define LOG_END "log0"
#define PART_END "part0"
#define MEMBER_END "member0"
#define ALIVE_END "alive0"
