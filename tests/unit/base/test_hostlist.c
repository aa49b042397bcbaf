#include "unit.h"

#include "base/file.h"
#include "base/hostlist.h"
#include "base/text.h"

/* The names, joined by commas, or "ERROR: " and the message. */
static const char *expand(struct arena *arena, const char *text, size_t most)
{
    string_vec names = {0};
    struct error err;
    if (hostlist_expand(arena, text, most, &names, &err) < 0) {
        assert_int_equal(names.count, 0);
        return arena_printf(arena, "ERROR: %s", err.message);
    }
    struct buf joined = {0};
    text_join(&joined, names.at, names.count, ",");
    const char *result = arena_strdup(arena, buf_text(&joined));
    buf_free(&joined);
    vec_free(&names);
    return result;
}

static const char *compress(struct arena *arena, const char *text, bool sorted)
{
    string_vec names = {0};
    struct error err;
    assert_int_equal(hostlist_expand(arena, text, HOSTLIST_MOST_NAMES, &names, &err), 0);
    if (sorted)
        hostlist_sort(names.at, names.count);
    struct buf out = {0};
    hostlist_compress(&out, names.at, names.count);
    const char *result = arena_strdup(arena, buf_text(&out));
    buf_free(&out);
    vec_free(&names);
    return result;
}

/* Calls `check` with the three columns of each row below the header. */
static void each_row(const char *path, void (*check)(struct arena *, const char *const *))
{
    struct arena arena = {0};
    struct buf text = {0};
    struct error err;
    string_vec cells = {0};
    assert_int_equal(file_read(path, 1 << 20, &text, &err), 0);
    text_split(&arena, buf_text(&text), "\t\n", &cells);
    assert_true(cells.count > 3 && cells.count % 3 == 0);
    for (size_t i = 3; i < cells.count; i += 3)
        check(&arena, cells.at + i);
    vec_free(&cells);
    buf_free(&text);
    arena_free(&arena);
}

static void check_expansion(struct arena *arena, const char *const *row)
{
    static const char *const differences[][2] = {
        {"n[1-2]-ib", "n1-ib,n2-ib"},
        {"n[1-2].example.org", "n1.example.org,n2.example.org"},
        {"r[1-2]n[1-2]x", "r1n1x,r1n2x,r2n1x,r2n2x"},
        {"n[1-", "ERROR"},
        {"n1]", "ERROR"},
        {"n[1, 2]", "n1,n2"},
    };
    const char *expected = row[1], *got = expand(arena, row[0], 65536);
    for (size_t i = 0; i < ARRAY_LEN(differences); i++)
        if (text_equal(row[0], differences[i][0]))
            expected = differences[i][1];

    if (text_equal(expected, "ERROR"))
        assert_contains(got, "ERROR: invalid host list");
    else if (strstr(row[2], "compare as a set"))
        assert_string_equal(compress(arena, got, true), compress(arena, expected, true));
    else
        assert_string_equal(got, expected);
}

TEST(expansion_matches_slurm)
{
    each_row(SAMPLES_DIR "/hostlist-expand.tsv", check_expansion);
}

static void check_compression(struct arena *arena, const char *const *row)
{
    assert_string_equal(compress(arena, row[0], false), row[1]);
    assert_string_equal(compress(arena, row[0], true), row[2]);
    assert_string_equal(expand(arena, row[1], 100), expand(arena, row[0], 100));
}

TEST(compression_matches_slurm_and_expands_back)
{
    each_row(SAMPLES_DIR "/hostlist-compress.tsv", check_compression);
}

TEST(numbers_inside_a_prefix_sort_by_value)
{
    struct arena arena = {0};
    assert_string_equal(compress(&arena, "r10n1,r2n2,r2n1,r-a", true), "r-a,r2n[1-2],r10n1");
    assert_string_equal(compress(&arena, "n[98-101],n0102", false), "n[98-101,0102]");
    assert_string_equal(compress(&arena, "n09,n010", false), "n[09,010]");
    assert_string_equal(compress(&arena, "", false), "");
    arena_free(&arena);
}

TEST(any_blank_separates_names)
{
    struct arena arena = {0};
    assert_string_equal(expand(&arena, "a b\tc\nd\ve\ff\r", 9), "a,b,c,d,e,f");
    arena_free(&arena);
}

TEST(refusals_name_the_cause)
{
    struct arena arena = {0};
    assert_contains(expand(&arena, "n[1–3]", 9), "en-dash");
    assert_contains(expand(&arena, "n[3-1]", 9), "3-1 runs backwards");
    assert_contains(expand(&arena, "n[1-5],m[1-5]", 9), "limit of 9");
    assert_contains(expand(&arena, "a[0-4294967295]b[0-4294967295]", 9), "limit of 9");
    assert_contains(expand(&arena, "n[1-99999999999999999999]", 9), "brackets hold numbers");
    assert_contains(expand(&arena, arena_printf(&arena, "%0256d", 1), 9), "longer than 255");
    arena_free(&arena);
}
