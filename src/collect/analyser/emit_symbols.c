#include "collect/analyser/emit_symbols.h"

static void emit(const struct emitted_symbols *emitted, const struct record *record)
{
    emitted->sink.take(emitted->sink.context, record);
}

static void emit_modules(struct emitted_symbols *emitted, uint32_t up_to)
{
    while (emitted->modules < up_to) {
        const struct code_module *module =
            symbolizer_module(emitted->symbolizer, ++emitted->modules);
        emit(emitted, &(struct record){
                          .type = RECORD_MODULE,
                          .module = {module->id, module->path, module->build_id, module->kernel}});
    }
}

static void emit_functions(struct emitted_symbols *emitted, uint32_t up_to)
{
    while (emitted->functions < up_to) {
        const struct code_function *function =
            symbolizer_function(emitted->symbolizer, ++emitted->functions);
        symbolizer_find_definition(emitted->symbolizer, function->id);
        emit_modules(emitted, function->module->id);
        emit(emitted,
             &(struct record){.type = RECORD_FUNCTION,
                              .function = {function->id, function->module->id, function->name,
                                           function->start, function->inlined, function->nameless,
                                           function->file ? function->file : "", function->line,
                                           function->language}});
    }
}

static uint32_t emit_node(struct emitted_symbols *emitted, uint32_t caller, uint32_t function)
{
    uint32_t stack = (uint32_t)map_get(&emitted->stacks, map_pair(caller, function));
    if (stack)
        return stack;
    emit_functions(emitted, function);
    stack = (uint32_t)emitted->stacks.count + 1;
    map_put(&emitted->stacks, map_pair(caller, function), stack);
    emit(emitted, &(struct record){.type = RECORD_STACK, .stack = {stack, caller, function}});
    return stack;
}

uint32_t emit_stack(struct emitted_symbols *emitted, const struct code_function *const *frames,
                    size_t count)
{
    uint32_t stack = 0;
    size_t left = count;
    while (left && (count == 1 || emitted->stacks.count < STACK_NODES_MOST ||
                    map_get(&emitted->stacks, map_pair(stack, frames[left - 1]->id))))
        stack = emit_node(emitted, stack, frames[--left]->id);
    if (!left)
        return stack;
    emitted->truncated = true;
    while (count > 1 && frames[0]->inlined) {
        frames++;
        count--;
    }
    return emit_node(emitted, emit_node(emitted, 0, symbolizer_truncated(emitted->symbolizer)->id),
                     frames[0]->id);
}

uint32_t emit_object(struct emitted_symbols *emitted, const struct data_object *object)
{
    if (object->id > emitted->objects) {
        emitted->objects = object->id;
        emit(emitted,
             &(struct record){.type = RECORD_OBJECT,
                              .object = {object->id, object->kind, object->name, object->module}});
    }
    return object->id;
}

void emitted_symbols_free(struct emitted_symbols *emitted)
{
    map_free(&emitted->stacks);
}
