/* Compression for the profiles whose readers expect it. */
#pragma once

#include "base/buffer.h"

/* Adds the bytes uncompressed should zlib be short of memory, which those readers accept too. */
void gzip_add(struct buffer *out, const struct buffer *bytes);
