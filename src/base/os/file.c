#include "base/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

PRINTF_LIKE(1, 0) static int open_formatted(const char *format, va_list args)
{
    char path[PATH_MAX];
    if (vsnprintf(path, sizeof(path), format, args) >= (int)sizeof(path)) {
        errno = ENAMETOOLONG;
        return -1;
    }
    return open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
}

static bool read_start_and_close(int fd, char *out, size_t size)
{
    const ssize_t length = fd < 0 ? -1 : read(fd, out, size - 1);
    file_close(&fd);
    out[length <= 0 ? 0 : length - (out[length - 1] == '\n')] = '\0';
    return length >= 0;
}

bool file_read(struct buffer *out, size_t limit, const char *path, ...)
{
    enum {
        CHUNK = 16384
    };
    va_list args;
    va_start(args, path);
    int fd = open_formatted(path, args);
    va_end(args);
    buffer_truncate(out, 0);
    ssize_t length = fd < 0 ? -1 : 1;
    while (length > 0) {
        const size_t before = out->size;
        length = read(fd, buffer_extend(out, CHUNK), CHUNK);
        buffer_truncate(out, before + (length > 0 ? (size_t)length : 0));
        if (out->size > limit) {
            errno = EFBIG;
            length = -1;
        }
    }
    file_close(&fd);
    return length == 0;
}

bool file_read_start(char *out, size_t size, const char *path, ...)
{
    va_list args;
    va_start(args, path);
    const int fd = open_formatted(path, args);
    va_end(args);
    return read_start_and_close(fd, out, size);
}

bool file_read_number(long long *out, const char *path, ...)
{
    va_list args;
    va_start(args, path);
    const int fd = open_formatted(path, args);
    va_end(args);
    char text[32];
    if (!read_start_and_close(fd, text, sizeof(text)))
        return false;
    char *end = NULL;
    const long long number = strtoll(text, &end, 0);
    if (end == text) {
        errno = EINVAL;
        return false;
    }
    *out = number;
    return true;
}

bool file_write_all(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t length = write(fd, (const char *)bytes + done, size - done);
        if (length >= 0)
            done += (size_t)length;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return false;
    }
    return true;
}

void file_close(int *fd)
{
    const int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}
