/* Text files, however they were saved. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* Reads a file, or "-" for standard input, and undoes gzip. The text is then as input_decode()
 * leaves it. */
int input_read(const char *path, struct buf *text, struct error *err);

/* Turns UTF-16, UTF-32 or Windows-1252 into UTF-8 with no byte order mark, and every line ending
 * into '\n'. Refuses what is not text. */
int input_decode(struct buf *text, struct error *err);
