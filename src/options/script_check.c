/* Whether a job script can run at all, and if not, how to mend it. */
#include "base/text.h"
#include "options/parser.h"

static size_t line_number(const char *script, const char *at)
{
    size_t number = 1;
    while ((script = memchr(script, '\n', (size_t)(at - script))))
        script++, number++;
    return number;
}

static int check_start(const char *name, const char *script, struct error *err)
{
    size_t blanks = strspn(script, " \t\f\v\r\n");
    if (!script[blanks])
        return fail(err, ERR_INVALID, "%s: Batch script is empty!", name);
    if (text_starts_with(script, "\xef\xbb\xbf"))
        return fail(err, ERR_INVALID,
                    "%s starts with a byte order mark (U+FEFF), which hides its #! line. Remove it "
                    "with: sed -i '1s/^\\xef\\xbb\\xbf//' FILE",
                    name);
    if (blanks && text_starts_with(script + blanks, "#!"))
        return fail(
            err, ERR_INVALID, "%s:%zu: #! must start the file: remove the blank %s before it", name,
            line_number(script, script + blanks), memchr(script, '\n', blanks) ? "lines" : "space");
    if (!text_starts_with(script, "#!"))
        return fail(err, ERR_INVALID,
                    "%s does not look like a batch script: its first line must name an "
                    "interpreter, such as #!/bin/bash",
                    name);
    return 0;
}

int script_check(const char *name, const char *script, size_t length, struct error *err)
{
    if (text_starts_with(script, "\xff\xfe") || text_starts_with(script, "\xfe\xff") ||
        (length > 2 && (memcmp(script, "#\0!", 3) == 0 || memcmp(script, "\0#\0", 3) == 0)))
        return fail(err, ERR_INVALID, "%s is in UTF-16, which no shell reads: save it as UTF-8",
                    name);
    if (strlen(script) != length)
        return fail(
            err, ERR_INVALID,
            "%s:%zu: a script is text, but here is a NUL byte. To run a program, use --wrap", name,
            line_number(script, script + strlen(script)));
    if (check_start(name, script, err) < 0)
        return -1;

    const char *crlf = strstr(script, "\r\n");
    if (crlf)
        return fail(
            err, ERR_INVALID,
            "%s:%zu: the script has DOS line breaks (\\r\\n), which the shell would take as "
            "part of each command. Convert it with: sed -i 's/\\r$//' FILE",
            name, line_number(script, crlf));
    if (script[strcspn(script, "\r\n")] == '\r')
        return fail(err, ERR_INVALID,
                    "%s:1: the script's lines end in \\r alone. Convert it with: sed -i "
                    "'s/\\r/\\n/g' FILE",
                    name);
    return 0;
}
