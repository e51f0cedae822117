#include "collect/analyser/names_advice.h"

#include "base/os/optional_library.h"
#include "base/runtimes/interpreters.h"
#include "base/text/text.h"

/* A module earns advice with this many samples, and this share of all. */
enum {
    ADVICE_SAMPLES = 50,
    ADVICE_PERCENT = 10,
};

void names_advice_count(struct names_advice *advice, const struct code_function *function)
{
    const uint32_t module = function->module->id;
    advice->samples++;
    advice->mangled |= function->language == LANGUAGE_CPP || function->language == LANGUAGE_RUST;
    map_put(&advice->all, module, map_get(&advice->all, module) + 1);
    if (function->nameless)
        map_put(&advice->nameless, module, map_get(&advice->nameless, module) + 1);
    if (advice->imported && function->nameless && !function->start)
        map_put(&advice->one_row, module, true);
}

static bool is_earned(const struct names_advice *advice, uint64_t samples)
{
    return samples >= ADVICE_SAMPLES && samples * 100 >= advice->samples * ADVICE_PERCENT;
}

static const struct interpreter *interpreter_of(const struct symbolizer *symbolizer,
                                                uint64_t module)
{
    return interpreter_of_file(
        text_base_name(symbolizer_module(symbolizer, (uint32_t)module)->path));
}

static void advise_on_scripts(const struct names_advice *advice,
                              const struct symbolizer *symbolizer, struct notices *notices)
{
    struct map_slot most = {0};
    map_each (module, &advice->all)
        if (module->number > most.number && is_earned(advice, module->number) &&
            interpreter_of(symbolizer, module->key))
            most = *module;
    char *text = most.number ? interpreter_advice(interpreter_of(symbolizer, most.key)) : NULL;
    notices_set(notices, "script", text);
    free(text);
}

/* An interpreter's debug package would name only more of the interpreter, and a map that is being
 * read needs no advice. */
static void advise_on_symbols(struct names_advice *advice, struct symbolizer *symbolizer,
                              struct notices *notices)
{
    struct map_slot worst = {0};
    map_each (module, &advice->nameless)
        if (module->number > worst.number && is_earned(advice, module->number) &&
            !interpreter_of(symbolizer, module->key) && !map_get(&advice->one_row, module->key))
            worst = *module;
    const uint32_t module = symbolizer_is_reading_map(symbolizer) ? 0 : (uint32_t)worst.key;
    if (module == advice->advised)
        return;
    char *text =
        module ? symbolizer_advice(symbolizer, symbolizer_module(symbolizer, module)) : NULL;
    notices_set(notices, "names", text);
    free(text);
    advice->advised = module;
}

/* A file from elsewhere may lack the kernel's symbols and many binaries at once, each with few
 * samples. They earn a notice together, which is about the heaviest. */
static void advise_on_missing(const struct names_advice *advice, struct symbolizer *symbolizer,
                              struct notices *notices, bool kernel)
{
    const struct code_module *worst = NULL;
    uint64_t most = 0;
    uint64_t sum = 0;
    map_each (slot, &advice->one_row) {
        const struct code_module *module = symbolizer_module(symbolizer, (uint32_t)slot->key);
        const uint64_t samples =
            module->kernel == kernel ? map_get(&advice->nameless, slot->key) : 0;
        sum += samples;
        if (samples > most) {
            most = samples;
            worst = module;
        }
    }
    const bool earned = worst && sum * 100 >= advice->samples * ADVICE_PERCENT &&
                        !symbolizer_is_reading_map(symbolizer);
    char *text = earned ? symbolizer_advice(symbolizer, worst) : NULL;
    notices_set(notices, kernel ? "missing-kernel" : "missing-binary", text);
    free(text);
}

void names_advice_update(struct names_advice *advice, struct symbolizer *symbolizer,
                         struct notices *notices)
{
    advise_on_symbols(advice, symbolizer, notices);
    advise_on_missing(advice, symbolizer, notices, true);
    advise_on_missing(advice, symbolizer, notices, false);
    advise_on_scripts(advice, symbolizer, notices);
    struct error why;
    if (advice->mangled && !optional_library_check(LIBRARY_IBERTY, &why))
        notices_printf(notices, "mangled", "%s; %s", why.cause, why.remedy);
}

void names_advice_free(struct names_advice *advice)
{
    map_free(&advice->all);
    map_free(&advice->nameless);
    map_free(&advice->one_row);
}
