/* The readings in the text report. */
#pragma once

#include "report/formats.h"

void text_write_readings(const struct report *report);
