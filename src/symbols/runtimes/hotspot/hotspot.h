/* Java methods on HotSpot's stacks, from JDK 11 to 25: compiled, inlined and interpreted. */
#pragma once

#include "symbols/runtimes/runtime_reader.h"

extern const struct runtime_reader hotspot_reader;
