/* Cutting a row of delimited text into cells. */
#pragma once

#include "base/vec.h"

/* Cuts the row at `*cursor` in place, and moves the cursor to the next. Cells lose their quotes and
 * the blanks around them. The separator ' ' stands for any run of blanks. Returns how many lines
 * the row took: more than one if a quoted cell holds a line break. */
uint32_t cells_split(char **cursor, char separator, string_vec *cells);
