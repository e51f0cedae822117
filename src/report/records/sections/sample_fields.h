/* The fields that come from samples: functions, waits, system calls, data and memory. */
#pragma once

#include "report/records/sections/section.h"

field_section sampling_section;
field_section symbols_section;
field_section waits_section;
field_section syscalls_section;
field_section data_section;
field_section memory_section;
