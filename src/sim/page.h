/* The frame of an HTML report: one file, with no script, that loads nothing. */
#pragma once

#include "sim/summary.h"

/* The head, the title and the summary's headline. */
void page_open(const char *title, const struct summary *summary, struct buf *out);
void page_close(struct buf *out);

/* A card with a heading and a line that says how to read it. */
void page_open_section(const char *heading, const char *caption, struct buf *out);
void page_close_section(struct buf *out);

/* <tag>text</tag>, with the text escaped. */
void page_put_element(const char *tag, const char *text, struct buf *out);
void page_put_table(const struct summary *summary, struct buf *out);
/* A section of lines, if there are any. */
void page_put_list(const char *heading, const char *caption, const string_vec *lines,
                   struct buf *out);

/* The class that gives a row of the summary its colour. */
const char *page_style(const struct summary *summary, size_t row);
