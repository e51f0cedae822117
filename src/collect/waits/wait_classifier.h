/* Gives a wait its reason, from the names of the functions that the thread blocked in. */
#pragma once

#include "base/measure/wait_reason.h"

/* Takes a function of the kernel or the C library. REASON_OTHER if it does not tell. */
enum wait_reason wait_reason_of(const char *function);
