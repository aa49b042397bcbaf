/* What the fuzzing targets share. */
#pragma once

#include <stdio.h>

#include "base/buf.h"
#include "base/error.h"

/* Each target defines this. `text` has `length` bytes and then a NUL, and may be written to. The
 * arena is freed afterwards. */
void fuzz(char *text, size_t length, struct arena *arena);

/* What libFuzzer calls. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Unlike assert(), it is never compiled away. */
#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_fail(const char *what, const char *file, int line);

/* Writes a file in a directory of this process's own, and returns its path. */
const char *fuzz_file(const char *name, const char *text, size_t length, struct arena *arena);
