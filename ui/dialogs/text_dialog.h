/* A dialog of text to read: terms and their meanings under headings, which scrolls. */
#pragma once

#include "ui/dialogs/dialog.h"

struct dialog *text_dialog_create(const char *title);
/* A section's terms line up. Short entries flow into columns where there is room. */
void text_dialog_heading(struct dialog *dialog, const char *heading);
void text_dialog_add(struct dialog *dialog, const char *term, const char *format, ...)
    PRINTF_LIKE(3, 4);
