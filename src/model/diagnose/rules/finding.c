#include "model/diagnose/rules/finding.h"

#include "base/text/text.h"
#include "model/query/function_names.h"
#include "model/storage/sample_scan.h"

struct finding *findings_add(struct findings *findings, const struct snapshot_thread *thread,
                             double weight)
{
    vec_push(&findings->all, (struct finding){.thread = thread, .weight = weight});
    return &findings->all.items[findings->all.count - 1];
}

void finding_free(struct finding *finding)
{
    buffer_free(&finding->text);
    buffer_free(&finding->next);
    buffer_free(&finding->unseen);
}

void phrase_subject(struct buffer *out, const struct snapshot *snapshot,
                    const struct snapshot_thread *thread)
{
    char cut[NAME_PLAIN_CHARACTERS + 1];
    text_copy(cut, sizeof(cut), thread ? thread->name : "the target");
    text_add_printable(out, cut);
    for (size_t i = 0; thread && i < snapshot->thread_count; i++)
        if (&snapshot->threads[i] != thread &&
            strcmp(snapshot->threads[i].name, thread->name) == 0) {
            buffer_printf(out, " (%d)", thread->tid);
            break;
        }
}

/* `percent` is of the whole span, which a thread may have seen only part of. */
void phrase_share(struct buffer *out, const struct subject_figures *figures, double percent)
{
    if (isnan(figures->life))
        buffer_printf(out, "%.0f%% of the time", percent);
    else
        buffer_printf(out, "%.0f%% of its %.*f s", fmin(percent_of(percent, figures->life), 100),
                      figures->life_s < 1 ? 2 : 1, figures->life_s);
}

void phrase_place(struct buffer *out, const char *lead, const struct function *function)
{
    if (function && function->id) {
        buffer_add_text(out, lead);
        name_add_plain(out, function->name);
    }
}
