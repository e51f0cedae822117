/* Names the file or peer that a system call acts on. A record holds only a descriptor's number or
 * a path's address, so the name is read from the process some milliseconds later. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/map.h"
#include "base/measure/syscall_kind.h"

/* A zeroed one is ready. */
struct syscall_objects {
    struct map descriptors; /* process and number → a name */
    struct map paths;       /* process and address → what was there */
    uint64_t round;
};

/* Empty if it is not known. It lasts until the next call. */
const char *syscall_object_find(struct syscall_objects *objects, pid_t pid, pid_t tid,
                                enum syscall_operand operand, const uint64_t arguments[static 2]);
/* Tells what a descriptor now stands for. With NULL, /proc is asked when it is next used. */
void syscall_objects_assign(struct syscall_objects *objects, pid_t pid, int fd, const char *name);
/* The target has run on, so paths are read afresh. So are descriptors, if calls were `missed`. */
void syscall_objects_age(struct syscall_objects *objects, bool missed);
void syscall_objects_free(struct syscall_objects *objects);
