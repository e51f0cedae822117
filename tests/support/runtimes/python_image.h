/* A made-up CPython process in an array of bytes, with one thread, for the reader to read. */
#pragma once

#include "base/buffer.h"
#include "symbols/runtimes/cpython/python_layout.h"

enum {
    IMAGE_START = 0x100000,
    IMAGE_SIZE = 1 << 15,
    IMAGE_FRAME_SIZE = 128,
    IMAGE_FRAMES = IMAGE_START + IMAGE_SIZE / 2, /* where the outermost frame lies */
    IMAGE_FIRST_LINE = 10,                       /* of every function */
};

struct python_image {
    uint8_t bytes[IMAGE_SIZE];
    size_t used;
    struct registry registry;
    struct runtime_file file;
    struct runtime_process process;
    struct python_layout layout;
    uint64_t thread;
    void *state; /* the reader's; NULL if it refused */
};

/* `version` is as PY_VERSION_HEX. From 3.13 on, the offsets that the image states are all 0. */
struct python_image *python_image_create(uint32_t version);
void python_image_destroy(struct python_image *image);
void python_image_put(struct python_image *image, uint64_t address, uint64_t word);

/* Returns the address of a new code object. */
uint64_t python_image_code(struct python_image *image, const char *name);
/* Gives the thread these frames, outermost first, all in one call of the eval loop. */
void python_image_run(struct python_image *image, const uint64_t *codes, size_t count);
/* The stack, as "outer;inner", of a sample that was taken while `code` ran at a depth. The caller
 * frees it. */
char *python_image_sample(struct python_image *image, uint64_t code, size_t depth);
