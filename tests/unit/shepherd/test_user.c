/* Whom a shepherd agrees to become. */
#include "unit.h"

#include <unistd.h>

#include "shepherd/user.h"

static int find(uid_t uid, gid_t gid, struct error *err)
{
    struct arena arena = {0};
    struct identity user;
    JobRecord job = JOB_RECORD__INIT;
    job.uid = uid;
    job.gid = gid;
    int result = user_find(&user, &job, &arena, err);
    arena_free(&arena);
    return result;
}

TEST(an_id_that_would_leave_the_agents_own_in_place_is_refused)
{
    struct error err;
    assert_int_equal(find(geteuid(), getegid(), &err), 0);
    assert_int_equal(find(geteuid(), (gid_t)-1, &err), -1);
    assert_int_equal(find((uid_t)-1, getegid(), &err), -1);
    assert_contains(err.message, "no user or group has the id 4294967295");
}
