/* ELF files: headers, symbols, PLT stubs and unwind rules. Any program makes a good seed. */
#include "symbols/elf/binary.h"
#include "symbols/unwind/frame_step.h"

enum {
    PROBES = 48,
    PROBE_STEP = 12,
    MAX_SEGMENTS = 8
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void probe(struct binary *binary, uint64_t address, const struct stack_capture *capture)
{
    struct symbol_range range = binary_function_at(binary, address);
    if (range.start > address)
        abort();
    free(binary_symbol_name(binary, &range));
    if (binary_variable_at(binary, address, &range))
        free(binary_symbol_name(binary, &range));
    struct cfi_rule *rule = binary_rule_at(binary, address);
    struct frame_state state;
    if (rule && frame_step_start(&state, capture))
        frame_step_by_rule(&state, rule);
    free(rule);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct elf_image *image = elf_image_open(file_range_of_memory(xmemdup(data, size), size));
    if (!image)
        return 0;
    const uint64_t registers[CFI_REGISTERS + 1] = {0};
    const struct stack_capture capture = {.registers = registers,
                                          .register_mask = abi_register_mask(),
                                          .memory = data,
                                          .memory_size = size};
    struct binary *binary = binary_create(image, NULL);
    for (size_t i = 0; i < image->segments.count && i < MAX_SEGMENTS; i++)
        for (uint64_t step = 0; image->segments.items[i].p_flags & PF_X && step < PROBES; step++)
            probe(binary, image->segments.items[i].p_vaddr + step * PROBE_STEP, &capture);
    binary_free(binary);
    return 0;
}
