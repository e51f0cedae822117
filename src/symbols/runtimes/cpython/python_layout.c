#include "symbols/runtimes/cpython/python_layout.h"

#include <stddef.h>

enum {
    OLDEST = 9,
    FIRST_SELF_DESCRIBED = 13,
    NEWEST = 14,
    RELEASE_CANDIDATE = 0xc, /* the layouts of a version are frozen from then on */
    DEBUG_OFFSETS_SIZE = 648,
    DEBUG_VERSION = 8,
    DEBUG_FREE_THREADED = 16,
    LARGEST_STATE = 1 << 16,
};

static const struct python_layout layouts[] = {
    {.minor = 9,
     .first_interpreter = 32,
     .interpreter = {.first_thread = 8},
     .thread = {.next = 8, .pthread = 176, .frame = 24},
     .frame = {.size = 112, .previous = 24, .code = 32, .instruction = 104},
     .code = {112, 104, 40, 120, 64, 48},
     .ascii_size = 48},
    {.minor = 10,
     .first_interpreter = 32,
     .interpreter = {.first_thread = 8},
     .thread = {.next = 8, .pthread = 176, .frame = 24},
     .frame = {.size = 104, .previous = 24, .code = 32, .instruction = 96},
     .code = {112, 104, 40, 120, 64, 48},
     .ascii_size = 48},
    {.minor = 11,
     .first_interpreter = 40,
     .interpreter = {.first_thread = 16},
     .thread = {.next = 8, .pthread = 152, .frame = 56, .through_cframe = true, .in_cframe = 8},
     .frame = {72, .previous = 48, .code = 32, .instruction = 56, .stack_top = 64, .is_entry = 68},
     .code = {128, 112, 72, 136, 32, 184},
     .ascii_size = 48},
    {.minor = 12,
     .first_interpreter = 40,
     .interpreter = {.first_thread = 72},
     .thread = {.next = 8, .pthread = 136, .frame = 56, .through_cframe = true},
     .frame = {72, .previous = 8, .instruction = 56, .stack_top = 64, .owner = 70,
               .first_entry_owner = 3},
     .code = {128, 112, 68, 136, 32, 192},
     .ascii_size = 40},
    {.minor = 13, .frame = {72, .stack_top = 64, .first_entry_owner = 3}, .code.names = 32},
    {.minor = 14, .frame = {80, .first_entry_owner = 3}, .code.names = 32},
};

#define FIELD(member) offsetof(struct python_layout, member)

/* Where _Py_DebugOffsets gives each offset, in 3.13 and in 3.14. */
static const struct stated_offset {
    size_t field;
    uint32_t position[NEWEST - FIRST_SELF_DESCRIBED + 1];
    uint32_t most;
} stated[] = {
    {FIELD(first_interpreter), {40, 40}, LARGEST_STATE},
    {FIELD(interpreter.next), {64, 64}, LARGEST_STATE},
    {FIELD(interpreter.first_thread), {72, 72}, LARGEST_STATE},
    {FIELD(thread.next), {168, 192}, PYTHON_STRUCT_SIZE - 8},
    {FIELD(thread.frame), {184, 208}, PYTHON_STRUCT_SIZE - 8},
    {FIELD(thread.pthread), {192, 216}, PYTHON_STRUCT_SIZE - 8},
    {FIELD(frame.previous), {232, 256}, 64},
    {FIELD(frame.code), {240, 264}, 64},
    {FIELD(frame.instruction), {248, 272}, 64},
    {FIELD(frame.owner), {264, 288}, 79},
    {FIELD(code.file), {280, 320}, PYTHON_STRUCT_SIZE - 8},
    {FIELD(code.name), {296, 336}, PYTHON_STRUCT_SIZE - 8},
    {FIELD(code.line_table), {304, 344}, PYTHON_STRUCT_SIZE - 8},
    {FIELD(code.first_line), {312, 352}, PYTHON_STRUCT_SIZE - 8},
    {FIELD(code.bytecode), {344, 384}, PYTHON_STRUCT_SIZE},
    {FIELD(ascii_size), {560, 640}, 64},
};

static bool refuse(struct runtime_process *process, const char *what)
{
    runtime_refuse(process,
                   "process %d runs %s, so the interpreter's functions are shown instead of the "
                   "program's; use a release of CPython 3.%d to 3.%d with the GIL",
                   process->pid, what, OLDEST, NEWEST);
    return false;
}

static bool take_stated(struct runtime_process *process, struct python_layout *layout)
{
    uint8_t bytes[DEBUG_OFFSETS_SIZE];
    if (!remote_read(&process->memory, layout->runtime, bytes, sizeof(bytes)))
        return false;
    if (memcmp(bytes, "xdebugpy", DEBUG_VERSION) != 0 ||
        (python_word(bytes, DEBUG_VERSION) >> 16 & 0xff) != layout->minor)
        return refuse(process, "a Python whose layout is not known");
    if (python_word(bytes, DEBUG_FREE_THREADED))
        return refuse(process, "a free-threaded Python");
    for (const struct stated_offset *row = stated; row < stated + COUNT_OF(stated); row++) {
        const uint64_t offset =
            python_word(bytes, row->position[layout->minor - FIRST_SELF_DESCRIBED]);
        if (offset > row->most)
            return refuse(process, "a Python whose layout is not known");
        memcpy((char *)layout + row->field, &(uint32_t){(uint32_t)offset}, sizeof(uint32_t));
    }
    return layout->frame.owner < layout->frame.size ||
           refuse(process, "a Python whose layout is not known");
}

/* As PY_VERSION_HEX has it; 0 if it cannot be read. Before 3.11 no variable holds it, but each
 * version exports functions that the one before did not. */
static uint64_t version_of(struct runtime_process *process)
{
    const uint64_t stated_at = runtime_export(process, "Py_Version");
    if (stated_at)
        return remote_word(&process->memory, stated_at);
    const uint64_t minor = runtime_export(process, "PyIter_Send")     ? 10
                           : runtime_export(process, "PyCMethod_New") ? 9
                                                                      : 8;
    return 0x030000f0 | minor << 16;
}

bool python_layout_find(struct runtime_process *process, struct python_layout *layout)
{
    const uint64_t version = version_of(process);
    const uint64_t minor = version >> 16 & 0xff;
    if (!version)
        return false;
    if (version >> 24 != 3 || minor < OLDEST || minor > NEWEST)
        return refuse(process, minor < OLDEST ? "a Python that is too old to read"
                                              : "a Python that is newer than this perftop");
    if ((version >> 4 & 0xf) < RELEASE_CANDIDATE)
        return refuse(process, "an alpha or beta version of Python");
    *layout = layouts[minor - OLDEST];
    layout->runtime = runtime_export(process, "_PyRuntime");
    layout->code_type = runtime_export(process, "PyCode_Type");
    /* Tracing references lengthens the header of every object. */
    const bool traces =
        minor < FIRST_SELF_DESCRIBED && runtime_export(process, "_Py_ForgetReference");
    if (!layout->runtime || !layout->code_type || traces)
        return refuse(process, "a Python whose layout is not known");
    return minor < FIRST_SELF_DESCRIBED || take_stated(process, layout);
}
