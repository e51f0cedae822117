/* The names of system calls, by number. The build takes them from the kernel's headers with
 * syscall_names.sh. A number that the headers lack has NULL. */
#pragma once

enum {
    SYSCALL_NUMBER_LIMIT = 1024
};

extern const char *const syscall_names_native[SYSCALL_NUMBER_LIMIT];
/* For 32-bit processes. Only x86-64 has a header for those. */
extern const char *const syscall_names_32[SYSCALL_NUMBER_LIMIT];
