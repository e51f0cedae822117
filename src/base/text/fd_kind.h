/* What a descriptor is open on, as far as its name in the stream tells. A pipe or a socket with no
 * path or address goes by a fixed word, which recordings store. */
#pragma once

#include <string.h>

enum fd_kind {
    FD_OTHER,
    FD_UNNAMED_PIPE,
    FD_UNNAMED_SOCKET,
};

#define FD_PIPE_NAME "pipe"
#define FD_SOCKET_NAME "socket"

static inline enum fd_kind fd_kind_of(const char *name)
{
    if (strcmp(name, FD_PIPE_NAME) == 0)
        return FD_UNNAMED_PIPE;
    return strcmp(name, FD_SOCKET_NAME) == 0 ? FD_UNNAMED_SOCKET : FD_OTHER;
}
