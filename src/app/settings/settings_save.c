#include "app/settings/settings_save.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os/file.h"
#include "base/text/text.h"

enum {
    FOLDER_MODE = 0700,
    PERMISSION_BITS = 0777,
};

static const char preamble[] =
    "# perftop's settings. W on the dashboard updates them, and keeps your own lines.\n"
    "# Metrics and sets of your own go like this:\n"
    "#   metric faults_per_switch = page-faults / context-switches\n"
    "#   set mine = cpu_percent, faults_per_switch\n";

static void write_setting(struct buffer *out, enum setting_key key, const char *value,
                          const char *comment)
{
    struct buffer line = {0};
    const size_t name = key == SETTING_METRIC ? strcspn(value, "=") : 0;
    if (name)
        buffer_printf(&line, "%s %.*s = %s", setting_name(key), (int)name, value, value + name + 1);
    else
        buffer_printf(&line, "%s = %s", setting_name(key), value);
    text_add_printable(out, line.bytes);
    buffer_printf(out, "%s%s\n", *comment ? " " : "", comment);
    buffer_free(&line);
}

static const char *updated_value(const struct settings_update *update, const struct setting *entry)
{
    if (entry->key == SETTING_METRIC) {
        for (size_t i = 0; i < update->metric_count; i++)
            if (settings_same_name(update->metrics[i], entry->value))
                return update->metrics[i];
    }
    return entry->key <= SETTING_SET ? entry->value : update->values[entry->key];
}

static void merge_line(struct buffer *out, const char *line, const struct setting *entry,
                       const struct settings_update *update)
{
    const char *value = entry ? updated_value(update, entry) : NULL;
    const char *comment = line + settings_comment_start(line);
    if (!entry || (value && strcmp(value, entry->value) == 0))
        buffer_printf(out, "%s\n", line);
    else if (value && *value)
        write_setting(out, entry->key, value, comment);
    else if (*comment)
        buffer_printf(out, "%s\n", comment);
}

static bool has_setting(const struct settings *settings, enum setting_key key, const char *named)
{
    vec_each (entry, &settings->entries)
        if (entry->key == key && (!named || settings_same_name(entry->value, named)))
            return true;
    return false;
}

static const struct setting *entry_on_line(const struct settings *settings, unsigned line)
{
    vec_each (entry, &settings->entries)
        if (entry->line == line)
            return entry;
    return NULL;
}

bool settings_merge(struct buffer *out, const char *path, const char *bytes, size_t size,
                    const struct settings_update *update, struct error *err)
{
    struct settings old = {.path = xstrdup(path)};
    if (!settings_parse(&old, bytes, size, err)) {
        settings_free(&old);
        return false;
    }
    if (!size)
        buffer_add_text(out, preamble);
    if (!has_setting(&old, SETTING_VERSION, NULL))
        buffer_printf(out, "%s = %d\n", setting_name(SETTING_VERSION), SETTINGS_VERSION);

    struct buffer text = {0};
    settings_decode(&text, bytes, size);
    char *rest = text.bytes;
    for (unsigned number = 1; rest && *rest; number++)
        merge_line(out, strsep(&rest, "\n"), entry_on_line(&old, number), update);
    buffer_free(&text);

    for (size_t i = 0; i < update->metric_count; i++)
        if (!has_setting(&old, SETTING_METRIC, update->metrics[i]))
            write_setting(out, SETTING_METRIC, update->metrics[i], "");
    for (enum setting_key key = SETTING_EVENTS; key < SETTING_KEY_COUNT; key++)
        if (update->values[key] && *update->values[key] && !has_setting(&old, key, NULL))
            write_setting(out, key, update->values[key], "");
    settings_free(&old);
    return true;
}

static bool make_folders(const char *path, struct error *err)
{
    char *folder = xstrdup(path);
    bool made = true;
    for (char *slash = folder; made && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        made = access(folder, F_OK) == 0 || mkdir(folder, FOLDER_MODE) == 0 ||
               error_set(err, "point XDG_CONFIG_HOME at a folder of yours", "cannot create %s: %s",
                         folder, strerror(errno));
    }
    free(folder);
    return made;
}

static bool replace_file(const char *path, const struct buffer *text)
{
    char *temporary = xasprintf("%s.XXXXXX", path);
    int fd = mkostemp(temporary, O_CLOEXEC);
    struct stat old;
    if (fd >= 0 && stat(path, &old) == 0 && fchown(fd, old.st_uid, old.st_gid) == 0)
        fchmod(fd, old.st_mode & PERMISSION_BITS);
    const bool replaced = fd >= 0 && file_write_all(fd, text->bytes, text->size) &&
                          fsync(fd) == 0 && rename(temporary, path) == 0;
    const int failure = errno;
    if (!replaced && fd >= 0)
        unlink(temporary);
    file_close(&fd);
    free(temporary);
    errno = failure;
    return replaced;
}

bool settings_save(const char *path, const struct settings_update *update, struct error *err)
{
    if (!path)
        return error_set(err, "set HOME or XDG_CONFIG_HOME", "there is nowhere to save settings");
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return error_set(err, "give --config a plain file", "cannot save settings to %s", path);
    if (!make_folders(path, err))
        return false;
    char *real = realpath(path, NULL); /* dotfiles are often links */
    struct buffer old = {0};
    struct buffer text = {0};
    bool saved =
        file_read(&old, SETTINGS_MAX_BYTES, "%s", path) || errno == ENOENT ||
        error_set(err, "check its permissions", "cannot read %s: %s", path, strerror(errno));
    saved = saved && settings_merge(&text, path, old.bytes, old.size, update, err) &&
            (replace_file(real ? real : path, &text) ||
             error_set(err, "check the folder's permissions and free space", "cannot write %s: %s",
                       path, strerror(errno)));
    buffer_free(&old);
    buffer_free(&text);
    free(real);
    return saved;
}
