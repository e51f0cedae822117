#include "app/tty/tty_output_filter.h"

#include <string.h>

#include "base/os/file.h"

enum {
    BELL = 0x07,
    SHIFT_OUT = 0x0e,
    ESCAPE = 0x1b,
    LARGEST_MODE = 9999,
    BATCH = 4096,
};

/* Saves a system call for each escape sequence. */
struct batch {
    int terminal;
    bool failed;
    size_t size;
    char bytes[BATCH];
};

static void flush(struct batch *batch)
{
    batch->failed = batch->failed || !file_write_all(batch->terminal, batch->bytes, batch->size);
    batch->size = 0;
}

static void add(struct batch *batch, const char *bytes, size_t size)
{
    if (batch->size + size > sizeof(batch->bytes))
        flush(batch);
    memcpy(batch->bytes + batch->size, bytes, size);
    batch->size += size;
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
static bool is_control_question(const char *parameters, size_t size)
{
    const char final = parameters[size - 1];
    const bool plain = strspn(parameters, "0123456789;?>=") == size - 1;
    return (plain && strchr("ncxt", final)) || strcmp(parameters + size - 2, "$p") == 0 ||
           (parameters[0] == '>' && final == 'q') || (parameters[0] == '?' && strchr("muS", final));
}

static bool is_question(const char *sequence, size_t size)
{
    switch (sequence[1]) {
    case '[':
        return is_control_question(sequence + 2, size - 2);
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

static void pass_on(struct playback *playback, struct batch *batch)
{
    add(batch, playback->sequence, playback->held);
    playback->held = 0;
}

static void end_sequence(struct playback *playback, struct batch *batch)
{
    const char *sequence = playback->sequence;
    const char final = sequence[playback->held - 1];
    if ((final == 'h' || final == 'l') && sequence[1] == '[' && sequence[2] == '?' &&
        names_alternate_screen(sequence + 3))
        playback->alternate = final == 'h';
    if (is_question(sequence, playback->held))
        playback->held = 0;
    pass_on(playback, batch);
}

static void take(struct playback *playback, struct batch *batch, char byte)
{
    const size_t held = playback->held;
    const bool in_string = held > 1 && opens_string(playback->sequence[1]);
    /* An escape ends a string either way, but only with a backslash is it the string's own. */
    if (in_string && playback->sequence[held - 1] == ESCAPE && byte != '\\') {
        add(batch, playback->sequence, held - 1);
        playback->held = 1;
    } else if (held == PLAYBACK_LONGEST_QUESTION || (byte == ESCAPE && !in_string)) {
        pass_on(playback, batch);
    }
    playback->touched |= byte == ESCAPE || byte == SHIFT_OUT;
    if (!playback->held && byte != ESCAPE) {
        add(batch, &byte, 1);
        return;
    }
    playback->sequence[playback->held++] = byte;
    playback->sequence[playback->held] = '\0';
    if (is_complete(playback->sequence, playback->held))
        end_sequence(playback, batch);
}

bool playback_play(struct playback *playback, int terminal, const char *bytes, size_t size)
{
    struct batch batch = {.terminal = terminal};
    for (size_t i = 0; i < size; i++)
        take(playback, &batch, bytes[i]);
    flush(&batch);
    return !batch.failed;
}

/* A terminal ignores the modes that it does not have. */
void playback_finish(const struct playback *playback, int terminal)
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
    if (!playback->touched)
        return;
    file_write_all(terminal, playback->sequence, playback->held);
    file_write_all(terminal, end_string, strlen(end_string));
    if (playback->alternate)
        file_write_all(terminal, leave_alternate, strlen(leave_alternate));
    file_write_all(terminal, rest, strlen(rest));
}
