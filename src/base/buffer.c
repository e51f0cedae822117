#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/vec.h"

void *buffer_extend(struct buffer *buffer, size_t size)
{
    buffer->bytes = vec_grow(buffer->bytes, &buffer->capacity, buffer->size + size + 1, 1);
    buffer->size += size;
    buffer->bytes[buffer->size] = '\0';
    return buffer->bytes + buffer->size - size;
}

void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
    if (size)
        memcpy(buffer_extend(buffer, size), bytes, size);
}

void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    enum {
        USUAL_LENGTH = 128
    };
    const size_t start = buffer->size;
    for (size_t room = USUAL_LENGTH;;) {
        va_list args;
        va_start(args, format);
        const int length = vsnprintf(buffer_extend(buffer, room), room + 1, format, args);
        va_end(args);
        if (length < 0 || (size_t)length <= room) {
            buffer_truncate(buffer, start + (length < 0 ? 0 : (size_t)length));
            return;
        }
        buffer_truncate(buffer, start);
        room = (size_t)length;
    }
}

void buffer_truncate(struct buffer *buffer, size_t size)
{
    if (size < buffer->size) {
        buffer->size = size;
        buffer->bytes[size] = '\0';
    }
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->bytes ? buffer->bytes : "";
}

char *buffer_take(struct buffer *buffer)
{
    char *text = buffer->bytes ? buffer->bytes : xstrdup("");
    *buffer = (struct buffer){0};
    return text;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}
