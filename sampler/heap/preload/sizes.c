#include "heap/preload/sizes.h"

#include <sys/mman.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a long cell starts with its low byte");

uint8_t *_Atomic size_leaves[SIZES_LEAF_COUNT];
unsigned size_cell_bits = 3;

uint8_t *size_cell_create(const void *block)
{
    size_t bytes = ((size_t)1 << SIZES_LEAF_BITS >> size_cell_bits) + sizeof(uint64_t);
    size_t index = ((uintptr_t)block >> SIZES_LEAF_BITS) % SIZES_LEAF_COUNT;
    uint8_t *leaf = map_memory(bytes, true), *none = NULL;
    if (leaf && !atomic_compare_exchange_strong(&size_leaves[index], &none, leaf))
        munmap(leaf, bytes);
    return size_cell(block);
}
