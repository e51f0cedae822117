/* A process as the owner of files: whose they must be, and under which root they are found. Paths
 * come from the target, so they are resolved here, one component at a time: no link leads out of
 * the root, and nothing but a regular file is ever opened. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    OWNER_MAX_GROUPS = 16
};

struct owner {
    pid_t pid;       /* 0 if the process was gone before it could be read */
    pid_t inner_pid; /* in its own PID namespace */
    uid_t uid;
    gid_t groups[OWNER_MAX_GROUPS];
    size_t group_count;
    uint64_t root_device;
    uint64_t root_inode;
    bool shares_root; /* with perftop, so its files can be found after it has gone */
};

enum owner_access {
    ACCESS_OURS,   /* whatever perftop may read */
    ACCESS_OWNERS, /* only what the owner may read too */
    ACCESS_NO_LINK /* as ours, but the last component must not be a symbolic link */
};

/* On failure `owner` is a user with no rights. */
bool owner_read(struct owner *owner, pid_t pid);
/* For a process that is gone: a relative's root, but none of its rights. */
void owner_read_root(struct owner *owner, pid_t relative);
/* When the process started, in seconds since 1970; 0 if unknown. */
int64_t owner_start_time(pid_t pid);

/* These return a descriptor for reading a regular file, or -1. */
int owner_open(const struct owner *owner, const char *path, enum owner_access access);
int owner_open_in_our_root(const char *path);
/* `entry` is a link of the kernel's under /proc/PID, such as "exe". */
int owner_open_proc(pid_t pid, const char *entry);

bool owner_read_memory(pid_t pid, uint64_t address, void *out, size_t size);
