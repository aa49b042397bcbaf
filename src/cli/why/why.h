/* What the files of `berth why` share. */
#pragma once

#include "view/why/answer.h"

void why_print_text(const struct answer *answer);
