/* Why a thread blocked, from the names of the functions that it blocked in. */
#pragma once

/* "futex", "disk"..., or NULL if this function does not tell. The result is a constant. */
const char *wait_reason_of(const char *function);
