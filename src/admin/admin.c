#include "admin/admin.h"

#include <ctype.h>
#include <getopt.h>
#include <libgen.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/version.h"

struct arena memory;

void say(const char *level, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *message = arena_vprintf(&memory, format, args);
    va_end(args);

    struct buf line = {0};
    text_put_printable(&line, message);
    fflush(stdout);
    fprintf(stderr, "berth: %s: %s\n", level, buf_text(&line));
    buf_free(&line);
}

static void say_finding(const char *level, const struct finding *finding)
{
    struct buf text = {0};
    finding_format(finding, &text);
    say(level, "%s", buf_text(&text));
    buf_free(&text);
}

void say_findings(const struct findings *findings)
{
    vec_each (warning, &findings->warnings)
        say_finding("warning", warning);
    vec_each (error, &findings->errors)
        say_finding("error", error);
}

static void print_help(const char *usage, const struct command_option *options)
{
    printf("usage: %s\n\n", usage);
    for (; options->name; options++)
        if (options->help)
            printf("  --%-14s  %s\n",
                   arena_printf(&memory, "%s %s", options->name,
                                options->argument ? options->argument : ""),
                   options->help);
    puts("  --version         print the version\n  --help            print this");
}

static _Noreturn void refuse_usage(const char *command, const char *problem, const char *word)
{
    say("error", "%s '%s': see 'berth %s --help'", problem, word, command);
    exit(2);
}

void options_parse(int argc, char **argv, const char *usage, const struct command_option *options,
                   string_vec *operands)
{
    size_t count = 0;
    while (options[count].name)
        count++;
    struct option *table = ARENA_ARRAY(&memory, struct option, count + 3);
    for (size_t i = 0; i < count; i++)
        table[i] = (struct option){.name = options[i].name, .has_arg = !!options[i].argument};
    table[count] = (struct option){.name = "help", .val = 'h'};
    table[count + 1] = (struct option){.name = "version", .val = 'V'};

    for (int found, row; (found = getopt_long(argc, argv, ":hV", table, &row)) != -1;) {
        if (found == 'h') {
            print_help(usage, options);
            exit(0);
        }
        if (found == 'V') {
            puts(BERTH_VERSION_LINE);
            exit(0);
        }
        if (found == '?')
            refuse_usage(argv[0], "unknown option", argv[optind - 1]);
        if (found == ':')
            refuse_usage(argv[0], "no value for", argv[optind - 1]);
        if (optarg && !*optarg)
            refuse_usage(argv[0], "an empty value for", options[row].name);
        *options[row].value = optarg ? optarg : "";
    }
    for (; optind < argc; optind++) {
        if (!operands)
            refuse_usage(argv[0], "unexpected argument", argv[optind]);
        vec_push(operands, argv[optind]);
    }
}

const char *path_join(const char *directory, const char *name)
{
    return arena_printf(&memory, "%s/%s", text_equal(directory, "/") ? "" : directory, name);
}

/* Resolves the directories, and not the last name: the files that go with a slurm.conf are beside
 * the link, if it is one. */
const char *path_absolute(const char *path)
{
    const char *parent = dirname(arena_strdup(&memory, path));
    const char *name = basename(arena_strdup(&memory, path));
    bool is_dots = text_equal(name, ".") || text_equal(name, "..") || text_equal(name, "/");
    char *resolved = realpath(is_dots ? path : parent, NULL);
    if (!resolved)
        return text_equal(parent, path) ? path : path_join(path_absolute(parent), name);
    const char *result = is_dots ? arena_strdup(&memory, resolved) : path_join(resolved, name);
    free(resolved);
    return result;
}

const char *program_directory(void)
{
    struct error err;
    char *found = own_directory(&err);
    if (!found) {
        say("error", "%s", err.message);
        exit(1);
    }
    const char *directory = arena_strdup(&memory, found);
    free(found);
    return directory;
}

const char *shell_quote(const char *text)
{
    bool is_plain = *text;
    struct buf quoted = {0};
    for (const char *at = text; *at; at++) {
        is_plain = is_plain && (isalnum((unsigned char)*at) || strchr("/._-+@", *at));
        if (*at == '\'')
            buf_puts(&quoted, "'\\''");
        else
            buf_putc(&quoted, *at);
    }
    const char *result = is_plain ? text : arena_printf(&memory, "'%s'", buf_text(&quoted));
    buf_free(&quoted);
    return result;
}

const char *counted(size_t count, const char *noun)
{
    return arena_printf(&memory, "%zu %s%s", count, noun, count == 1 ? "" : "s");
}
