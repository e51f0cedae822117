#include "symbols/runtimes/cpython/eval_loop.h"

enum {
    MAX_SITES = 8192,
    POINTS_VALID = 1,
    POINTS_MOVED = 3,
    POINTS_AGREES = 4,
    POINTS_MOST = 1 << 12, /* all are then halved */
    CODE_UNIT = 2,
    LONGEST_INSTRUCTION = 20, /* bytes, with its caches */
    REUSE_NS = 6000000,
    NOWHERE = EVAL_PLACES,
};

struct site_scores {
    uint16_t instruction[EVAL_PLACES];
    uint16_t frame[EVAL_PLACES];
    uint16_t last[EVAL_PLACES]; /* the low bits of each place's last value */
};

struct eval_scores {
    struct map sites;
    struct site_scores interrupted;
    /* All return addresses together, for one that is new. */
    struct site_scores innermost;
    struct site_scores outer;
};

struct eval_scores *eval_scores_create(void)
{
    return xcalloc(1, sizeof(struct eval_scores));
}

void eval_scores_free(struct eval_scores *scores)
{
    map_each (slot, &scores->sites)
        free(slot->pointer);
    map_free(&scores->sites);
    free(scores);
}

static struct site_scores *scores_of(struct eval_scores *scores, uint64_t site)
{
    if (!site)
        return &scores->interrupted;
    struct site_scores *own = map_get_pointer(&scores->sites, site);
    if (!own && scores->sites.count < MAX_SITES) {
        own = xcalloc(1, sizeof(*own));
        map_put_pointer(&scores->sites, site, own);
    }
    return own ? own : &scores->outer;
}

static void award(uint16_t points[EVAL_PLACES], size_t place, unsigned amount)
{
    points[place] = (uint16_t)(points[place] + amount);
    const bool full = points[place] >= POINTS_MOST;
    for (size_t i = 0; full && i < EVAL_PLACES; i++)
        points[i] /= 2;
}

/* The place with the most points among those allowed; `shared` settles a tie. */
static size_t best_place(const uint16_t *points, const uint16_t *shared, const bool *allowed)
{
    size_t best = NOWHERE;
    uint64_t most = 0;
    for (size_t i = 0; i < EVAL_PLACES; i++) {
        const uint64_t rank = map_pair(points[i], shared[i]);
        if (rank > most && (!allowed || allowed[i])) {
            best = i;
            most = rank;
        }
    }
    return best;
}

/* A candidate pointer scores highest at the instruction that some call of the loop is running now.
 * One at an instruction whose frame waits for its callee is left over from that call, and scores
 * nothing. */
static unsigned points_for(const struct python_chain *chain, uint64_t pointer, bool moved)
{
    const unsigned points = POINTS_VALID + (moved ? POINTS_MOVED : 0U);
    for (size_t i = 0; i < chain->count; i++)
        if (chain->frames[i].instruction &&
            pointer - chain->frames[i].instruction <= LONGEST_INSTRUCTION)
            return !i || chain->frames[i - 1].is_entry ? points + POINTS_AGREES : 0;
    return points;
}

static void meet_code(struct python_codes *codes, const struct eval_call *call, size_t place)
{
    if (place != NOWHERE && call->values[place] % CODE_UNIT == 0 &&
        !python_code_holding(codes, call->values[place]))
        python_code_search(codes, call->values[place]);
}

/* The loop's pointer is past the instruction that it runs, or still at the start of a function. */
static uint64_t instruction_before(const struct python_code *code, uint64_t pointer)
{
    return pointer > code->bytecode ? pointer - CODE_UNIT : 0;
}

static uint64_t find_pointer(struct site_scores *site, struct site_scores *shared,
                             struct python_codes *codes, const struct python_chain *chain,
                             const struct eval_call *call)
{
    const size_t usual = best_place(site->instruction, shared->instruction, NULL);
    const size_t commonest = best_place(shared->instruction, shared->instruction, NULL);
    meet_code(codes, call, usual);
    meet_code(codes, call, commonest == usual ? NOWHERE : commonest);
    /* An interrupted loop has the pointer in a register, so its stack holds only old copies. */
    const bool has_old_copies = !call->site && python_inlines_calls(codes->layout);
    bool valid[EVAL_PLACES] = {0};
    for (size_t i = 0; i < (has_old_copies ? EVAL_REGISTERS : EVAL_PLACES); i++) {
        const uint64_t value = call->values[i];
        valid[i] = value && value % CODE_UNIT == 0 && python_code_holding(codes, value);
        if (!valid[i])
            continue;
        const bool moved = shared->last[i] != (uint16_t)value &&
                           (call->is_innermost || site->last[i] != (uint16_t)value);
        const unsigned points = points_for(chain, value, moved);
        site->last[i] = shared->last[i] = (uint16_t)value;
        award(site->instruction, i, points);
        if (shared != site)
            award(shared->instruction, i, points);
    }
    const size_t best = best_place(site->instruction, shared->instruction, valid);
    /* A place that seldom holds such a pointer has one left over from an earlier function. */
    const bool believed =
        best != NOWHERE &&
        (usual == NOWHERE ||
         (site->instruction[best] * 2 >= site->instruction[usual] &&
          (best == usual || shared->instruction[best] * 2 >= shared->instruction[usual])));
    return believed ? call->values[best] : 0;
}

static uint64_t find_frame(struct site_scores *site, struct site_scores *shared,
                           const struct python_history *history, const struct python_code *code,
                           const struct eval_call *call)
{
    bool valid[EVAL_PLACES] = {0};
    uint64_t first = 0;
    bool recursive = false; /* its callers' frames then fit too, and teach nothing */
    for (size_t i = 0; i < EVAL_PLACES; i++) {
        const uint64_t value = call->values[i];
        valid[i] = value && value % sizeof(value) == 0 && python_history_find(history, value, code);
        first = first || !valid[i] ? first : value;
        recursive |= valid[i] && value != first;
    }
    for (size_t i = 0; !recursive && i < EVAL_PLACES; i++) {
        if (valid[i])
            award(site->frame, i, POINTS_VALID);
        if (valid[i] && shared != site)
            award(shared->frame, i, POINTS_VALID);
    }
    const size_t best = best_place(site->frame, shared->frame, valid);
    return best == NOWHERE ? first : call->values[best];
}

struct eval_position eval_locate(struct eval_scores *scores, struct python_frames *frames,
                                 const struct python_history *history,
                                 const struct python_chain *chain, const struct eval_call *call)
{
    struct site_scores *site = scores_of(scores, call->site);
    struct site_scores *shared = !call->site          ? site
                                 : call->is_innermost ? &scores->innermost
                                                      : &scores->outer;
    const size_t usual = best_place(site->frame, scores->innermost.frame, NULL);
    const uint64_t likely_frame = usual == NOWHERE ? 0 : call->values[usual];
    /* This also makes the frame's code known, if no chain has held it yet. */
    struct python_frame lingering = {0};
    for (size_t i = 0; !lingering.code && i < chain->count; i++)
        if (chain->frames[i].address == likely_frame)
            lingering = chain->frames[i];
    if (!lingering.code && !python_frame_read(frames, likely_frame, &lingering))
        lingering.code = NULL;

    const uint64_t pointer = find_pointer(site, shared, frames->codes, chain, call);
    struct python_code *code = python_code_holding(frames->codes, pointer);
    if (code)
        python_code_at(frames->codes, code->address);
    code = python_code_holding(frames->codes, pointer);
    /* Functions with the same body shared their bytecode before 3.11, so only a frame tells them
     * apart, and none can be read once the process has ended. */
    if (code && lingering.code && lingering.code->bytecode == code->bytecode)
        code = lingering.code;
    else if (code && code->has_twin)
        return (struct eval_position){NULL, likely_frame, 0};
    /* Where a pointer is to be had, one that leads nowhere means that its code has been freed. */
    const bool has_none = (!call->site && python_inlines_calls(frames->codes->layout)) ||
                          best_place(site->instruction, shared->instruction, NULL) == NOWHERE;
    if (!code)
        return (struct eval_position){has_none ? lingering.code : NULL, likely_frame, 0};
    const uint64_t frame = find_frame(site, &scores->innermost, history, code, call);
    /* Code that was first met long after the sample may have taken the place of what ran then. */
    const struct python_codes *codes = frames->codes;
    if (!frame && code != lingering.code && codes->sampled_ns &&
        code->met_ns > codes->sampled_ns + REUSE_NS)
        return (struct eval_position){NULL, likely_frame, 0};
    return (struct eval_position){code, frame ? frame : likely_frame,
                                  instruction_before(code, pointer)};
}
