/* The clocks. Pure code is handed the time instead, and never includes this. */
#pragma once

#include "base/times.h"

seconds clock_now(void);
/* Milliseconds on a clock that never jumps, for timeouts. */
int64_t clock_steady_ms(void);
