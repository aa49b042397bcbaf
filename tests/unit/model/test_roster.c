#include "model/roster.h"
#include "unit.h"

static struct association *put(struct roster *roster, const char *account, const char *parent,
                               const char *user, const char *partition)
{
    AssociationRecord record = ASSOCIATION_RECORD__INIT;
    record.account = account;
    record.parent = parent;
    record.user = user;
    record.partition = partition;
    record.shares = 5;
    return roster_put_association(roster, &record);
}

TEST(an_association_keeps_its_address_whether_or_not_it_is_listed)
{
    struct roster *roster = roster_create();
    struct association *user = roster_association(roster, "lab", "ann", "");
    assert_null(roster_find_association(roster, "lab", "ann", ""));
    assert_ptr_equal(user->parent->parent, roster->root);

    assert_ptr_equal(put(roster, "lab", "", "ann", ""), user);
    assert_ptr_equal(roster_find_association(roster, "lab", "ann", ""), user);
    assert_int_equal(user->record->shares, 5);

    roster_remove_association(roster, user);
    assert_null(roster_find_association(roster, "lab", "ann", ""));
    assert_int_equal(user->record->shares, 1);
    assert_string_equal(user->record->user, "ann");
    roster_destroy(roster);
}

TEST(an_account_moves_with_its_users)
{
    struct roster *roster = roster_create();
    struct association *science = put(roster, "science", "", "", "");
    struct association *user = put(roster, "lab", "", "ann", "");
    assert_false(association_is_within(user, science));

    uint64_t layout = roster->layout;
    put(roster, "lab", "science", "", "");
    assert_true(association_is_within(user, science));
    assert_int_equal(roster->root->children.count, 1);
    assert_int_not_equal(roster->layout, layout);
    roster_destroy(roster);
}

TEST(an_association_for_a_partition_counts_only_there)
{
    struct roster *roster = roster_create();
    struct association *in_gpu = put(roster, "lab", "", "ann", "gpu");
    struct association *user = roster_association(roster, "lab", "ann", "");
    assert_ptr_equal(association_in(user, "gpu"), in_gpu);
    assert_ptr_equal(association_in(user, "cpu"), user);
    roster_remove_association(roster, in_gpu);
    assert_ptr_equal(association_in(user, "gpu"), user);
    roster_destroy(roster);
}

TEST(weights_are_for_one_cpu_mebibyte_or_device)
{
    struct tres_names names;
    tres_weights weights = {0};
    struct error err;
    tres_names_init(&names);
    assert_int_equal(tres_weights_parse(&names, "CPU=1.5,Mem=0.25G,GRES/gpu=2", &weights, &err), 0);
    assert_int_equal(weights.at[0].id, TRES_CPU);
    assert_true(weights.at[0].each == 1.5 && weights.at[1].each == 0.25 / 1024);
    assert_int_equal(weights.at[2].id, tres_intern(&names, "gres/gpu"));
    assert_int_equal(tres_weights_parse(&names, "cpu=many", &weights, &err), -1);
    vec_free(&weights);
    tres_names_free(&names);
}
