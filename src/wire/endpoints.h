/* Where local clients find the daemons. */
#pragma once

/* The directory of the sockets below. `berth env` sets the variable, and so does each job. */
#define RUN_DIR_VARIABLE "BERTH_RUN_DIR"
#define RUN_DIR_DEFAULT "/run/berth"

/* No node can have this name. */
#define LOGIN_HOST "@login"

#define CONTROLLER_SOCKET "controller.sock" /* Requests, on the controller's host */
#define AGENT_SOCKET "agent.sock"           /* Requests, which the agent relays */
#define STEP_SOCKET "steps.sock"            /* the agent's way to any step's shepherds */

/* A file that is there if other controllers may serve while this host's does not. */
#define STANDBYS_MARK "controller.standbys"

/* How far either end of a step's stream may run ahead of the other's acknowledgements. */
#define STREAM_WINDOW_BYTES (1 << 20)
/* The same for a guest's input, of which each task has a copy. */
#define GUEST_INPUT_BYTES (16 << 10)
