/* Every allocation of the library goes through here. */
#ifndef WKFLOW_ALLOCATOR_H
#define WKFLOW_ALLOCATOR_H

#include "internal.h"

/* As realloc. `size` is not 0. */
void *wk_memory_resize(void *block, size_t size);

/* As free. */
void wk_memory_free(void *block);

static inline void *wk_memory_new(size_t size) { return wk_memory_resize(NULL, size); }

#endif
