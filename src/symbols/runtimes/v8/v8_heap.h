/* Objects in the heap of a running V8. The collector moves and frees them at any moment, so each
 * is read in one piece, and counts only if its map says that it has the expected type. */
#pragma once

#include "base/buffer.h"
#include "symbols/runtimes/v8/v8_layout.h"

enum {
    V8_MAX_NAME = 1024, /* characters */
};

struct v8_heap {
    struct runtime_process *process;
    struct v8_layout layout;
    struct map instance_types; /* by map; plus one. Only those of maps that never move */
};

/* The start of an object, and whatever follows a short one. */
struct v8_object {
    uint64_t pointer; /* tagged */
    enum v8_type type;
    uint32_t instance_type;
    uint64_t words[V8_OBJECT_WORDS];
};

static inline bool v8_is_pointer(uint64_t word)
{
    return word % V8_WORD == 1;
}

static inline bool v8_is_integer(uint64_t word)
{
    return !(uint32_t)word;
}

static inline int32_t v8_integer(uint64_t word)
{
    return (int32_t)(word >> 32);
}

/* The type of the objects that have this map. */
enum v8_type v8_type_of_map(struct v8_heap *heap, uint64_t map);
/* Of type V8_NO_OBJECT if `pointer`, which may be weak, leads to none. */
struct v8_object v8_read(struct v8_heap *heap, uint64_t pointer);
/* The first field of a type among the words `first` to `last` of `object`. */
struct v8_object v8_find_field(struct v8_heap *heap, const struct v8_object *object, size_t first,
                               size_t last, enum v8_type type);
struct v8_object v8_element(struct v8_heap *heap, const struct v8_object *array, uint32_t index);
/* Adds the contents of a byte array, unless there are more than `most`. */
bool v8_bytes(struct v8_heap *heap, const struct v8_object *array, size_t most, struct buffer *out);

static inline uint32_t v8_string_length(const struct v8_object *string)
{
    return (uint32_t)(string->words[1] >> 32);
}

/* Copies a part of a string, as UTF-16. */
bool v8_string_copy(struct v8_heap *heap, const struct v8_object *string, uint32_t from,
                    uint32_t count, uint16_t *out);
/* Adds up to V8_MAX_NAME characters of a string, as UTF-8. */
bool v8_string_text(struct v8_heap *heap, const struct v8_object *string, struct buffer *out);
