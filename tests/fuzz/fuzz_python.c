/* CPython's memory: a sound process, which the input damages between one sample and the next. */
#include <stdlib.h>

#include "symbols/runtimes/cpython/python_lines.h"
#include "tests/support/runtimes/python_image.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    EDIT_SIZE = 5, /* a kind, a place and a value */
    MOST_EDITS = 64,
    DEPTH = 3,
};

static void edit(struct python_image *image, const uint8_t *bytes)
{
    const size_t place = (size_t)(bytes[1] | bytes[2] << 8) % (IMAGE_SIZE - sizeof(uint64_t));
    const uint64_t value = (uint64_t)(bytes[3] | bytes[4] << 8);
    if (bytes[0] & 1)
        image->bytes[place] = bytes[3];
    else
        python_image_put(image, IMAGE_START + place / 8 * 8,
                         bytes[0] & 2 ? IMAGE_START + value % IMAGE_SIZE : -value);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    const uint32_t minor = 9 + data[0] % 6U;
    python_line_at(minor, data, size, IMAGE_FIRST_LINE, data[size - 1]);
    struct python_image *image = python_image_create(0x030000f0 | minor << 16);
    const uint64_t codes[DEPTH] = {python_image_code(image, "outer"),
                                   python_image_code(image, "middle"),
                                   python_image_code(image, "inner")};
    python_image_run(image, codes, DEPTH);
    for (size_t i = 0; i < MOST_EDITS && 1 + (i + 1) * EDIT_SIZE <= size; i++) {
        const uint8_t *bytes = data + 1 + i * EDIT_SIZE;
        free(python_image_sample(image, codes[(bytes[0] >> 2) % DEPTH], bytes[0] >> 6));
        edit(image, bytes);
    }
    free(python_image_sample(image, codes[DEPTH - 1], DEPTH - 1));
    struct python_layout layout;
    python_layout_find(&image->process, &layout);
    python_image_destroy(image);
    return 0;
}
