/* --format text: the report's outline, and its sections about counters. */
#pragma once

#include "report/formats.h"

void text_write_span(const struct report *report);
