#include "app/stderr_message.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/os/file.h"
#include "base/text/text.h"

void stderr_message(const char *format, ...)
{
    char *text = NULL;
    va_list args;
    va_start(args, format);
    const int length = vasprintf(&text, format, args);
    va_end(args);
    if (length < 0)
        return;
    struct buffer line = {0};
    buffer_add_text(&line, "perftop: ");
    text_add_printable(&line, text);
    buffer_add_text(&line, "\n");
    file_write_all(STDERR_FILENO, line.bytes, line.size);
    buffer_free(&line);
    free(text);
}

int stderr_error(const struct error *err)
{
    char *text = error_text(err);
    stderr_message("%s", text);
    free(text);
    return EXIT_PERFTOP_FAILED;
}
