#include "sim/input.h"

#include <errno.h>
#include <iconv.h>
#include <unistd.h>
#include <zlib.h>

#include "base/text.h"

#define MOST_TEXT_GIB 4
#define MAGIC(bytes) bytes, sizeof(bytes) - 1

enum {
    CHUNK_BYTES = 1 << 20
};

struct signature {
    const char *magic;
    size_t length;
    const char *meaning;
};

static const struct signature encodings[] = {
    {MAGIC("\xff\xfe\0\0"), "UTF-32LE"},
    {MAGIC("\0\0\xfe\xff"), "UTF-32BE"},
    {MAGIC("\xff\xfe"), "UTF-16LE"},
    {MAGIC("\xfe\xff"), "UTF-16BE"},
    {0},
};

static const struct signature containers[] = {
    {MAGIC("PK\3\4"), "a zip archive or a workbook: unpack it, or save it as CSV"},
    {MAGIC("\xd0\xcf\x11\xe0"), "a workbook: save it as CSV"},
    {MAGIC("BZh9"), "compressed with bzip2: unpack it with bunzip2"},
    {MAGIC("\xfd\x37zXZ"), "compressed with xz: unpack it with unxz"},
    {MAGIC("\x28\xb5\x2f\xfd"), "compressed with zstd: unpack it with unzstd"},
    {0},
};

static const char *recognise(const struct buf *text, const struct signature *signatures)
{
    for (; signatures->magic; signatures++)
        if (text->length >= signatures->length &&
            memcmp(text->data, signatures->magic, signatures->length) == 0)
            return signatures->meaning;
    return NULL;
}

static bool is_utf8(const char *text)
{
    uint32_t code_point;
    for (size_t length = 1; *text && length; text += length)
        length = (unsigned char)*text < 0x80 ? 1 : text_decode_utf8(text, &code_point);
    return !*text;
}

/* NULL for UTF-8. Without a mark, UTF-16 shows by the zero halves of its first characters. */
static const char *find_encoding(struct buf *text)
{
    const char *marked = recognise(text, encodings), *at = buf_text(text);
    if (marked)
        return marked;
    if (text->length >= 4 && at[0] && !at[1] && at[2] && !at[3])
        return "UTF-16LE";
    if (text->length >= 4 && !at[0] && at[1] && !at[2] && at[3])
        return "UTF-16BE";
    return text_starts_with(at, "\xef\xbb\xbf") || is_utf8(at) ? NULL : "WINDOWS-1252";
}

/* What is not valid in the encoding becomes U+FFFD. */
static int convert(struct buf *text, const char *encoding, struct error *err)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return fail_errno(err, "cannot convert it from %s", encoding);
    size_t unit = text_starts_with(encoding, "UTF-32") ? 4 : *encoding == 'U' ? 2 : 1;
    struct buf converted = {0};
    char *from = text->data;
    for (size_t left = text->length; left;) {
        size_t room = CHUNK_BYTES;
        char *to = buf_reserve(&converted, room);
        bool stuck = iconv(converter, &from, &left, &to, &room) == (size_t)-1 && errno != E2BIG;
        converted.length += CHUNK_BYTES - room;
        if (stuck) {
            buf_puts(&converted, "\xef\xbf\xbd");
            from += MIN(unit, left);
            left -= MIN(unit, left);
        }
    }
    iconv_close(converter);
    buf_free(text);
    *text = converted;
    return 0;
}

/* Files that were joined have a byte order mark at each seam, and DOS left a Ctrl-Z at the end. */
static void tidy(struct buf *text)
{
    char *to = buf_text(text);
    for (const char *at = to; *at; at++) {
        if (*at == '\xef' && text_starts_with(at, "\xef\xbb\xbf"))
            at += 2;
        else if (*at == '\r' && at[1] != '\r' && at[1] != '\n')
            *to++ = '\n';
        else if (*at != '\r' && *at != '\x1a')
            *to++ = *at;
    }
    text->length = (size_t)(to - text->data);
}

int input_decode(struct buf *text, struct error *err)
{
    const char *container = recognise(text, containers);
    if (container)
        return fail(err, ERR_INVALID, "it is %s", container);
    const char *encoding = find_encoding(text);
    if (encoding && convert(text, encoding, err) < 0)
        return -1;
    while (text->length && !text->data[text->length - 1])
        text->length--;
    if (strlen(buf_text(text)) < text->length)
        return fail(err, ERR_INVALID, "it is not text: byte %zu is zero", strlen(text->data) + 1);
    tidy(text);
    return 0;
}

static int read_all(gzFile file, struct buf *text, struct error *err)
{
    for (int length; (length = gzread(file, buf_reserve(text, CHUNK_BYTES), CHUNK_BYTES)) > 0;) {
        text->length += (size_t)length;
        if (text->length > (size_t)MOST_TEXT_GIB << 30)
            return fail(err, ERR_LIMIT, "it is over %d GiB: split it by date", MOST_TEXT_GIB);
    }
    int code;
    gzerror(file, &code);
    if (code == Z_ERRNO)
        return fail_errno(err, "cannot read it");
    if (code != Z_OK)
        return fail(err, ERR_INVALID, "its gzip data is %s: copy the file again",
                    code == Z_BUF_ERROR ? "cut short" : "damaged");
    return 0;
}

int input_read(const char *path, struct buf *text, struct error *err)
{
    gzFile file = text_equal(path, "-") ? gzdopen(STDIN_FILENO, "rb") : gzopen(path, "rbe");
    if (!file)
        return fail_errno(err, "cannot open it");
    int result = read_all(file, text, err);
    gzclose(file);
    return result < 0 ? -1 : input_decode(text, err);
}
