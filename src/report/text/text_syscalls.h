/* The text report's tables of system calls. */
#pragma once

#include "report/formats.h"

void text_write_syscalls(const struct report *report);
