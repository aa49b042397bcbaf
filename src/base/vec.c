#include "base/vec.h"

void *vec_grown(void *at, size_t *capacity, size_t needed, size_t size)
{
    *capacity = MAX(needed, *capacity + *capacity / 2 + 4);
    return xreallocarray(at, *capacity, size);
}
