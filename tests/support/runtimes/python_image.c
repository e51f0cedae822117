#include "tests/support/runtimes/python_image.h"

#include <sys/param.h>

#include "base/os/clock.h"
#include "symbols/runtimes/cpython/cpython.h"

enum {
    RUNTIME_SIZE = 1024,
    BYTECODE_SIZE = 64,
    INSTRUCTION = 8,    /* where every frame stands */
    ASCII_STATE = 0x64, /* compact, ASCII and one byte wide */
    CODE_TYPE = 0x7777,
    POINTER_REGISTER = 12,
    FRAME_REGISTER = 13,
};

static size_t read_image(void *context, uint64_t address, void *out, size_t size)
{
    const struct python_image *image = context;
    const uint64_t at = address - IMAGE_START;
    if (at >= IMAGE_SIZE)
        return 0;
    const size_t got = MIN(size, IMAGE_SIZE - at);
    memcpy(out, image->bytes + at, got);
    return got;
}

static uint64_t allocate(struct python_image *image, size_t size)
{
    const uint64_t address = IMAGE_START + image->used;
    image->used += (size + 15) / 16 * 16;
    return address;
}

static uint8_t *bytes_at(struct python_image *image, uint64_t address)
{
    return image->bytes + (address - IMAGE_START);
}

void python_image_put(struct python_image *image, uint64_t address, uint64_t word)
{
    memcpy(bytes_at(image, address), &word, sizeof(word));
}

struct python_image *python_image_create(uint32_t version)
{
    struct python_image *image = xcalloc(1, sizeof(*image));
    registry_init(&image->registry);
    image->file.reader = &cpython_reader;
    image->file.module = registry_module(&image->registry, MODULE_ELF, "/usr/bin/python3", "", 0);
    image->process = (struct runtime_process){.file = &image->file,
                                              .memory = {read_image, image, REMOTE_READS_TO_OPEN},
                                              .registry = &image->registry};
    const uint64_t runtime = allocate(image, RUNTIME_SIZE);
    memcpy(image->bytes, "xdebugpy", sizeof("xdebugpy"));
    python_image_put(image, runtime + sizeof(uint64_t), version);
    runtime_file_add_export(&image->file, "_PyRuntime", runtime);
    runtime_file_add_export(&image->file, "Py_Version", runtime + sizeof(uint64_t));
    runtime_file_add_export(&image->file, "PyCode_Type", CODE_TYPE);
    image->state = cpython_reader.open(&image->process);
    if (!image->state || !python_layout_find(&image->process, &image->layout))
        return image;
    const uint64_t interpreter = allocate(image, PYTHON_STRUCT_SIZE);
    image->thread = allocate(image, PYTHON_STRUCT_SIZE);
    python_image_put(image, runtime + image->layout.first_interpreter, interpreter);
    python_image_put(image, interpreter + image->layout.interpreter.first_thread, image->thread);
    return image;
}

void python_image_destroy(struct python_image *image)
{
    if (image->state)
        cpython_reader.close(image->state);
    if (image->file.shared)
        cpython_reader.free_shared(image->file.shared);
    map_free(&image->file.exports);
    free(image->process.refusal);
    registry_free(&image->registry);
    free(image);
}

static uint64_t add_text(struct python_image *image, const char *text)
{
    const uint64_t address = allocate(image, image->layout.ascii_size + strlen(text) + 1);
    python_image_put(image, address + PYTHON_OBJECT_SIZE, strlen(text));
    python_image_put(image, address + 32, ASCII_STATE);
    memcpy(bytes_at(image, address + image->layout.ascii_size), text, strlen(text) + 1);
    return address;
}

uint64_t python_image_code(struct python_image *image, const char *name)
{
    const struct python_layout *layout = &image->layout;
    const uint64_t code = allocate(image, PYTHON_STRUCT_SIZE + BYTECODE_SIZE);
    python_image_put(image, code + PYTHON_OBJECT_TYPE, CODE_TYPE);
    python_image_put(image, code + PYTHON_OBJECT_SIZE, BYTECODE_SIZE / 2);
    python_image_put(image, code + layout->code.first_line, IMAGE_FIRST_LINE);
    python_image_put(image, code + layout->code.name, add_text(image, name));
    python_image_put(image, code + layout->code.file, add_text(image, "/srv/app.py"));
    if (!python_inlines_calls(layout)) {
        const uint64_t bytes = code + PYTHON_STRUCT_SIZE - PYTHON_BYTES_DATA;
        python_image_put(image, code + layout->code.bytecode, bytes);
        python_image_put(image, bytes + PYTHON_OBJECT_SIZE, BYTECODE_SIZE);
    }
    return code;
}

static uint64_t instruction_in(const struct python_layout *layout, uint64_t code)
{
    return code + (python_inlines_calls(layout) ? layout->code.bytecode : PYTHON_STRUCT_SIZE) +
           INSTRUCTION;
}

void python_image_run(struct python_image *image, const uint64_t *codes, size_t count)
{
    const struct python_layout *layout = &image->layout;
    const uint64_t marker = IMAGE_FRAMES - IMAGE_FRAME_SIZE;
    uint64_t top = layout->frame.owner ? marker : 0;
    *bytes_at(image, marker + layout->frame.owner) = layout->frame.first_entry_owner;
    for (size_t i = 0; i < count; i++) {
        const uint64_t frame = IMAGE_FRAMES + i * IMAGE_FRAME_SIZE;
        memset(bytes_at(image, frame), 0, IMAGE_FRAME_SIZE);
        if (layout->frame.stack_top && i + 1 == count)
            python_image_put(image, frame + layout->frame.stack_top, UINT32_MAX);
        if (layout->frame.is_entry)
            *bytes_at(image, frame + layout->frame.is_entry) = !i;
        python_image_put(image, frame + layout->frame.previous, top);
        python_image_put(image, frame + layout->frame.code, codes[i]);
        python_image_put(image, frame + layout->frame.instruction,
                         python_inlines_calls(layout) ? instruction_in(layout, codes[i]) : 2);
        top = frame;
    }
    const uint64_t cframe = marker - IMAGE_FRAME_SIZE;
    python_image_put(image, cframe + layout->thread.in_cframe, top);
    python_image_put(image, image->thread + layout->thread.frame,
                     layout->thread.through_cframe ? cframe : top);
}

char *python_image_sample(struct python_image *image, uint64_t code, size_t depth)
{
    static const uint64_t registers[64] = {0};
    const struct stack_capture capture = {.tid = 1,
                                          .time_ns = clock_now(),
                                          .registers = registers,
                                          .register_mask = abi_register_mask()};
    const struct code_function *frames[STACK_MAX_FRAMES];
    struct runtime_stack stack = {.capture = &capture, .frames = frames};
    struct frame_state state;
    frame_step_start(&state, &capture);
    frame_state_set(&state, POINTER_REGISTER, instruction_in(&image->layout, code) + 2);
    frame_state_set(&state, FRAME_REGISTER, IMAGE_FRAMES + depth * IMAGE_FRAME_SIZE);
    const struct code_function *loop =
        &registry_placeholder(&image->registry, (struct module_info *)image->file.module,
                              "_PyEval_EvalFrameDefault", false)
             ->public;
    image->process.memory.reads_left = REMOTE_READS_PER_STACK;
    cpython_reader.begin(image->state, &stack);
    cpython_reader.name(
        image->state, &stack,
        &(struct runtime_frame){.native = loop, .in_runtime_file = true, .state = &state});
    runtime_add(&stack, loop);
    cpython_reader.finish(image->state, &stack);
    struct buffer text = {0};
    for (size_t i = stack.count; i-- > 0;)
        buffer_printf(&text, "%s%s", frames[i]->name, i ? ";" : "");
    return buffer_take(&text);
}
