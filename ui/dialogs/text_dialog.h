/* A dialog of text to read: terms and their meanings under headings, which scrolls. */
#pragma once

#include "ui/dialogs/dialog.h"

struct document;

struct document *document_create(const char *title);
/* A section's terms line up. Short entries flow into columns where there is room. */
void document_add_heading(struct document *document, const char *heading);
void document_add(struct document *document, const char *term, const char *format, ...)
    PRINTF_LIKE(3, 4);
struct dialog *document_open(struct document *document);
