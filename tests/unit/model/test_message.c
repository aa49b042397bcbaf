#include "unit.h"

#include <string.h>

#include "model/message.h"
#include "model/record.pb-c.h"

TEST(a_copy_is_equal_and_borrows_nothing)
{
    struct arena first = {0}, second = {0};
    JobRecord *job = MESSAGE_NEW(&first, job_record);
    job->id = 7;
    job->name = "train";
    job->spec = (ProtobufCBinaryData){3, (uint8_t *)"a\0b"};
    job->script_usage = MESSAGE_NEW(&first, usage);
    job->script_usage->max_rss_kib = 9;
    for (int i = 0; i < 3; i++) {
        MESSAGE_APPEND(&first, job, grants, MESSAGE_NEW(&first, node_grant));
        job->grants[i]->node = arena_printf(&first, "n%d", i);
    }
    struct buf packed = {0}, again = {0};
    message_pack_onto(&packed, job);
    buf_add(&packed, "\xf8\x07\x05", 3); /* field 127, which a later version might have */

    const JobRecord *copy =
        message_copy(&second, MESSAGE_UNPACK(&first, job_record, packed.data, packed.length));
    arena_reset(&first);
    memset(first.next, 'x', first.room);
    message_pack_onto(&again, copy);
    assert_int_equal(again.length, packed.length);
    assert_memory_equal(again.data, packed.data, packed.length);

    buf_free(&packed);
    buf_free(&again);
    arena_free(&first);
    arena_free(&second);
}
