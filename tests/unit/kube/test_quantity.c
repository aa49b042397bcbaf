#include "unit.h"

#include "kube/document.h"
#include "kube/quantity.h"

static uint64_t amount(const char *text, enum quantity_scale scale)
{
    uint64_t value = 0;
    struct error err;
    if (quantity_parse(text, scale, &value, &err) < 0)
        fail_msg("%s", err.message);
    return value;
}

TEST(every_spelling_is_read)
{
    static const struct {
        const char *text;
        uint64_t value;
    } units[] = {
        {"0", 0},
        {"128974848", 128974848},
        {"129e6", 129000000},
        {"129M", 129000000},
        {"123Mi", 128974848},
        {"128974848000m", 128974848},
        {"1.5Gi", 1610612736},
        {".5Ki", 512},
        {"2.", 2},
        {"+3k", 3000},
        {"1E3", 1000},
        {"12e+2", 1200},
        {"1Ti", 1ULL << 40},
        {"1P", 1000000000000000},
    };
    for (size_t i = 0; i < ARRAY_LEN(units); i++)
        assert_int_equal(amount(units[i].text, IN_UNITS), units[i].value);
    assert_int_equal(amount("250m", IN_THOUSANDTHS), 250);
    assert_int_equal(amount("0.1", IN_THOUSANDTHS), 100);
    assert_int_equal(amount("3", IN_THOUSANDTHS), 3000);
}

TEST(a_fraction_is_rounded_up)
{
    assert_int_equal(amount("400m", IN_UNITS), 1);
    assert_int_equal(amount("1n", IN_THOUSANDTHS), 1);
    assert_int_equal(amount("1500u", IN_THOUSANDTHS), 2);
    assert_int_equal(amount("1e-900", IN_UNITS), 1);
    assert_int_equal(amount("1.00000000000000000000000001", IN_UNITS), 2);
}

TEST(a_huge_amount_stays_huge)
{
    assert_int_equal(amount("8Ei", IN_THOUSANDTHS), MOST_QUANTITY);
    assert_int_equal(amount("1E", IN_UNITS), MOST_QUANTITY);
    assert_int_equal(amount("99999999999999999999999999999999999999999Ei", IN_UNITS),
                     MOST_QUANTITY);
    assert_int_equal(amount("1e900", IN_UNITS), MOST_QUANTITY);
}

TEST(what_is_no_quantity_is_refused)
{
    static const char *const wrong[] = {"", ".", "Gi", "-1", "1GB", "1K", "1.2.3", "1 Gi", "1e"};
    for (size_t i = 0; i < ARRAY_LEN(wrong); i++) {
        uint64_t value;
        struct error err;
        assert_int_equal(quantity_parse(wrong[i], IN_UNITS, &value, &err), -1);
        assert_contains(err.message, "is not a quantity");
    }
}

TEST(timestamps_are_read_in_any_zone)
{
    json_t *times = json_pack("{ss ss ss}", "plain", "2001-09-09T01:46:40Z", "zoned",
                              "2001-09-09T03:46:40.25+02:00", "wrong", "yesterday");
    assert_int_equal(doc_time(times, "plain"), 1000000000);
    assert_int_equal(doc_time(times, "zoned"), 1000000000);
    assert_int_equal(doc_time(times, "wrong"), 0);
    assert_int_equal(doc_time(times, "absent"), 0);
    json_decref(times);
}
