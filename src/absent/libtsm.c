/* A terminal that shows only why it shows nothing, and takes no keys. */
#include <stdlib.h>

#include "base/os/optional_library.h"
#include "ui/term/child_terminal.h"

struct child_terminal {
    bool has_output;
};

struct child_terminal *child_create(const struct ui_backend *backend)
{
    (void)backend;
    return xcalloc(1, sizeof(struct child_terminal));
}

void child_destroy(struct child_terminal *child)
{
    free(child);
}

void child_resize(struct child_terminal *child, int width, int height)
{
    (void)child, (void)width, (void)height;
}

void child_take_output(struct child_terminal *child, const char *bytes, size_t size)
{
    (void)bytes, (void)size;
    child->has_output = true;
}

bool child_has_output(const struct child_terminal *child)
{
    return child->has_output;
}

bool child_has_news(const struct child_terminal *child)
{
    (void)child;
    return false;
}

void child_set_typing(struct child_terminal *child, bool typing)
{
    (void)child, (void)typing;
}

bool child_is_typing(const struct child_terminal *child)
{
    (void)child;
    return false;
}

void child_type(struct child_terminal *child, uint32_t code)
{
    (void)child, (void)code;
}

void child_scroll(struct child_terminal *child, int lines)
{
    (void)child, (void)lines;
}

void child_draw(struct child_terminal *child, struct canvas *canvas, struct rect area)
{
    (void)child;
    struct error why = {0};
    optional_library_check(LIBRARY_TSM, &why);
    const char *const lines[] = {why.cause, why.remedy};
    for (int row = 0; row < int_min(COUNT_OF(lines), area.height); row++)
        canvas_write(canvas, &(struct rect){area.x, area.y + row, area.width, 1}, ROLE_PLAIN,
                     lines[row]);
}
