/* berth-shepherd as it starts: standing by, to fork a shepherd for each of the agent's orders. */
#pragma once

#include <stdbool.h>

/* Returns true in each new shepherd, with its charge on standard input, and CLAIM_FD and
 * LIFELINE_FD open. Returns false in the nursery itself, once the agent has gone. */
bool nursery_run(void);
