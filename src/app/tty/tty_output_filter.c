#include "app/tty/tty_output_filter.h"

#include <string.h>

#include "base/os/file.h"

enum {
    BELL = 0x07,
    SHIFT_OUT = 0x0e,
    ESCAPE = 0x1b,
    LARGEST_MODE = 9999,
    BUFFER_SIZE = 4096,
};

/* Saves a system call for each escape sequence. */
struct tty_buffer {
    int terminal;
    bool failed;
    size_t size;
    char bytes[BUFFER_SIZE];
};

static void flush(struct tty_buffer *out)
{
    out->failed = out->failed || !file_write_all(out->terminal, out->bytes, out->size);
    out->size = 0;
}

static void add(struct tty_buffer *out, const char *bytes, size_t size)
{
    if (out->size + size > sizeof(out->bytes))
        flush(out);
    memcpy(out->bytes + out->size, bytes, size);
    out->size += size;
}

static bool opens_string(char byte)
{
    return byte == ']' || byte == 'P' || byte == '_';
}

static bool is_complete(const char *sequence, size_t size)
{
    const char last = sequence[size - 1];
    if (size < 2)
        return false;
    if (opens_string(sequence[1]))
        return last == BELL || (last == '\\' && sequence[size - 2] == ESCAPE);
    return sequence[1] != '[' || (size > 2 && last >= '@' && last <= '~');
}

/* Status, attributes, window sizes, modes, the version and keyboard protocols. */
static bool is_control_query(const char *parameters, size_t size)
{
    const char final = parameters[size - 1];
    const bool plain = strspn(parameters, "0123456789;?>=") == size - 1;
    return (plain && strchr("ncxt", final)) || strcmp(parameters + size - 2, "$p") == 0 ||
           (parameters[0] == '>' && final == 'q') || (parameters[0] == '?' && strchr("muS", final));
}

static bool is_query(const char *sequence, size_t size)
{
    switch (sequence[1]) {
    case '[':
        return is_control_query(sequence + 2, size - 2);
    case ']': /* colours, the clipboard */
        return strstr(sequence, ";?\a") || strstr(sequence, ";?\033");
    case 'P': /* settings, terminfo entries */
        return (sequence[2] == '$' || sequence[2] == '+') && sequence[3] == 'q';
    case '_': /* graphics */
        return strstr(sequence, "a=q");
    default:
        return sequence[1] == 'Z';
    }
}

static bool names_alternate_screen(const char *parameters)
{
    for (unsigned mode = 0; *parameters; parameters++) {
        const bool digit = *parameters >= '0' && *parameters <= '9';
        if (!digit && (mode == 47 || mode == 1047 || mode == 1049))
            return true;
        if (mode <= LARGEST_MODE || !digit)
            mode = digit ? mode * 10 + (unsigned)(*parameters - '0') : 0;
    }
    return false;
}

static void pass_on(struct tty_filter *filter, struct tty_buffer *out)
{
    add(out, filter->sequence, filter->held);
    filter->held = 0;
}

static void end_sequence(struct tty_filter *filter, struct tty_buffer *out)
{
    const char *sequence = filter->sequence;
    const char final = sequence[filter->held - 1];
    if ((final == 'h' || final == 'l') && sequence[1] == '[' && sequence[2] == '?' &&
        names_alternate_screen(sequence + 3))
        filter->alternate = final == 'h';
    if (is_query(sequence, filter->held))
        filter->held = 0;
    pass_on(filter, out);
}

static void take(struct tty_filter *filter, struct tty_buffer *out, char byte)
{
    const size_t held = filter->held;
    const bool in_string = held > 1 && opens_string(filter->sequence[1]);
    /* An escape ends a string either way, but only with a backslash is it the string's own. */
    if (in_string && filter->sequence[held - 1] == ESCAPE && byte != '\\') {
        add(out, filter->sequence, held - 1);
        filter->held = 1;
    } else if (held == TTY_FILTER_MAX_QUERY || (byte == ESCAPE && !in_string)) {
        pass_on(filter, out);
    }
    filter->touched |= byte == ESCAPE || byte == SHIFT_OUT;
    if (!filter->held && byte != ESCAPE) {
        add(out, &byte, 1);
        return;
    }
    filter->sequence[filter->held++] = byte;
    filter->sequence[filter->held] = '\0';
    if (is_complete(filter->sequence, filter->held))
        end_sequence(filter, out);
}

bool tty_filter_write(struct tty_filter *filter, int terminal, const char *bytes, size_t size)
{
    struct tty_buffer out = {.terminal = terminal};
    for (size_t i = 0; i < size; i++)
        take(filter, &out, bytes[i]);
    flush(&out);
    return !out.failed;
}

/* A terminal ignores the modes that it does not have. */
void tty_filter_finish(const struct tty_filter *filter, int terminal)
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
    if (!filter->touched)
        return;
    file_write_all(terminal, filter->sequence, filter->held);
    file_write_all(terminal, end_string, strlen(end_string));
    if (filter->alternate)
        file_write_all(terminal, leave_alternate, strlen(leave_alternate));
    file_write_all(terminal, rest, strlen(rest));
}
