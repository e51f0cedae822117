#include "symbols/runtimes/hotspot/java_frames.h"

/* Places in an interpreted frame, in bytes below its frame pointer. */
enum {
    SENDER_SP_SLOT =
        8, /* the caller's stack pointer, before it was moved to make room for locals */
    METHOD_SLOT = 24,
    NEW_FRAME_SIZE = 160, /* with a monitor, or the slots of a native method */
    STUB_PUSHES = 8,      /* the most words that a stub is taken to push first */
    LINK_SIZE = 16,       /* a saved frame pointer, and the return address above it */
};

/* The interpreter's registers, by DWARF's numbers. */
struct convention {
    uint8_t method; /* on entry */
    uint8_t bytecode;
    uint8_t sender_sp;      /* on entry */
    uint8_t exit_sender_sp; /* once the frame is gone */
    uint8_t entry_return;   /* hold the return address while it is off the stack */
    uint8_t exit_return;
    uint64_t bytecode_slot;
};

static struct convention convention_of(const struct site_reader *reader)
{
    if (reader->abi->link_register == NO_REGISTER)
        return (struct convention){3, 13, 13, 3, 0, 13, 64};
    return (struct convention){12, 22, reader->vm->layout->jdk >= 20 ? 19 : 13, 31, 30, 30, 72};
}

/* 0 where the register or the copy does not tell. */
static uint64_t register_of(const struct frame_state *state, uint8_t number)
{
    return frame_state_knows(state, number) ? state->registers[number] : 0;
}

static uint64_t stack_word(const struct frame_state *state, uint64_t address)
{
    uint64_t word = 0;
    return frame_state_read(state, address, &word) ? word : 0;
}

static uint64_t sp_of(const struct frame_state *state)
{
    return state->registers[state->abi->stack_pointer];
}

static uint64_t fp_of(const struct frame_state *state)
{
    return register_of(state, state->abi->frame_pointer);
}

static bool is_deopt_handler(const struct code_blob *blob, uint64_t pc)
{
    return blob->kind == BLOB_METHOD &&
           (pc == blob->deopt_handlers[0] || pc == blob->deopt_handlers[1]);
}

static bool is_return_address(struct frame_reader *reader, uint64_t pc)
{
    const struct site_reader *sites = &reader->sites;
    if (pc == reader->call_stub_return)
        return true;
    for (int check = 0; check < 2; check++) {
        struct code_blob *blob = code_cache_find(sites->code, sites->vm, pc, check);
        if (!blob)
            return false;
        if (blob->kind == BLOB_INTERPRETER || is_deopt_handler(blob, pc))
            return true;
        const struct code_site *site = site_at_address(sites, blob, pc, true);
        if (site && site->follows_call)
            return true;
    }
    return false;
}

/* A guess at the caller's registers. */
struct caller_guess {
    uint64_t pc;
    uint64_t sp;
    uint64_t fp;
};

static bool returns_to_native(const struct frame_reader *reader, uint64_t pc)
{
    uint8_t code[ABI_CALL_SIZE];
    return !code_cache_holds(reader->sites.code, pc) &&
           remote_read(&reader->sites.vm->process->memory, pc - sizeof(code), code, sizeof(code)) &&
           reader->sites.abi->ends_in_call(code);
}

/* Stacks grow down, and only an interrupted function can be without a frame. */
static bool enter(const struct frame_state *state, struct caller_guess guess,
                  struct frame_state *caller)
{
    if (guess.sp % 8 || guess.sp < sp_of(state) + !state->interrupted)
        return false;
    *caller = *state;
    caller->known = 0;
    caller->interrupted = false;
    frame_state_set(caller, state->abi->pc, abi_strip(guess.pc));
    frame_state_set(caller, state->abi->stack_pointer, guess.sp);
    frame_state_set(caller, state->abi->frame_pointer, guess.fp);
    return true;
}

static bool enter_java(struct frame_reader *reader, const struct frame_state *state,
                       struct caller_guess guess, struct frame_state *caller)
{
    return is_return_address(reader, abi_strip(guess.pc)) && enter(state, guess, caller);
}

/* The caller of a frame that ends with a link, just below `end`. */
static struct caller_guess caller_above(const struct frame_state *state, uint64_t end)
{
    return (struct caller_guess){stack_word(state, end - 8), end,
                                 stack_word(state, end - LINK_SIZE)};
}

/* The caller of a function that has `size` bytes of stack, and has saved no register in them. */
static struct caller_guess caller_unsaved(const struct frame_state *state, uint64_t size)
{
    const uint8_t link = state->abi->link_register;
    if (link != NO_REGISTER)
        return (struct caller_guess){register_of(state, link), sp_of(state) + size, fp_of(state)};
    const uint64_t end = sp_of(state) + (size ? size : 8);
    return (struct caller_guess){stack_word(state, end - 8), end, fp_of(state)};
}

static struct caller_guess caller_by_extent(const struct frame_state *state,
                                            enum frame_extent extent, uint64_t size)
{
    if (extent == FRAME_NONE || extent == FRAME_RESERVED)
        return caller_unsaved(state, extent == FRAME_NONE ? 0 : size);
    return caller_above(state, sp_of(state) + (extent == FRAME_LINK ? LINK_SIZE : size));
}

/* What is needed of a blob after it may have been replaced, by the search for the caller. */
struct frame_shape {
    enum blob_kind kind;
    enum frame_extent extent;
    uint64_t size;
    struct address_range code;
};

static bool leave_compiled(struct frame_reader *reader, const struct frame_state *state,
                           struct frame_shape shape, struct frame_state *caller)
{
    const struct caller_guess usual = caller_by_extent(state, shape.extent, shape.size);
    if (enter_java(reader, state, usual, caller))
        return true;
    /* A tail call, such as to the code that passes an exception on, has already left the frame.
     * Past the end of the copy, that cannot be told from a whole frame. */
    return state->interrupted && usual.sp - state->memory_start <= state->memory_size &&
           enter_java(reader, state, caller_unsaved(state, 0), caller);
}

/* Some stubs push a few words without saying so. Above them lies the address after a call of this
 * very stub. */
static bool leave_by_search(struct frame_reader *reader, const struct frame_state *state,
                            struct address_range code, struct frame_state *caller)
{
    const struct site_reader *sites = &reader->sites;
    const uint64_t start = state->interrupted ? sp_of(state) : fp_of(state);
    for (uint64_t end = start + 8; end - start <= 8 * (uint64_t)STUB_PUSHES; end += 8) {
        const struct caller_guess guess = {abi_strip(stack_word(state, end - 8)), end, 0};
        struct code_blob *blob = code_cache_find(sites->code, sites->vm, guess.pc, false);
        const struct code_site *site =
            blob && blob->kind == BLOB_METHOD ? site_at_address(sites, blob, guess.pc, true) : NULL;
        if (site && range_holds(code, site->callee) && site->callee <= frame_state_pc(state))
            return enter(state, guess, caller);
    }
    return false;
}

/* Most stubs keep a frame pointer, and the JVM's own code calls some of them. */
static bool leave_stub(struct frame_reader *reader, const struct frame_state *state,
                       struct frame_shape shape, struct frame_state *caller)
{
    struct caller_guess guesses[3];
    size_t count = 0;
    if (shape.size || shape.extent != FRAME_WHOLE)
        guesses[count++] = caller_by_extent(state, shape.extent, shape.size);
    /* One that has pushed nothing still has its caller's frame pointer. */
    if (state->interrupted && state->abi->link_register == NO_REGISTER)
        guesses[count++] = caller_unsaved(state, 0);
    if (shape.extent == FRAME_WHOLE && fp_of(state) >= sp_of(state))
        guesses[count++] = caller_above(state, fp_of(state) + LINK_SIZE);
    for (size_t i = 0; i < count; i++)
        if (enter_java(reader, state, guesses[i], caller) ||
            (i + 1 == count && returns_to_native(reader, abi_strip(guesses[i].pc)) &&
             enter(state, guesses[i], caller)))
            return true;
    return leave_by_search(reader, state, shape.code, caller);
}

static void add_function(struct runtime_stack *stack, const struct code_function *function,
                         uint32_t line, bool is_first)
{
    if (is_first)
        stack->address = line;
    runtime_add(stack, function);
}

static enum frame_result read_generated(struct frame_reader *reader, struct runtime_stack *stack,
                                        const struct runtime_frame *frame, struct code_blob *blob,
                                        struct frame_state *caller)
{
    const struct frame_state *state = frame->state;
    uint64_t pc = frame->pc;
    if (state && frame->is_return && is_deopt_handler(blob, pc))
        pc = stack_word(state, sp_of(state) + blob->original_pc);
    const struct code_site *site = range_holds(blob->code, pc)
                                       ? site_at_address(&reader->sites, blob, pc, frame->is_return)
                                       : NULL;
    if (!site || (frame->is_return && !site->follows_call))
        return FRAME_UNVERIFIED;
    const bool is_first = !stack->count;
    if (is_first && site->coarse)
        stack->caveat = "a Java method may also hold the time of those that were inlined in it, "
                        "since the JVM records them only at calls and safepoints; start java with "
                        "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints to tell them apart";
    for (size_t i = 0; i < site->count; i++)
        add_function(stack, site->functions[i], site->line, is_first);
    if (!state)
        return FRAME_NAMED;
    struct frame_shape shape = {blob->kind, site->extent, blob->frame_size, blob->code};
    if (frame->is_return)
        shape.extent = FRAME_WHOLE;
    else if (blob->kind == BLOB_DISPATCH ||
             (blob->kind == BLOB_METHOD && (pc >= blob->stubs || shape.size < LINK_SIZE)))
        shape.extent = FRAME_NONE;
    const bool left = shape.kind == BLOB_STUB ? leave_stub(reader, state, shape, caller)
                                              : leave_compiled(reader, state, shape, caller);
    return left ? FRAME_LEFT : FRAME_NAMED;
}

/* It stands for an interpreted method that is not known. */
static const struct code_function *interpreter(const struct site_reader *sites)
{
    return runtime_intern(sites->vm->process,
                          &(struct runtime_function){.name = "[stub] Interpreter"});
}

static bool is_in_method(const struct java_method *method, uint64_t bytecode)
{
    return method && bytecode - method->bytecodes < method->bytecode_size;
}

/* On arm64 a callee's frame takes the room that an interpreted caller had kept for operands, so
 * that caller's own stack pointer may lie below `end`, where the callee's frame ends. */
static uint64_t sp_of_sender(const struct frame_state *state, uint64_t sender_sp, uint64_t end)
{
    return state->abi->link_register != NO_REGISTER && sender_sp < end ? end : sender_sp;
}

/* While a frame is built or removed, the frame pointer is the caller's, and registers tell the
 * rest. */
static enum frame_result read_frameless(struct frame_reader *reader, struct runtime_stack *stack,
                                        const struct frame_state *state, enum codelet_kind kind,
                                        struct frame_state *caller)
{
    const struct site_reader *sites = &reader->sites;
    const struct convention convention = convention_of(sites);
    const bool entering = kind == CODELET_ENTRY;
    struct java_method *method =
        entering ? method_at(sites->methods, sites->vm, register_of(state, convention.method))
                 : NULL;
    add_function(stack, method ? method_function(method, sites->vm) : interpreter(sites),
                 method ? method->first_line : 0, !stack->count);
    const uint64_t sp = sp_of(state);
    const uint64_t fp = fp_of(state);
    if (entering && fp - sp < convention.bytecode_slot) {
        struct caller_guess guess = caller_above(state, fp + LINK_SIZE);
        const uint64_t sender_sp = fp > sp ? stack_word(state, fp - SENDER_SP_SLOT)
                                           : register_of(state, convention.sender_sp);
        guess.sp = sp_of_sender(state, sender_sp, guess.sp);
        return enter_java(reader, state, guess, caller) ? FRAME_LEFT : FRAME_NAMED;
    }
    struct caller_guess guess = caller_unsaved(state, 0);
    const uint8_t sender = entering ? convention.sender_sp : convention.exit_sender_sp;
    guess.sp = sp_of_sender(state, register_of(state, sender), guess.sp);
    if (enter_java(reader, state, guess, caller))
        return FRAME_LEFT;
    guess.pc = register_of(state, entering ? convention.entry_return : convention.exit_return);
    return enter_java(reader, state, guess, caller) ? FRAME_LEFT : FRAME_NAMED;
}

static enum frame_result read_interpreted(struct frame_reader *reader, struct runtime_stack *stack,
                                          const struct frame_state *state,
                                          struct frame_state *caller)
{
    const struct site_reader *sites = &reader->sites;
    const struct convention convention = convention_of(sites);
    const uint64_t fp = fp_of(state);
    const bool has_room = fp >= sp_of(state) && fp - sp_of(state) >= convention.bytecode_slot;
    struct java_method *method =
        has_room ? method_at(sites->methods, sites->vm, stack_word(state, fp - METHOD_SLOT)) : NULL;
    uint64_t bytecode = stack_word(state, fp - convention.bytecode_slot);
    const bool is_valid = method && (!method->bytecode_size || is_in_method(method, bytecode));
    if (state->interrupted) {
        const enum codelet_kind kind =
            codelet_kind_at(&reader->codelets, sites->vm, frame_state_pc(state));
        const uint64_t running = register_of(state, convention.bytecode);
        const bool is_new = is_valid && fp - sp_of(state) <= NEW_FRAME_SIZE &&
                            (!method->bytecode_size || bytecode == method->bytecodes);
        if (is_in_method(method, running))
            bytecode = running;
        else if (kind == CODELET_RETURN || (kind == CODELET_ENTRY && !is_new))
            return read_frameless(reader, stack, state, kind, caller);
    }
    if (!is_valid)
        return fp - state->memory_start >= state->memory_size && !state->interrupted
                   ? FRAME_NAMED
                   : FRAME_UNVERIFIED;
    add_function(stack, method_function(method, sites->vm),
                 method_line(method, bytecode - method->bytecodes), !stack->count);
    struct caller_guess guess = caller_above(state, fp + LINK_SIZE);
    guess.sp = sp_of_sender(state, stack_word(state, fp - SENDER_SP_SLOT), guess.sp);
    return guess.sp > fp && enter_java(reader, state, guess, caller) ? FRAME_LEFT : FRAME_NAMED;
}

enum frame_result java_frame_read(struct frame_reader *reader, struct runtime_stack *stack,
                                  const struct runtime_frame *frame, struct frame_state *caller)
{
    const struct frame_state *state = frame->state;
    /* The stub through which the JVM calls Java code gets no frame of its own. */
    if (frame->is_return && frame->pc == reader->call_stub_return)
        return state && enter(state, caller_above(state, fp_of(state) + LINK_SIZE), caller) &&
                       frame_state_pc(caller)
                   ? FRAME_LEFT
                   : FRAME_NAMED;
    struct code_blob *blob =
        code_cache_find(reader->sites.code, reader->sites.vm, frame->pc, !frame->is_return);
    if (!blob)
        return FRAME_UNVERIFIED;
    if (blob->kind == BLOB_INTERPRETER && state)
        return read_interpreted(reader, stack, state, caller);
    if (blob->kind != BLOB_INTERPRETER)
        return read_generated(reader, stack, frame, blob, caller);
    add_function(stack, interpreter(&reader->sites), 0, !stack->count);
    return FRAME_NAMED;
}
