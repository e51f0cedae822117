/* --format text: the sections about samples. */
#pragma once

#include "report/formats.h"

void text_write_symbols(const struct report *report);
void text_write_call_tree(const struct report *report);
void text_write_waits(const struct report *report);
void text_write_data(const struct report *report);
