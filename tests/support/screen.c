#include "screen.h"

#include <string.h>

#include "base/text/text.h"

static bool note_request(void *context, enum request_kind request, const char *text,
                         uint64_t number, struct error *err)
{
    struct fixture *fixture = context;
    buffer_printf(&fixture->requests, "%d:%s:%u ", request, text, (unsigned)number);
    return strcmp(text, "nonsense") != 0 || error_set(err, "try another", "no such event");
}

void tick(struct fixture *fixture, double writer_load)
{
    const struct snapshot *snapshot = showcase_tick(fixture->showcase, writer_load);
    vec_push(&fixture->ticks, snapshot);
    display_take_snapshot(&fixture->display, snapshot);
}

static int set_up(void **state, bool everything, bool utf8)
{
    struct fixture *fixture = *state = xcalloc(1, sizeof(*fixture));
    fixture->showcase = showcase_create(everything);
    fixture->width = 80;
    fixture->height = 24;
    display_init(&fixture->display, &(struct ui_options){0}, 256, utf8);
    fixture->display.state.backend =
        (struct ui_backend){.context = fixture, .request = note_request};
    tick(fixture, 0.5);
    return 0;
}

int with_counters(void **state)
{
    return set_up(state, false, true);
}

int with_everything(void **state)
{
    return set_up(state, true, true);
}

int in_ascii(void **state)
{
    return set_up(state, true, false);
}

int tear_down(void **state)
{
    struct fixture *fixture = *state;
    display_free(&fixture->display);
    showcase_destroy(fixture->showcase);
    buffer_free(&fixture->text);
    buffer_free(&fixture->requests);
    vec_free(&fixture->ticks);
    free(fixture);
    return 0;
}

const char *screen(struct fixture *fixture)
{
    display_draw(&fixture->display, fixture->width, fixture->height);
    buffer_truncate(&fixture->text, 0);
    canvas_export(&fixture->display.canvas, &fixture->text);
    return buffer_text(&fixture->text);
}

void press(struct fixture *fixture, uint32_t code, int x, int y)
{
    display_draw(&fixture->display, fixture->width, fixture->height);
    display_input(&fixture->display, (struct input){code, keys_action(code), x, y});
}

void type(struct fixture *fixture, const char *keys)
{
    while (*keys)
        press(fixture, text_next(&keys), 0, 0);
}

int row_with(struct fixture *fixture, const char *parts)
{
    int row = 0;
    for (const char *line = screen(fixture); *line; line = strchr(line, '\n') + 1, row++) {
        const char *end = strchr(line, '\n');
        const char *at = line;
        for (const char *part = parts; at && *part; part += *part == '|') {
            const size_t length = strcspn(part, "|");
            at = memmem(at, (size_t)(end - at), part, length);
            at = at ? at + length : NULL;
            part += length;
        }
        if (at)
            return row;
    }
    return -1;
}

void expect(struct fixture *fixture, const char *parts)
{
    if (row_with(fixture, parts) < 0)
        fail_msg("no line with %s in\n%s", parts, screen(fixture));
}

void expect_no(struct fixture *fixture, const char *parts)
{
    if (row_with(fixture, parts) >= 0)
        fail_msg("a line with %s in\n%s", parts, screen(fixture));
}
