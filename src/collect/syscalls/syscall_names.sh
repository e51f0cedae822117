#!/bin/sh
# Writes the tables of syscall_names.h, from the kernel's headers. Its arguments are the compiler.
set -eu

# The compiler expands each number, since some are defined through other macros. A header that
# this architecture lacks gives an empty table.
table() {
	name=$1 include="#include <$2>"
	shift 2
	echo "const char *const ${name}[SYSCALL_NUMBER_LIMIT] = {[SYSCALL_NUMBER_LIMIT - 1] = 0,"
	{
		echo "$include"
		echo "$include" | "$@" -dM -E -x c - 2>/dev/null |
			grep -v -e __NR_syscalls -e __NR_arch_specific |
			sed -n 's/^#define __NR_\([a-z0-9_]*\) .*/@ [__NR_\1] = "\1",/p'
	} | "$@" -E -P -x c - 2>/dev/null | sed -n 's/^@//p'
	echo '};'
}

echo '#include "collect/syscalls/syscall_names.h"'
table syscall_names_native asm/unistd.h "$@"
table syscall_names_32 asm/unistd_32.h "$@"
