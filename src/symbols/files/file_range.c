#include "symbols/files/file_range.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/alloc.h"

enum {
    READ_CHUNK = 256 << 10,
    FAULT_AROUND = 2 << 20, /* the most that the kernel maps for one touched page */
    STRING_LIMIT = 1 << 20,
};

struct file_backing {
    atomic_uint references;
    bool mapped;
    char *bytes;
    size_t size;
};

static struct file_range file_range_create(void *bytes, size_t size, bool mapped)
{
    struct file_backing *backing = xcalloc(1, sizeof(*backing));
    *backing =
        (struct file_backing){.references = 1, .mapped = mapped, .bytes = bytes, .size = size};
    return (struct file_range){.backing = backing, .size = size};
}

struct file_range file_range_of_file(int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size <= 0)
        return (struct file_range){0};
    const size_t size = (size_t)status.st_size;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_NORESERVE, fd, 0);
    return bytes == MAP_FAILED ? (struct file_range){0} : file_range_create(bytes, size, true);
}

struct file_range file_range_of_memory(void *bytes, size_t size)
{
    return file_range_create(bytes, size, false);
}

struct file_range file_range_retain(struct file_range range)
{
    if (range.backing)
        atomic_fetch_add(&range.backing->references, 1);
    return range;
}

void file_range_release(struct file_range *range)
{
    struct file_backing *backing = range->backing;
    *range = (struct file_range){0};
    if (!backing || atomic_fetch_sub(&backing->references, 1) != 1)
        return;
    if (backing->mapped)
        munmap(backing->bytes, backing->size);
    else
        free(backing->bytes);
    free(backing);
}

struct file_range file_range_part(struct file_range whole, uint64_t offset, uint64_t size)
{
    if (!size || offset > whole.size || size > whole.size - offset)
        return (struct file_range){0};
    return (struct file_range){whole.backing, whole.offset + offset, size};
}

struct file_range file_range_from(struct file_range whole, uint64_t offset)
{
    return file_range_part(whole, offset, whole.size - offset);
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

static bool copy_mapped(const struct file_backing *backing, size_t offset, char *out, size_t size)
{
    const struct iovec to = {out, size};
    const struct iovec from = {backing->bytes + offset, size};
    const ssize_t length = process_vm_readv((pid_t)syscall(SYS_gettid), &to, 1, &from, 1, 0);
    const bool copied = length < 0 && errno != EFAULT ? copy_through_pipe(out, from.iov_base, size)
                                                      : length == (ssize_t)size;
    const size_t first = offset < FAULT_AROUND ? 0 : (offset / FAULT_AROUND - 1) * FAULT_AROUND;
    const size_t end = offset + size + FAULT_AROUND;
    madvise(backing->bytes + first, (end < backing->size ? end : backing->size) - first,
            MADV_DONTNEED);
    return copied;
}

bool file_range_read(struct file_range range, uint64_t offset, void *out, size_t size)
{
    const struct file_range part = file_range_part(range, offset, size);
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

void *file_range_load(struct file_range range, size_t limit)
{
    /* The target chose the size, so a refusal is not fatal. */
    char *bytes = range.size && range.size <= limit ? malloc(range.size + 1) : NULL;
    if (!bytes || !file_range_read(range, 0, bytes, range.size)) {
        free(bytes);
        return NULL;
    }
    bytes[range.size] = '\0';
    return bytes;
}

char *file_range_string(struct file_range range, uint64_t offset)
{
    const struct file_range rest = file_range_from(range, offset);
    for (size_t wanted = 256; wanted <= STRING_LIMIT; wanted *= 16) {
        const size_t size = wanted < rest.size ? wanted : rest.size;
        char *text = file_range_load(file_range_part(rest, 0, size), size);
        if (text && *text && strlen(text) < size)
            return text;
        const bool hopeless = !text || !*text || size < wanted;
        free(text);
        if (hopeless)
            break;
    }
    return NULL;
}

uint64_t file_range_address(struct file_range range)
{
    return range.backing ? (uintptr_t)range.backing->bytes + range.offset : 0;
}
