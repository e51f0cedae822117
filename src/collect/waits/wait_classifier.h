/* Why a thread blocked, from the names of the functions that it blocked in. */
#pragma once

#include "base/measure/wait_reason.h"

/* REASON_OTHER if this function does not tell. */
enum wait_reason wait_reason_of(const char *function);
