#include "report/profiles/svg.h"

#include <math.h>
#include <string.h>

#include "base/map.h"
#include "model/compare/diff_tree.h"
#include "model/query/function_names.h"

enum {
    WIDTH = 1200,
    MARGIN = 10,
    HEADER_HEIGHT = 60,
    FOOTER_HEIGHT = 30,
    ROW_HEIGHT = 17,
    BASELINE = 12,
    PADDING = 3,
    TITLE_COLUMNS = 100,
    LEAST_COLUMNS = 3,
};

#define GRAPH_WIDTH ((double)WIDTH - 2 * MARGIN)
#define CHARACTER_WIDTH 7.3 /* of the 12 px monospace font */

static const char style[] =
    "text{font:12px monospace;fill:#1c1c1c}#heading{font:bold 16px sans-serif}\n"
    "#frames g,.button{cursor:pointer}#frames text{pointer-events:none}\n"
    "#frames g:hover rect{stroke:#1c1c1c}.button{fill:#1a56b0;text-decoration:underline}\n"
    ".found rect{fill:#e070e0}.above{opacity:.5}.away{display:none}\n";

static const char script[] =
    "const byId = id => document.getElementById(id);\n"
    "const frames = [...byId('frames').children].map(g => {\n"
    "  const [title, box, label] = g.children, tip = title.textContent;\n"
    "  return {g, box, label, tip, name: tip.slice(0, tip.lastIndexOf('\\n')),\n"
    "          x: +g.dataset.x, w: +g.dataset.w, y: +box.getAttribute('y'),\n"
    "          short: g.dataset.short};\n"
    "});\n"
    "function zoom(to) {\n"
    "  for (const f of frames) {\n"
    "    const [inner, outer] = f.y > to.y ? [to, f] : [f, to], middle = inner.x + inner.w / 2;\n"
    "    const shown = middle > outer.x && middle < outer.x + outer.w, above = f.y > to.y;\n"
    "    f.g.classList.toggle('away', !shown);\n"
    "    f.g.classList.toggle('above', above);\n"
    "    if (!shown) continue;\n"
    "    const x = MARGIN + (above ? 0 : (f.x - to.x) / to.w * SPAN);\n"
    "    const width = above ? SPAN : f.w / to.w * SPAN;\n"
    "    const room = Math.floor((width - 2 * PADDING) / CHARACTER);\n"
    "    const name = f.name.length > room && f.short || f.name;\n"
    "    f.box.setAttribute('x', x);\n"
    "    f.box.setAttribute('width', width);\n"
    "    f.label.setAttribute('x', x + PADDING);\n"
    "    f.label.textContent =\n"
    "      name.length <= room ? name : room < 3 ? '' : name.slice(0, room - 1) + '\\u2026';\n"
    "  }\n"
    "}\n"
    "function search(text) {\n"
    "  let end = 0, found = 0;\n"
    "  for (const f of frames) {\n"
    "    const hit = !!text && f !== frames[0] && "
    "f.name.toLowerCase().includes(text.toLowerCase());\n"
    "    f.g.classList.toggle('found', hit);\n"
    "    if (hit && f.x + f.w / 2 > end) { found += f.w; end = f.x + f.w; }\n"
    "  }\n"
    "  byId('matched').textContent = text ? `Matched: ${(100 * found).toFixed(1)}%` : '';\n"
    "}\n"
    "const ask = () => search(prompt('Find functions whose name holds:'));\n"
    "for (const f of frames) {\n"
    "  f.g.onclick = () => zoom(f);\n"
    "  f.g.onmouseenter = () => { byId('detail').textContent = f.tip; };\n"
    "}\n"
    "byId('reset').onclick = () => { zoom(frames[0]); search(''); };\n"
    "byId('search').onclick = ask;\n"
    "addEventListener('keydown', event => {\n"
    "  if (event.key === 'Escape') byId('reset').onclick();\n"
    "  if (event.key === '/') { event.preventDefault(); ask(); }\n"
    "});\n"
    "search(new URLSearchParams(location.search).get('s'));\n";

struct svg_graph {
    struct buffer *out;
    const struct snapshot *snapshot;
    const struct call_tree *tree;
    struct unit unit;
    const char *samples; /* what they are called */
    bool waits;
    const struct diff_row *changes; /* for each node of a differential graph; else NULL */
    bool per_second;
};

static void add_escaped(struct buffer *out, const char *name, size_t width)
{
    struct buffer fitted = {0};
    fit_symbol(&fitted, name, width, false);
    for (const char *at = buffer_text(&fitted); *at; at++) {
        if (strchr("<>&\"'", *at))
            buffer_printf(out, "&#%d;", *at);
        else
            buffer_add(out, at, 1);
    }
    buffer_free(&fitted);
}

/* The hue tells the kind of code, and the name varies it so that neighbours stand apart. */
static void add_fill(const struct svg_graph *graph, const struct function *function)
{
    if (!function) {
        buffer_add_text(graph->out, "#d0d0d0");
        return;
    }
    const unsigned noise = (unsigned)hash_bytes(function->name, strlen(function->name));
    const unsigned hue = function->module->kernel ? 135 : graph->waits ? 195 : 10;
    buffer_printf(graph->out, "hsl(%u,%u%%,%u%%)", hue + noise % 36,
                  function->nameless         ? 15
                  : function->module->kernel ? 45
                                             : 85,
                  (function->inlined ? 76 : 62) + noise / 36 % 10);
}

/* Red for more cost and blue for less, the deeper the more; grey where noise explains it. */
static void add_change_fill(struct buffer *out, const struct diff_row *change)
{
    const double depth = fabs(change->after - change->before) / fmax(change->before, change->after);
    if (change->significant)
        buffer_printf(out, "hsl(%d,85%%,%.0f%%)", change->after > change->before ? 4 : 214,
                      90 - 28 * fmin(depth, 1));
    else
        buffer_add_text(out, "#dcdcdc");
}

static void add_change(const struct svg_graph *graph, const struct diff_row *change)
{
    const char *rate = graph->per_second ? "/s" : "";
    buffer_printf(graph->out, "%s%s → ", format_amount(change->before, graph->unit).text, rate);
    buffer_printf(graph->out, "%s%s, %s%s", format_amount(change->after, graph->unit).text, rate,
                  change->before == 0 && change->after > 0 ? "new"
                  : change->after == 0 && change->before > 0
                      ? "gone"
                      : format_change(change->change_percent).text,
                  change->partial       ? " (not comparable)"
                  : change->significant ? ""
                                        : " (within the noise)");
}

static void add_weight(const struct svg_graph *graph, const struct tree_node *node, double share)
{
    const bool counted = !isnan(node->samples);
    buffer_printf(graph->out, "%.2f%%, %s%s", 100 * share, counted ? "" : "~",
                  format_amount(node->total, graph->unit).text);
    if (counted)
        buffer_printf(graph->out, ", %s %s", format_exact(node->samples).text, graph->samples);
}

static void add_frame(const struct svg_graph *graph, const struct tree_node *node)
{
    struct buffer *out = graph->out;
    const double whole = graph->tree->totals.weight;
    const double left = whole > 0 ? node->offset / whole : 0;
    const double share = whole > 0 ? node->total / whole : 1;
    /* A differential graph's functions come from two runs, and labels hold only within one. */
    const char *name = !node->function  ? "all"
                       : graph->changes ? node->function->name
                                        : function_label(graph->snapshot, node->function);
    buffer_printf(out, "<g data-x=\"%.10g\" data-w=\"%.10g\"", left, share);
    if (text_width(name) > TITLE_COLUMNS / 2) {
        buffer_add_text(out, " data-short=\"");
        add_escaped(out, name, TITLE_COLUMNS / 2);
        buffer_add_text(out, "\"");
    }
    buffer_add_text(out, "><title>");
    add_escaped(out, name, SIZE_MAX);
    const struct diff_row *change =
        graph->changes ? &graph->changes[node - graph->tree->nodes] : NULL;
    buffer_add_text(out, "\n");
    if (change)
        add_change(graph, change);
    else
        add_weight(graph, node, share);
    if (node->function) {
        buffer_add_text(out, ", ");
        add_escaped(out, node->function->module->name, SIZE_MAX);
    }

    const double x = MARGIN + left * GRAPH_WIDTH;
    const unsigned y = HEADER_HEIGHT + (graph->tree->depth - node->depth) * ROW_HEIGHT;
    buffer_printf(out,
                  "</title><rect x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%d\" rx=\"2\" fill=\"",
                  x, y, share * GRAPH_WIDTH, ROW_HEIGHT - 1);
    if (change)
        add_change_fill(out, change);
    else
        add_fill(graph, node->function);
    buffer_printf(out, "\"/><text x=\"%.2f\" y=\"%u\">", x + PADDING, y + BASELINE);
    const double room = (share * GRAPH_WIDTH - 2 * PADDING) / CHARACTER_WIDTH;
    if (room >= LEAST_COLUMNS)
        add_escaped(out, name, (size_t)room);
    buffer_add_text(out, "</text></g>\n");
}

static void add_header(struct buffer *out, const char *heading, const char *subject,
                       unsigned height)
{
    buffer_printf(out,
                  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 %d %u\" width=\"100%%\" "
                  "preserveAspectRatio=\"xMidYMin\">\n"
                  "<style>\n%s</style>\n<rect width=\"%d\" height=\"%u\" fill=\"#fbfaf7\"/>\n"
                  "<text id=\"heading\" x=\"%d\" y=\"24\">%s</text>\n<text x=\"%d\" y=\"44\">%s",
                  WIDTH, height, style, WIDTH, height, MARGIN, heading, MARGIN, subject);
    buffer_printf(out,
                  ". Click a frame to zoom.</text>\n<g text-anchor=\"end\">"
                  "<text id=\"reset\" class=\"button\" x=\"%d\" y=\"24\">Reset (Esc)</text>"
                  "<text id=\"search\" class=\"button\" x=\"%d\" y=\"24\">Search (/)</text>"
                  "<text id=\"matched\" x=\"%d\" y=\"44\"/></g>\n"
                  "<text id=\"detail\" x=\"%d\" y=\"%u\"/>\n",
                  WIDTH - MARGIN - 100, WIDTH - MARGIN, WIDTH - MARGIN, MARGIN, height - MARGIN);
}

/* The heading and the subject are escaped already, and are freed. */
static void add_graph(const struct svg_graph *graph, struct buffer *heading, struct buffer *subject)
{
    add_header(graph->out, buffer_text(heading), buffer_text(subject),
               HEADER_HEIGHT + (graph->tree->depth + 1) * ROW_HEIGHT + FOOTER_HEIGHT);
    buffer_add_text(graph->out, "<g id=\"frames\">\n");
    for (size_t i = 0; i < graph->tree->count; i++)
        add_frame(graph, &graph->tree->nodes[i]);
    buffer_printf(graph->out,
                  "</g>\n<script><![CDATA[\n"
                  "const MARGIN = %d, SPAN = %g, PADDING = %d, CHARACTER = %g;\n"
                  "%s]]></script>\n</svg>\n",
                  MARGIN, GRAPH_WIDTH, PADDING, CHARACTER_WIDTH, script);
    buffer_free(heading);
    buffer_free(subject);
}

static struct svg_graph graph_of(const struct report *report, const struct call_tree *tree,
                                 bool waits)
{
    const struct snapshot_event *leading = report->snapshot->leading;
    return (struct svg_graph){.out = report->out,
                              .snapshot = report->snapshot,
                              .tree = tree,
                              .unit = waits || !leading ? unit_named("ns") : leading->unit,
                              .samples = waits ? "waits" : "samples",
                              .waits = waits};
}

static void add_measure(struct buffer *subject, const struct snapshot *snapshot, bool waits)
{
    const char *event = snapshot->leading ? snapshot->leading->name : "nothing sampled";
    add_escaped(subject, waits ? "time waited" : event, TITLE_COLUMNS);
    buffer_add_text(subject, waits && snapshot_estimates_waits(snapshot) ? ", estimated" : "");
    buffer_add_text(subject, snapshot->samples_user_only ? " (user only)" : "");
}

void svg_write(const struct report *report)
{
    const struct snapshot *snapshot = report->snapshot;
    const struct query query = report_export_query(snapshot);
    struct call_tree tree = call_tree_build(snapshot, &query, TREE_TOP_DOWN, TREE_BY_NAME);
    const struct svg_graph graph = graph_of(report, &tree, query.source == SOURCE_WAITS);
    struct buffer heading = {0};
    struct buffer subject = {0};
    add_escaped(&heading, snapshot->command, TITLE_COLUMNS);
    add_measure(&subject, snapshot, graph.waits);
    buffer_printf(&subject, " over %.2f s%s", snapshot->seconds[SPAN_TOTAL],
                  *report_tag(report) ? ", " : "");
    add_escaped(&subject, report_tag(report), TITLE_COLUMNS / 2);
    add_graph(&graph, &heading, &subject);
    call_tree_free(&tree);
}

static void add_run_name(struct buffer *heading, const struct snapshot *run)
{
    add_escaped(heading, *run->tag ? run->tag : run->command, TITLE_COLUMNS / 2);
}

void svg_write_diff(const struct report *report)
{
    const struct diff *diff = report->diff;
    const bool waits = diff->before->off_cpu && diff->after->off_cpu;
    const struct query query = report_query(SPAN_TOTAL, waits ? SOURCE_WAITS : SOURCE_CPU);
    struct diff_tree tree =
        diff_tree_build(diff, diff->after, &query, TREE_TOP_DOWN, DIFF_TREE_LARGER);
    struct svg_graph graph = graph_of(report, &tree.tree, waits);
    graph.changes = tree.changes;
    graph.per_second = diff->per_second;
    struct buffer heading = {0};
    struct buffer subject = {0};
    add_run_name(&heading, diff->before);
    buffer_add_text(&heading, " → ");
    add_run_name(&heading, diff->after);
    if (tree.changes) {
        add_measure(&subject, diff->after, waits);
        buffer_add_text(&subject, ": ");
        struct svg_graph caption = graph;
        caption.out = &subject;
        add_change(&caption, &tree.changes[0]);
        buffer_add_text(&subject,
                        ". Red costs more, blue less, grey is noise; width is the larger cost");
    } else {
        buffer_add_text(&subject, "The new run alone: ");
        add_escaped(&subject, tree.obstacle, SIZE_MAX);
    }
    add_graph(&graph, &heading, &subject);
    diff_tree_free(&tree);
}
