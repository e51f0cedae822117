#include "symbols/files/file_range.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/alloc.h"

enum {
    READ_CHUNK = 256 << 10,
    FAULT_AROUND = 2 << 20, /* the most that the kernel maps for one touched page */
    STRING_LIMIT = 1 << 20,
};

struct backing {
    atomic_uint references;
    bool mapped;
    char *bytes;
    size_t size;
};

static struct extent extent_create(void *bytes, size_t size, bool mapped)
{
    struct backing *backing = xcalloc(1, sizeof(*backing));
    *backing = (struct backing){.references = 1, .mapped = mapped, .bytes = bytes, .size = size};
    return (struct extent){.backing = backing, .size = size};
}

struct extent extent_of_file(int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size <= 0)
        return (struct extent){0};
    const size_t size = (size_t)status.st_size;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_NORESERVE, fd, 0);
    return bytes == MAP_FAILED ? (struct extent){0} : extent_create(bytes, size, true);
}

struct extent extent_of_memory(void *bytes, size_t size)
{
    return extent_create(bytes, size, false);
}

struct extent extent_retain(struct extent extent)
{
    if (extent.backing)
        atomic_fetch_add(&extent.backing->references, 1);
    return extent;
}

void extent_release(struct extent *extent)
{
    struct backing *backing = extent->backing;
    *extent = (struct extent){0};
    if (!backing || atomic_fetch_sub(&backing->references, 1) != 1)
        return;
    if (backing->mapped)
        munmap(backing->bytes, backing->size);
    else
        free(backing->bytes);
    free(backing);
}

struct extent extent_part(struct extent whole, uint64_t offset, uint64_t size)
{
    if (!size || offset > whole.size || size > whole.size - offset)
        return (struct extent){0};
    return (struct extent){whole.backing, whole.offset + offset, size};
}

struct extent extent_from(struct extent whole, uint64_t offset)
{
    return extent_part(whole, offset, whole.size - offset);
}

/* For sandboxes that forbid process_vm_readv. */
static bool copy_through_pipe(char *out, const char *from, size_t size)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return false;
    size_t done = 0;
    while (done < size) {
        const ssize_t length = write(ends[1], from + done, size - done);
        if (length <= 0 || read(ends[0], out + done, (size_t)length) != length)
            break;
        done += (size_t)length;
    }
    close(ends[0]);
    close(ends[1]);
    return done == size;
}

static bool copy_mapped(const struct backing *backing, size_t offset, char *out, size_t size)
{
    const struct iovec to = {out, size};
    const struct iovec from = {backing->bytes + offset, size};
    const ssize_t length = process_vm_readv(gettid(), &to, 1, &from, 1, 0);
    const bool copied = length < 0 && errno != EFAULT ? copy_through_pipe(out, from.iov_base, size)
                                                      : length == (ssize_t)size;
    const size_t first = offset < FAULT_AROUND ? 0 : (offset / FAULT_AROUND - 1) * FAULT_AROUND;
    const size_t end = offset + size + FAULT_AROUND;
    madvise(backing->bytes + first, (end < backing->size ? end : backing->size) - first,
            MADV_DONTNEED);
    return copied;
}

bool extent_read(struct extent extent, uint64_t offset, void *out, size_t size)
{
    const struct extent part = extent_part(extent, offset, size);
    if (!part.backing)
        return false;
    if (!part.backing->mapped) {
        memcpy(out, part.backing->bytes + part.offset, size);
        return true;
    }
    for (size_t done = 0; done < size; done += READ_CHUNK)
        if (!copy_mapped(part.backing, part.offset + done, (char *)out + done,
                         size - done < READ_CHUNK ? size - done : READ_CHUNK))
            return false;
    return true;
}

void *extent_load(struct extent extent, size_t limit)
{
    /* The target chose the size, so a refusal is not fatal. */
    char *bytes = extent.size && extent.size <= limit ? malloc(extent.size + 1) : NULL;
    if (!bytes || !extent_read(extent, 0, bytes, extent.size)) {
        free(bytes);
        return NULL;
    }
    bytes[extent.size] = '\0';
    return bytes;
}

char *extent_string(struct extent extent, uint64_t offset)
{
    const struct extent rest = extent_from(extent, offset);
    for (size_t wanted = 256; wanted <= STRING_LIMIT; wanted *= 16) {
        const size_t size = wanted < rest.size ? wanted : rest.size;
        char *text = extent_load(extent_part(rest, 0, size), size);
        if (text && *text && strlen(text) < size)
            return text;
        const bool hopeless = !text || !*text || size < wanted;
        free(text);
        if (hopeless)
            break;
    }
    return NULL;
}

uint64_t extent_address(struct extent extent)
{
    return extent.backing ? (uintptr_t)extent.backing->bytes + extent.offset : 0;
}
