/* --format text: the section about memory. */
#pragma once

#include "report/formats.h"

void text_write_memory(const struct report *report);
