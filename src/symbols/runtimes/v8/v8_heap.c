#include "symbols/runtimes/v8/v8_heap.h"

#include <sys/param.h>

#include "base/text/text.h"

enum {
    WEAK_BIT = 2,
    ARRAY_HEADER = 16,
    STRING_TYPES = 128,
    FIXED_MAP_TYPES = 1024, /* the maps of JavaScript's own objects come after these, and move */
    MAX_MAPS = 4096,
    MAX_STRING_DEPTH = 64,
};

/* The bits of a string's instance type. */
enum {
    FORM_MASK = 7,
    FORM_SEQUENTIAL = 0,
    FORM_CONS = 1,
    FORM_EXTERNAL = 2,
    FORM_SLICED = 3,
    FORM_THIN = 5,
    ONE_BYTE = 8,
    UNCACHED = 16, /* an external string that does not say where its characters are */
};

/* -1 unless it is a map. Every map's map is a meta map, which is its own. */
static int32_t instance_type_of(struct v8_heap *heap, uint64_t map)
{
    const uint64_t known = map_get(&heap->instance_types, map);
    if (known)
        return (int32_t)known - 1;
    struct remote_memory *memory = &heap->process->memory;
    uint64_t words[2];
    if (!v8_is_pointer(map) || !remote_read(memory, map - 1, words, sizeof(words)) ||
        !v8_is_pointer(words[0]) || remote_word(memory, words[0] - 1) != words[0])
        return -1;
    const uint16_t type = (uint16_t)(words[1] >> 32);
    if (type < FIXED_MAP_TYPES && heap->instance_types.count < MAX_MAPS)
        map_put(&heap->instance_types, map, type + 1U);
    return type;
}

static enum v8_type type_of(const struct v8_heap *heap, int32_t instance_type)
{
    if (instance_type < STRING_TYPES)
        return instance_type < 0 ? V8_NO_OBJECT : V8_STRING;
    const uint8_t type = instance_type < V8_TYPE_NUMBERS ? heap->layout.types[instance_type] : 0;
    return type ? (enum v8_type)type : V8_OTHER;
}

enum v8_type v8_type_of_map(struct v8_heap *heap, uint64_t map)
{
    return type_of(heap, instance_type_of(heap, map));
}

struct v8_object v8_read(struct v8_heap *heap, uint64_t pointer)
{
    struct v8_object object = {.pointer = pointer & ~(uint64_t)WEAK_BIT};
    if (!v8_is_pointer(object.pointer) ||
        remote_read_some(&heap->process->memory, object.pointer - 1, object.words,
                         sizeof(object.words)) < ARRAY_HEADER)
        return (struct v8_object){0};
    const int32_t instance_type = instance_type_of(heap, object.words[0]);
    object.type = type_of(heap, instance_type);
    object.instance_type = (uint32_t)instance_type;
    return object;
}

struct v8_object v8_find_field(struct v8_heap *heap, const struct v8_object *object, size_t first,
                               size_t last, enum v8_type type)
{
    for (size_t i = first; object->type && i <= last; i++) {
        const struct v8_object field = v8_read(heap, object->words[i]);
        if (field.type == type)
            return field;
    }
    return (struct v8_object){0};
}

/* A small integer in the upper half of its word, or a plain one in the lower. */
static uint32_t array_length(const struct v8_object *array)
{
    return v8_is_integer(array->words[1]) ? (uint32_t)v8_integer(array->words[1])
                                          : (uint32_t)array->words[1];
}

struct v8_object v8_element(struct v8_heap *heap, const struct v8_object *array, uint32_t index)
{
    if (array->type != V8_ARRAY || index >= array_length(array))
        return (struct v8_object){0};
    const uint64_t word = ARRAY_HEADER / V8_WORD + (uint64_t)index;
    return v8_read(heap, word < V8_OBJECT_WORDS ? array->words[word]
                                                : remote_word(&heap->process->memory,
                                                              array->pointer - 1 + word * V8_WORD));
}

bool v8_bytes(struct v8_heap *heap, const struct v8_object *array, size_t most, struct buffer *out)
{
    const size_t size = array_length(array);
    return array->type == V8_BYTES && size <= most &&
           remote_read(&heap->process->memory, array->pointer - 1 + ARRAY_HEADER,
                       buffer_extend(out, size), size);
}

static bool copy_characters(struct v8_heap *heap, const struct v8_object *string, uint64_t start,
                            uint32_t from, uint32_t count, uint16_t *out)
{
    const size_t width = string->instance_type & ONE_BYTE ? 1 : 2;
    if (!remote_read(&heap->process->memory, start + from * width, out, count * width))
        return false;
    for (size_t i = count; width == 1 && i-- > 0;)
        out[i] = ((const uint8_t *)out)[i];
    return true;
}

static bool copy_string(struct v8_heap *heap, const struct v8_object *string, uint32_t from,
                        uint32_t count, uint16_t *out, unsigned depth)
{
    if (!count)
        return true;
    if (string->type != V8_STRING || depth > MAX_STRING_DEPTH ||
        (uint64_t)from + count > v8_string_length(string))
        return false;
    const uint32_t form = string->instance_type & FORM_MASK;
    if (form == FORM_SEQUENTIAL)
        return copy_characters(heap, string, string->pointer - 1 + ARRAY_HEADER, from, count, out);
    if (form == FORM_EXTERNAL)
        return !(string->instance_type & UNCACHED) &&
               copy_characters(heap, string, string->words[3], from, count, out);
    const struct v8_object first = v8_read(heap, string->words[2]);
    if (form == FORM_THIN)
        return copy_string(heap, &first, from, count, out, depth + 1);
    if (form == FORM_SLICED)
        return copy_string(heap, &first, from + (uint32_t)v8_integer(string->words[3]), count, out,
                           depth + 1);
    if (form != FORM_CONS || first.type != V8_STRING)
        return false;
    const uint32_t split = v8_string_length(&first);
    const uint32_t in_first = from < split ? MIN(count, split - from) : 0;
    const struct v8_object second = v8_read(heap, string->words[3]);
    return copy_string(heap, &first, from, in_first, out, depth + 1) &&
           copy_string(heap, &second, from + in_first - split, count - in_first, out + in_first,
                       depth + 1);
}

bool v8_string_copy(struct v8_heap *heap, const struct v8_object *string, uint32_t from,
                    uint32_t count, uint16_t *out)
{
    return copy_string(heap, string, from, count, out, 0);
}

bool v8_string_text(struct v8_heap *heap, const struct v8_object *string, struct buffer *out)
{
    enum {
        HIGH_SURROGATE = 0xd800,
        LOW_SURROGATE = 0xdc00,
        SURROGATE_BITS = 10,
        SURROGATE_MASK = (1 << SURROGATE_BITS) - 1,
        FIRST_PAIRED = 0x10000,
    };
    uint16_t units[V8_MAX_NAME + 1] = {0};
    const uint32_t count = MIN(v8_string_length(string), (uint32_t)V8_MAX_NAME);
    if (string->type != V8_STRING || !v8_string_copy(heap, string, 0, count, units))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t character = units[i];
        const uint32_t half = character - (character & SURROGATE_MASK);
        if (half == HIGH_SURROGATE && (units[i + 1] & ~SURROGATE_MASK) == LOW_SURROGATE)
            character = FIRST_PAIRED + ((character & SURROGATE_MASK) << SURROGATE_BITS) +
                        (units[++i] & SURROGATE_MASK);
        else if (!character || half == HIGH_SURROGATE || half == LOW_SURROGATE)
            character = TEXT_REPLACEMENT;
        text_add_character(out, character);
    }
    return true;
}
