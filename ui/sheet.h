/* A dialog of text to read: terms and their meanings under headings, which scrolls. */
#pragma once

#include "ui/dialog.h"

struct sheet;

struct sheet *sheet_create(const char *title);
/* A section's terms line up. Short entries flow into columns where there is room. */
void sheet_add_heading(struct sheet *sheet, const char *heading);
void sheet_add(struct sheet *sheet, const char *term, const char *format, ...) PRINTF_LIKE(3, 4);
struct dialog *sheet_open(struct sheet *sheet);
