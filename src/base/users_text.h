/* Small text files that people write, however their editors saved them. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* Reads into an empty buffer, as UTF-8 with no byte order mark and no NUL. */
int users_text_read(const char *path, size_t limit, struct buf *text, struct error *err);
