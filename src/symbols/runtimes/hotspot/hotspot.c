#include "symbols/runtimes/hotspot/hotspot.h"

#include "base/os/clock.h"
#include "symbols/runtimes/hotspot/java_frames.h"
#include "symbols/runtimes/hotspot/vm/monitors.h"

enum {
    EPOCH_MS = 200,
    MAX_CACHE_BYTES = 48 << 20,
};

struct hotspot {
    struct vm vm;
    struct code_cache code;
    struct method_cache methods;
    struct frame_reader frames;
    struct java_threads threads;
    bool keeps_frame_pointers;

    /* Of the last frame that was named. */
    enum frame_result result;
    struct frame_state caller;
    bool awaits_step;
};

static void close_vm(void *state)
{
    struct hotspot *hotspot = state;
    code_cache_clear(&hotspot->code);
    method_cache_clear(&hotspot->methods);
    vec_free(&hotspot->frames.codelets.notable);
    java_threads_free(&hotspot->threads);
    free(hotspot);
}

static void *refuse(struct runtime_process *process)
{
    runtime_refuse(process,
                   "this JVM is not laid out like HotSpot of JDK %d to %d, so its methods are not "
                   "named; run `jcmd %d Compiler.perfmap`, and for callers start java with "
                   "-XX:+PreserveFramePointer",
                   VM_OLDEST_JDK, VM_NEWEST_JDK, process->pid);
    return NULL;
}

static void *open_vm(struct runtime_process *process)
{
    if (!process->file->shared)
        process->file->shared = xcalloc(1, sizeof(struct vm_layout));
    const enum vm_status status = vm_layout_read(process->file->shared, process);
    if (status != VM_KNOWN || !abi_of(false))
        return status == VM_STARTING ? NULL : refuse(process);
    struct hotspot *hotspot = xcalloc(1, sizeof(*hotspot));
    const struct vm *vm = &hotspot->vm;
    hotspot->vm = (struct vm){process->file->shared, process, 1};
    hotspot->frames =
        (struct frame_reader){.sites = {vm, abi_of(false), &hotspot->code, &hotspot->methods}};
    hotspot->keeps_frame_pointers = vm_flag_is_set(vm, "PreserveFramePointer");
    const bool has_heaps = code_cache_open(&hotspot->code, vm);
    /* This is read last, since it fails if the process has ended meanwhile. */
    const uint64_t call_stub = vm_read_static(vm, VM_CALL_STUB_RETURN, 8);
    hotspot->frames.call_stub_return = call_stub;
    if (has_heaps && code_cache_holds(&hotspot->code, call_stub))
        return hotspot;
    close_vm(hotspot);
    return call_stub ? refuse(process) : NULL;
}

static void update_epoch(struct hotspot *hotspot)
{
    hotspot->vm.epoch = 1 + clock_now() / (EPOCH_MS * NS_PER_MS);
}

static void begin_stack(void *state, struct runtime_stack *stack)
{
    (void)stack;
    struct hotspot *hotspot = state;
    update_epoch(hotspot);
    hotspot->awaits_step = false;
    if (hotspot->code.bytes + hotspot->methods.bytes > MAX_CACHE_BYTES) {
        code_cache_clear(&hotspot->code);
        method_cache_clear(&hotspot->methods);
    }
}

static bool name_frame(void *state, struct runtime_stack *stack, const struct runtime_frame *frame)
{
    struct hotspot *hotspot = state;
    /* The kernel's chain is being followed, and it skips the callers of compiled methods. */
    if (hotspot->awaits_step && !hotspot->keeps_frame_pointers) {
        stack->truncated = true;
        return true;
    }
    hotspot->awaits_step = !frame->native && code_cache_holds(&hotspot->code, frame->pc);
    if (!hotspot->awaits_step)
        return false;
    hotspot->result = java_frame_read(&hotspot->frames, stack, frame, &hotspot->caller);
    if (hotspot->result == FRAME_UNVERIFIED) {
        stack->address = stack->count ? stack->address : 0;
        runtime_add_unverified(hotspot->vm.process, stack);
    }
    return true;
}

static enum step_result step_frame(void *state, struct runtime_stack *stack,
                                   const struct runtime_frame *frame, struct frame_state *registers)
{
    (void)frame;
    struct hotspot *hotspot = state;
    if (!hotspot->awaits_step)
        return STEP_FAILED;
    hotspot->awaits_step = false;
    if (hotspot->result == FRAME_LEFT) {
        *registers = hotspot->caller;
        return STEP_DONE;
    }
    /* The unwinder's own steps follow frame pointers. */
    stack->truncated |= !hotspot->keeps_frame_pointers || registers->interrupted;
    return STEP_FAILED;
}

static bool awaited_lock(void *state, pid_t tid, struct runtime_lock *lock)
{
    struct hotspot *hotspot = state;
    update_epoch(hotspot);
    return monitor_awaited(&hotspot->threads, &hotspot->vm, tid, lock);
}

const struct runtime_reader hotspot_reader = {
    .language = LANGUAGE_JAVA,
    .title = "Java",
    .module = "[java]",
    .libraries = (const char *const[]){"libjvm.so", NULL},
    .marker = "gHotSpotVMStructs",
    .open = open_vm,
    .close = close_vm,
    .free_shared = free,
    .begin = begin_stack,
    .name = name_frame,
    .step = step_frame,
    .awaited_lock = awaited_lock,
};
