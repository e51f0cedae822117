#include "ui/widgets/line_editor.h"

#include <string.h>

#include "base/text/text.h"
#include "ui/input/keys.h"

void editor_set(struct editor *editor, const char *text)
{
    text_copy(editor->text, sizeof(editor->text), text);
    editor->cursor = strlen(editor->text);
}

static size_t after(const struct editor *editor, size_t position)
{
    const char *next = editor->text + position;
    text_next(&next);
    return (size_t)(next - editor->text);
}

static size_t before_cursor(const struct editor *editor)
{
    size_t position = 0;
    while (after(editor, position) < editor->cursor)
        position = after(editor, position);
    return position;
}

static void erase(struct editor *editor, size_t from, size_t to)
{
    memmove(editor->text + from, editor->text + to, strlen(editor->text + to) + 1);
    editor->cursor = from;
}

static void insert(struct editor *editor, uint32_t character)
{
    struct buffer bytes = {0};
    text_add_character(&bytes, character);
    char *at = editor->text + editor->cursor;
    if (strlen(editor->text) + bytes.size < sizeof(editor->text)) {
        memmove(at + bytes.size, at, strlen(at) + 1);
        memcpy(at, bytes.bytes, bytes.size);
        editor->cursor += bytes.size;
    }
    buffer_free(&bytes);
}

bool editor_input(struct editor *editor, uint32_t code)
{
    if (code == CODE_BACKSPACE)
        erase(editor, before_cursor(editor), editor->cursor);
    else if (code == CODE_DELETE)
        erase(editor, editor->cursor, after(editor, editor->cursor));
    else if (code == CONTROL('U') || code == CONTROL('W'))
        erase(editor, 0, editor->cursor);
    else if (code == CODE_LEFT)
        editor->cursor = before_cursor(editor);
    else if (code == CODE_RIGHT)
        editor->cursor = after(editor, editor->cursor);
    else if (code == CONTROL('A') || code == CONTROL('E'))
        editor->cursor = code == CONTROL('A') ? 0 : strlen(editor->text);
    else if (code < CODE_UP && text_is_printable(code))
        insert(editor, code);
    else
        return false;
    return true;
}

void editor_draw(const struct editor *editor, struct canvas *canvas, struct rect *line)
{
    char head[EDITOR_SIZE];
    text_copy(head, editor->cursor + 1, editor->text);
    const char *visible = head;
    while (*visible && canvas_measure(canvas, visible) >= line->width)
        text_next(&visible);
    canvas_write(canvas, line, ROLE_STRONG, visible);
    const struct rect cursor = *line;
    canvas_printf(canvas, line, ROLE_STRONG, "%s ", editor->text + editor->cursor);
    if (cursor.width && cursor.height)
        canvas_restyle(canvas, cursor.x, cursor.y,
                       (struct style){DEFAULT_COLOR, DEFAULT_COLOR, STYLE_REVERSE});
}
