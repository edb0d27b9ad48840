#include "allocator.h"

#include <stdlib.h>

static wk_workflow_allocator custom;

void wk_workflow_set_allocator(const wk_workflow_allocator *allocator) {
    bool is_complete = allocator && allocator->reallocate && allocator->release;
    custom = is_complete ? *allocator : (wk_workflow_allocator){0};
}

void *wk_memory_resize(void *block, size_t size) {
    return custom.reallocate ? custom.reallocate(custom.user, block, size) : realloc(block, size);
}

void wk_memory_free(void *block) {
    if (!custom.release)
        free(block);
    else if (block)
        custom.release(custom.user, block);
}
