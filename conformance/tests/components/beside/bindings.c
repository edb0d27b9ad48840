/* Stands in for an application's generated bindings: the same import, and a cabi_realloc, which
 * is weak if LINKAGE says so. */
#include <stdint.h>
#include <stdlib.h>

__attribute__((import_module("wasmkeep:actor/actors@0.2.0"), import_name("call"))) void
generated_call(const char *, size_t, const char *, size_t, const char *, size_t, void *, size_t,
               void *, size_t, void *);

static uint32_t blocks_given;

__attribute__((LINKAGE, export_name("cabi_realloc"))) void *
cabi_realloc(void *block, size_t old_size, size_t align, size_t size) {
    (void)old_size;
    if (size == 0)
        return (void *)align;
    blocks_given++;
    return realloc(block, size);
}

__attribute__((export_name("blocks"))) uint32_t blocks(void) { return blocks_given; }

__attribute__((export_name("theirs"))) uint32_t theirs(void) {
    _Alignas(4) uint16_t result[12];
    generated_call("ledger/a", 8, "GET", 3, "/total", 6, NULL, 0, NULL, 0, result);
    return result[2];
}
