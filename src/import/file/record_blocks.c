#include "import/file/record_blocks.h"

#include <stdlib.h>

#include "base/alloc.h"

struct record_block *record_block_create(struct record_blocks *blocks, size_t size)
{
    struct record_block *block = size == RECORD_BLOCK_SIZE ? blocks->spare : NULL;
    if (block)
        blocks->spare = block->next_spare;
    else
        block = xreallocarray(NULL, 1, sizeof(*block) + size);
    *block = (struct record_block){.references = 1, .size = size};
    blocks->bytes_in_use += size;
    return block;
}

/* malloc would give whole blocks back to the kernel, and fault them in again. */
void record_block_release(struct record_blocks *blocks, struct record_block *block)
{
    if (!block || --block->references)
        return;
    blocks->bytes_in_use -= block->size;
    if (block->size == RECORD_BLOCK_SIZE) {
        block->next_spare = blocks->spare;
        blocks->spare = block;
    } else {
        free(block);
    }
}

void record_blocks_free(struct record_blocks *blocks)
{
    for (struct record_block *block; (block = blocks->spare); free(block))
        blocks->spare = block->next_spare;
}
