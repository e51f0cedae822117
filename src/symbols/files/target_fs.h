/* The file system as a target process sees it: its root, and the user whose rights apply. Paths
 * come from the target, so they are resolved here, one component at a time: no link leads out of
 * the root, and nothing but a regular file is ever opened. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    TARGET_MAX_GROUPS = 16
};

struct target_fs {
    pid_t pid;       /* 0 if the process was gone before it could be read */
    pid_t inner_pid; /* in its own PID namespace */
    uid_t uid;
    gid_t groups[TARGET_MAX_GROUPS];
    size_t group_count;
    uint64_t root_device;
    uint64_t root_inode;
    const char *root_path; /* a directory that stands for a recorded process's root, or NULL */
    bool shares_root;      /* with perftop, so its files can be found after it has gone */
};

enum target_access {
    ACCESS_OURS,    /* whatever perftop may read */
    ACCESS_TARGETS, /* only what the target may read too */
    ACCESS_NO_LINK  /* as ours, but the last component must not be a symbolic link */
};

/* On failure `fs` has no root, and a user with no rights. */
bool target_fs_init(struct target_fs *fs, pid_t pid);
/* For a process that is gone: takes a relative's root, but none of its rights. */
void target_fs_inherit(struct target_fs *fs, pid_t relative);
/* When the process started, in seconds since 1970; 0 if unknown. */
int64_t target_start_time(pid_t pid);

/* These return a descriptor for reading a regular file, or -1. */
int target_fs_open(const struct target_fs *fs, const char *path, enum target_access access);
int target_fs_open_ours(const char *path);
/* `entry` is a link of the kernel's under /proc/PID, such as "exe". */
int target_open_proc(pid_t pid, const char *entry);

/* A descriptor of the process's memory, for pread; or -1, with errno set. */
int target_open_memory(pid_t pid);
bool target_read_memory(pid_t pid, uint64_t address, void *out, size_t size);
