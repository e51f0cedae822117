#include "ui/input/escape_sequence.h"

#include "base/os/clock.h"
#include "ui/input/keys.h"

enum {
    MOST_PAUSE_MS = 500, /* between two bytes, on a slow link */
    OLD_MOUSE_BYTES = 3,
};

static enum escape_part part_after_escape(uint32_t next)
{
    switch (next) {
    case '[':
        return ESCAPE_CONTROL_START;
    case 'O':
    case 'N':
        return ESCAPE_PARAMETERS;
    case ']':
    case 'P':
    case 'X':
    case '^':
    case '_':
        return ESCAPE_STRING;
    default:
        return ESCAPE_OUTSIDE;
    }
}

bool escape_sequence_begins(struct escape_sequence *sequence, uint32_t next, uint64_t now)
{
    *sequence = (struct escape_sequence){.part = part_after_escape(next),
                                         .expires = now + MOST_PAUSE_MS * NS_PER_MS};
    return sequence->part != ESCAPE_OUTSIDE || next == '\\';
}

bool escape_sequence_continues(struct escape_sequence *sequence, uint32_t code, uint64_t now)
{
    if (now >= sequence->expires || code >= CODE_UP)
        sequence->part = ESCAPE_OUTSIDE;
    if (sequence->part == ESCAPE_OUTSIDE)
        return false;
    sequence->expires = now + MOST_PAUSE_MS * NS_PER_MS;
    bool ends = false;
    if (sequence->part == ESCAPE_STRING) {
        ends = code == '\a';
    } else if (sequence->part == ESCAPE_COUNTED) {
        ends = --sequence->bytes_left == 0;
    } else if (sequence->part == ESCAPE_CONTROL_START && (code == 'M' || code == '[')) {
        /* An old mouse report, or a function key of the Linux console. */
        sequence->part = ESCAPE_COUNTED;
        sequence->bytes_left = code == 'M' ? OLD_MOUSE_BYTES : 1;
    } else {
        sequence->part = ESCAPE_PARAMETERS;
        ends = code < ' ' || code > '?';
    }
    if (ends)
        sequence->part = ESCAPE_OUTSIDE;
    return true;
}
