#include "collect/analyser/emit_symbols.h"

static void emit(const struct definitions *definitions, const struct record *record)
{
    definitions->sink.take(definitions->sink.context, record);
}

static void define_modules(struct definitions *definitions, uint32_t up_to)
{
    while (definitions->modules < up_to) {
        const struct code_module *module =
            symbolizer_module(definitions->symbolizer, ++definitions->modules);
        emit(definitions, &(struct record){.type = RECORD_MODULE,
                                           .module = {module->id, module->path, module->build_id,
                                                      module->kernel}});
    }
}

static void define_functions(struct definitions *definitions, uint32_t up_to)
{
    while (definitions->functions < up_to) {
        const struct code_function *function =
            symbolizer_function(definitions->symbolizer, ++definitions->functions);
        define_modules(definitions, function->module->id);
        emit(definitions, &(struct record){.type = RECORD_FUNCTION,
                                           .function = {function->id, function->module->id,
                                                        function->name, function->start,
                                                        function->inlined, function->nameless}});
    }
}

uint32_t define_stack(struct definitions *definitions, const struct code_function *const *frames,
                      size_t count)
{
    uint32_t stack = 0;
    while (count) {
        const uint32_t caller = stack;
        const uint32_t function = frames[--count]->id;
        stack = (uint32_t)map_get(&definitions->stacks, map_pair(caller, function));
        if (stack)
            continue;
        if (definitions->stacks.count >= DEFINE_MAX_STACKS && (caller || count)) {
            size_t innermost = 0;
            while (innermost < count && frames[innermost]->inlined)
                innermost++;
            frames += innermost;
            count = 1;
            continue;
        }
        define_functions(definitions, function);
        stack = (uint32_t)definitions->stacks.count + 1;
        map_put(&definitions->stacks, map_pair(caller, function), stack);
        emit(definitions,
             &(struct record){.type = RECORD_STACK, .stack = {stack, caller, function}});
    }
    return stack;
}

uint32_t define_object(struct definitions *definitions, const struct data_object *object)
{
    if (object->id > definitions->objects) {
        definitions->objects = object->id;
        emit(definitions,
             &(struct record){.type = RECORD_OBJECT,
                              .object = {object->id, object->kind, object->name, object->module}});
    }
    return object->id;
}

void definitions_free(struct definitions *definitions)
{
    map_free(&definitions->stacks);
}
