#include "target/proc_blocked.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "base/os/kept_file.h"

enum {
    CALL_SIZE = 256
};

static bool read_call(pid_t pid, pid_t tid, char call[CALL_SIZE])
{
    return kept_file_read(call, CALL_SIZE, "/proc/%d/task/%d/syscall", pid, tid);
}

/* The line ends in the stack pointer and the program counter. */
static bool parse_call(const char *call, struct proc_blocked *out)
{
    const char *last = strrchr(call, ' ');
    const char *before = last ? memrchr(call, ' ', (size_t)(last - call)) : NULL;
    if (!before)
        return false;
    out->stack_pointer = strtoull(before, NULL, 16);
    out->program_counter = strtoull(last, NULL, 16);
    return true;
}

bool proc_wait_channel(pid_t pid, pid_t tid, char channel[WAIT_CHANNEL_SIZE])
{
    if (!kept_file_read(channel, WAIT_CHANNEL_SIZE, "/proc/%d/task/%d/wchan", pid, tid) ||
        strcmp(channel, "0") == 0)
        channel[0] = '\0';
    return channel[0];
}

/* Its inode, or 0. */
static ino_t output_pipe(pid_t pid)
{
    char path[CALL_SIZE];
    struct stat status;
    snprintf(path, sizeof(path), "/proc/%d/fd/1", pid);
    return stat(path, &status) == 0 && S_ISFIFO(status.st_mode) ? status.st_ino : 0;
}

bool proc_has_own_output_pipe(pid_t pid, pid_t parent)
{
    const ino_t pipe = output_pipe(pid);
    return pipe && pipe != output_pipe(parent);
}

bool proc_blocked_read(pid_t pid, pid_t tid, struct proc_blocked *out)
{
    char call[CALL_SIZE];
    out->program_counter = out->stack_pointer = out->stack_size = 0;
    const bool readable = read_call(pid, tid, call);
    out->denied = !readable && (errno == EPERM || errno == EACCES);
    if (!out->denied && (!readable || !parse_call(call, out)))
        return false;
    proc_wait_channel(pid, tid, out->channel);
    if (out->denied)
        return true;

    const struct iovec here = {out->stack, sizeof(out->stack)};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the other process
    const struct iovec there = {(void *)(uintptr_t)out->stack_pointer, sizeof(out->stack)};
    const ssize_t copied = process_vm_readv(tid, &here, 1, &there, 1, 0);
    out->stack_size = copied > 0 ? (size_t)copied : 0;
    char again[CALL_SIZE];
    return read_call(pid, tid, again) && strcmp(call, again) == 0;
}
