/* Whatever can be read as settings can be saved again, and what is saved can be read. */
#include <stdlib.h>
#include <string.h>

#include "app/settings/settings.h"
#include "app/settings/settings_save.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct settings_update update = {.values[SETTING_THEME] = "light"};
    struct buffer saved = {0};
    struct error err;
    if (settings_merge(&saved, "settings", (const char *)data, size, &update, &err)) {
        struct settings settings = {.path = xstrdup("settings")};
        const bool read = settings_parse(&settings, saved.bytes, saved.size, &err);
        const char *theme = settings_value(&settings, SETTING_THEME);
        const bool full = settings.entries.count > SETTINGS_MAX_ENTRIES;
        if (!full && (!read || !theme || strcmp(theme, "light") != 0))
            abort();
        settings_free(&settings);
    }
    buffer_free(&saved);
    return 0;
}
