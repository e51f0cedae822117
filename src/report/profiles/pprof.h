/* --format pprof: the Profile message of pprof's profile.proto, gzipped.
 *
 * The message needs only two wire types, which take fewer lines here than the schema that a
 * protobuf library would need, and no code generator in the build. */
#pragma once

#include "report/formats.h"

void pprof_write(const struct report *report);
