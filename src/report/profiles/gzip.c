#include "report/profiles/gzip.h"

#include <limits.h>
#define ZLIB_CONST
#include <zlib.h>

enum {
    GZIP_WINDOW_BITS = MAX_WBITS + 16,
    GZIP_MEMORY_LEVEL = 8,
    GZIP_STEP = 64 << 10,
};

void gzip_add(struct buffer *out, const struct buffer *bytes)
{
    z_stream stream = {.next_in = (const Bytef *)bytes->bytes, .avail_in = (uInt)bytes->size};
    if (bytes->size > UINT_MAX ||
        deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
                     GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK) {
        buffer_add(out, bytes->bytes, bytes->size);
        return;
    }
    for (int status = Z_OK; status == Z_OK;) {
        stream.next_out = buffer_extend(out, GZIP_STEP);
        stream.avail_out = GZIP_STEP;
        status = deflate(&stream, Z_FINISH);
        buffer_truncate(out, out->size - stream.avail_out);
    }
    deflateEnd(&stream);
}
