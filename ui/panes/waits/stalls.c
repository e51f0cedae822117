#include "ui/panes/waits/stalls.h"

#include "model/diagnose/wait_graph/slow_waits.h"
#include "report/format_units.h"

void stalls_mark(const struct view_state *state, struct canvas *canvas, struct rect graph)
{
    struct slow_waits stalls = slow_waits_of(state->snapshot);
    vec_each (stall, &stalls.all) {
        const uint64_t age = state->snapshot->sequence - stall->sequence;
        if (graph.height > 0 && graph.width > 0 && age < (uint64_t)graph.width)
            canvas_put(canvas, graph.x + graph.width - 1 - (int)age, graph.y, '!',
                       canvas->styles[ROLE_WARNING]);
    }
    vec_free(&stalls.all);
}

void stalls_go_to_last(struct view_state *state)
{
    const uint64_t shown = state->snapshot->sequence;
    struct slow_waits stalls = slow_waits_of(state->snapshot);
    struct slow_wait last = {0};
    vec_each (stall, &stalls.all)
        if (stall->sequence < shown || !(state->rewound || state->frozen))
            last = *stall;
    vec_free(&stalls.all);
    if (!last.sequence) {
        state_say(state, "No stall was seen before this");
        return;
    }
    if (last.sequence < shown)
        state_step(state, -(int)(shown - last.sequence));
    else
        state_freeze(state, true);
    const bool kept = state->snapshot->sequence == last.sequence;
    state->span = kept ? SPAN_INTERVAL : state->span;
    state_open(state, VIEW_WAITS, 0);
    state_say(state, "A stall of %s at %.1f s%s. Space returns to the present",
              format_time(last.ns).text, last.began_s, kept ? "" : " is no longer kept");
}
