#include "app/screen_modes.h"

#include <string.h>

#include "base/file.h"

#define PRIVATE_MODE "\033[?"

enum {
    SHIFT_OUT = 0x0e,
    LARGEST_MODE = 9999,
};

static bool is_alternate_screen(unsigned mode)
{
    return mode == 47 || mode == 1047 || mode == 1049;
}

static void follow_parameters(struct screen_modes *modes, char byte)
{
    if (byte >= '0' && byte <= '9') {
        if (modes->number <= LARGEST_MODE)
            modes->number = modes->number * 10 + (unsigned)(byte - '0');
        return;
    }
    modes->names_alternate |= is_alternate_screen(modes->number);
    modes->number = 0;
    if (modes->names_alternate && (byte == 'h' || byte == 'l'))
        modes->alternate = byte == 'h';
    if (byte != ';')
        modes->matched = 0;
}

void screen_modes_follow(struct screen_modes *modes, const char *bytes, size_t size)
{
    for (const char *byte = bytes; byte < bytes + size; byte++) {
        if (*byte == PRIVATE_MODE[0])
            *modes = (struct screen_modes){true, modes->alternate, .matched = 1};
        else if (modes->matched == strlen(PRIVATE_MODE))
            follow_parameters(modes, *byte);
        else
            modes->matched = *byte == PRIVATE_MODE[modes->matched] ? modes->matched + 1 : 0;
        modes->touched |= *byte == SHIFT_OUT;
    }
}

/* A terminal ignores the modes that it does not have. */
void screen_modes_reset(const struct screen_modes *modes, int terminal)
{
    static const char end_string[] = "\033\\"; /* a title, say, that was cut off */
    /* Only when it is on, since it also moves the cursor back. */
    static const char leave_alternate[] = "\033[?1049l";
    static const char rest[] = "\033[?1000l\033[?1002l\033[?1003l\033[?1006l" /* the mouse */
                               "\033[?1004l\033[?2004l"      /* reports of focus and pasting */
                               "\033[?1l\033>"               /* the keypad */
                               "\0337\033[r\0338"            /* the scrolling region */
                               "\033[4l\033[?7h"             /* insertion and wrapping */
                               "\033(B\017\033[0m\033[?25h"; /* characters, colours, the cursor */
    if (!modes->touched)
        return;
    file_write_all(terminal, end_string, strlen(end_string));
    if (modes->alternate)
        file_write_all(terminal, leave_alternate, strlen(leave_alternate));
    file_write_all(terminal, rest, strlen(rest));
}
