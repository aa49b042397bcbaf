#include "sim/page.h"

#include "base/version.h"
#include "sim/chart.h"

static const char head[] =
    "<!DOCTYPE html>\n"
    "<html lang=\"en\">\n"
    "<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n";

static const char style[] =
    ":root{color-scheme:light dark;--page:#f5f6f8;--card:#fff;--ink:#1b2230;--soft:#5b6577;"
    "--rule:#e4e7ed;--axis:#aab1be;--best:#08714a;--c0:#2563d9;--c1:#e06c00;--c2:#0e9373;"
    "--c3:#b5399e;--c4:#b39200;--c5:#14a3c7;--c6:#d43b3b;--c7:#7357d6;--real:#8b93a3}\n"
    "@media(prefers-color-scheme:dark){:root{--page:#11151c;--card:#1a202b;--ink:#e6e9ef;"
    "--soft:#9aa4b5;--rule:#2a3240;--axis:#566175;--best:#5fd6a4;--c0:#6ea2ff;--c1:#ffa04d;"
    "--c2:#3fcfa5;--c3:#ea80d6;--c4:#e3c84b;--c5:#5fd0ee;--c6:#ff7b7b;--c7:#a993ff}}\n"
    "*{box-sizing:border-box}\n"
    "body{margin:0 auto;max-width:1056px;padding:40px 20px;background:var(--page);"
    "color:var(--ink);font:15px/1.5 system-ui,sans-serif;overflow-wrap:anywhere}\n"
    "h1{font-size:28px;line-height:1.2;margin:0}h2{font-size:18px;margin:0}"
    "h3{font-size:13px;margin:0 0 6px}\n"
    "p{margin:2px 0 16px;color:var(--soft)}header p{font-size:16px;margin:8px 0 28px}\n"
    "section{background:var(--card);border:1px solid var(--rule);border-radius:10px;"
    "padding:22px 27px;margin:0 0 20px;break-inside:avoid}\n"
    "footer{color:var(--soft);font-size:13px}ul{margin:0;padding-left:20px}\n"
    ".notes li::first-letter{text-transform:uppercase}\n"
    ".wide{overflow-x:auto}.wide svg{min-width:720px}\n"
    ".panels{display:grid;grid-template-columns:repeat(auto-fit,minmax(230px,1fr));gap:20px 30px;"
    "margin-top:24px}\n"
    "table{width:100%;border-collapse:collapse;font-variant-numeric:tabular-nums}\n"
    "th,td{padding:7px 0 7px 16px;text-align:right;white-space:nowrap;"
    "border-bottom:1px solid var(--rule)}\n"
    "th:first-child{text-align:left;padding-left:0;font-weight:500}\n"
    "thead th{color:var(--soft);font-size:13px;font-weight:500}td b{color:var(--best)}\n"
    "i{display:inline-block;width:10px;height:10px;border-radius:3px;margin-right:8px;"
    "background:var(--c)}\n"
    ".legend{display:flex;flex-wrap:wrap;gap:2px 20px;list-style:none;padding:0;margin:0 0 8px;"
    "font-size:13px}\n"
    "svg{display:block;width:100%;font-size:12px}text{fill:var(--soft)}"
    ".end{text-anchor:end}.middle{text-anchor:middle}.name,.value{font-size:13px}"
    ".value{fill:var(--ink)}.remark{font-size:10.5px;opacity:.8}\n"
    ".grid{stroke:var(--rule)}.axis{stroke:var(--axis)}rect{fill:var(--c)}.track{--c:var(--rule)}\n"
    "polyline{fill:none;stroke:var(--c);stroke-width:1.8;stroke-linejoin:round}"
    "polyline:hover{stroke-width:3.5}\n"
    "circle{fill:var(--c);stroke:var(--card);stroke-width:1.5}\n"
    ".c0{--c:var(--c0)}.c1{--c:var(--c1)}.c2{--c:var(--c2)}.c3{--c:var(--c3)}"
    ".c4{--c:var(--c4)}.c5{--c:var(--c5)}.c6{--c:var(--c6)}.c7{--c:var(--c7)}\n"
    ".real{--c:var(--real)}.real polyline{stroke-dasharray:4 3;stroke-width:1.4}\n";

const char *page_style(const struct summary *summary, size_t row)
{
    static const char *const colours[] = {"c0", "c1", "c2", "c3", "c4", "c5", "c6", "c7"};
    return summary->rows.at[row].is_recorded ? "real" : colours[row % ARRAY_LEN(colours)];
}

void page_put_element(const char *tag, const char *text, struct buf *out)
{
    buf_printf(out, "<%s>", tag);
    html_put(out, text);
    buf_printf(out, "</%s>", tag);
}

void page_open(const char *title, const struct summary *summary, struct buf *out)
{
    buf_puts(out, head);
    page_put_element("title", title, out);
    buf_printf(out, "\n<style>\n%s</style>\n<header>", style);
    page_put_element("h1", title, out);
    page_put_element("p", summary->headline, out);
    buf_puts(out, "</header>\n");
}

void page_close(struct buf *out)
{
    buf_puts(out,
             "<footer>Made by <code>berth sim</code> " BERTH_VERSION
             ", which runs the controller's own scheduler in virtual time.</footer>\n</html>\n");
}

void page_open_section(const char *heading, const char *caption, struct buf *out)
{
    buf_puts(out, "<section>");
    page_put_element("h2", heading, out);
    page_put_element("p", caption, out);
    buf_putc(out, '\n');
}

void page_close_section(struct buf *out)
{
    buf_puts(out, "</section>\n");
}

void page_put_table(const struct summary *summary, struct buf *out)
{
    buf_puts(out, "<div class=\"wide\"><table><thead><tr>");
    page_put_element("th", summary->label_heading, out);
    vec_each (heading, &summary->headings)
        page_put_element("th", *heading, out);
    buf_puts(out, "</tr></thead>\n");
    vec_each (row, &summary->rows) {
        buf_puts(out, "<tr><th>");
        if (summary->rows_are_runs)
            buf_printf(out, "<i class=\"%s\"></i>",
                       page_style(summary, (size_t)(row - summary->rows.at)));
        html_put(out, row->label);
        buf_puts(out, "</th>");
        for (size_t i = 0; i < summary->headings.count; i++) {
            buf_puts(out, "<td>");
            page_put_element(row->cells[i].is_best ? "b" : "span", row->cells[i].text, out);
            buf_puts(out, "</td>");
        }
        buf_puts(out, "</tr>\n");
    }
    buf_puts(out, "</table></div>\n");
}

void page_put_list(const char *heading, const char *caption, const string_vec *lines,
                   struct buf *out)
{
    if (!lines->count)
        return;
    page_open_section(heading, caption, out);
    buf_puts(out, "<ul class=\"notes\">");
    vec_each (line, lines)
        page_put_element("li", *line, out);
    buf_puts(out, "</ul>");
    page_close_section(out);
}
