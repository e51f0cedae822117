/* --format text: the tables of programs, processes, threads and CPUs. */
#pragma once

#include "report/formats.h"

void text_write_threads(const struct report *report);
void text_write_cpus(const struct report *report);
