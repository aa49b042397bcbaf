#include "base/users_text.h"

#include <iconv.h>

#include "base/file.h"
#include "base/text.h"

static int convert_utf16(struct buf *text, const char *path, struct error *err)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return fail(err, ERR_INVALID, "%s is in UTF-16: save it as UTF-8", path);

    struct buf utf8 = {0};
    size_t left = text->length, room = 2 * left;
    char *from = text->data, *to = buf_reserve(&utf8, room);
    size_t result = iconv(converter, &from, &left, &to, &room);
    iconv_close(converter);
    utf8.length = (size_t)(to - utf8.data);
    buf_free(text);
    *text = utf8;
    if (result == (size_t)-1)
        return fail(err, ERR_INVALID, "%s is damaged UTF-16: save it as UTF-8", path);
    return 0;
}

int users_text_read(const char *path, size_t limit, struct buf *text, struct error *err)
{
    if (file_read(path, limit, text, err) < 0)
        return -1;
    const char *start = buf_text(text);
    bool is_utf16 = text_starts_with(start, "\xff\xfe") || text_starts_with(start, "\xfe\xff");
    if (text_starts_with(start, "\xef\xbb\xbf"))
        buf_drop(text, 3);
    else if (is_utf16 && convert_utf16(text, path, err) < 0)
        return -1;
    if (strlen(buf_text(text)) != text->length)
        return fail(err, ERR_INVALID, "%s has NUL bytes, so it is not text: save it as UTF-8",
                    path);
    return 0;
}
