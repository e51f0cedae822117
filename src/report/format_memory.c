#include "report/format_memory.h"

#include <math.h>
#include <stdio.h>

#include "model/memory/memory.h"
#include "model/query/stacks.h"

enum {
    SITE_FRAMES = 3
};

struct figure format_estimated_bytes(double bytes)
{
    struct figure figure;
    snprintf(figure.text, sizeof(figure.text), "~%.20s", format_bytes(bytes).text);
    return figure;
}

struct figure format_gain(double bytes_per_s)
{
    struct figure figure = format_bytes(NAN);
    if (!isnan(bytes_per_s))
        snprintf(figure.text, sizeof(figure.text), "%c%.20s/s", bytes_per_s <= -1 ? '-' : '+',
                 format_bytes(rint(fabs(bytes_per_s))).text);
    return figure;
}

void format_memory_size(struct buffer *out, const struct snapshot *snapshot)
{
    const struct target_memory *memory = memory_of(snapshot);
    bool steady = false;
    for (size_t i = 0; i < memory->process_count; i++)
        steady |= memory->processes[i].latest && memory->processes[i].steady;
    if (isnan(memory->resident_bytes))
        buffer_add_text(out, "its size was not seen");
    else
        buffer_printf(out, "%s resident", format_bytes(memory->resident_bytes).text);
    if (!isnan(memory->bytes_per_s))
        buffer_printf(out, ", %s, %s", format_gain(memory->bytes_per_s).text,
                      steady ? "growing steadily" : "no steady growth");
}

void format_touch_site(struct buffer *out, const struct snapshot *snapshot, uint32_t stack,
                       bool ascii)
{
    const struct function *frames[STACK_MAX_DEPTH];
    const struct function *toucher = memory_toucher(snapshot, stack);
    const struct function *leaf = NULL;
    size_t shown = 0;
    for (size_t depth = stack_frames(snapshot, stack, frames); depth-- && shown < SITE_FRAMES;) {
        const struct function *frame = frames[depth];
        leaf = leaf || shown || frame == toucher || frame->nameless ? leaf : frame;
        if (shown ? frame->origin != toucher->origin || strcmp(frame->name, "_start") == 0
                  : frame != toucher)
            continue;
        buffer_add_text(out, shown++ ? " < " : "");
        fit_symbol(out, frame->name, SHORT_NAME_WIDTH, ascii);
    }
    buffer_add_text(out, shown ? "" : "[other stacks]");
    if (leaf) {
        buffer_add_text(out, " (");
        fit_symbol(out, leaf->name, SHORT_NAME_WIDTH, ascii);
        buffer_add_text(out, ")");
    }
}

const char *format_nothing_retained(const struct snapshot *snapshot)
{
    const struct target_memory *memory = memory_of(snapshot);
    for (size_t i = 0; i < memory->process_count; i++)
        if (memory->processes[i].pages_denied)
            return "the page map cannot be read, to see which pages stay; run as root";
    return "no page that was sampled as it was first touched is seen to stay";
}
