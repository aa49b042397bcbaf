/* Frames from the agent of n1, and the reports in them. */
#include "site.h"
#include "wire/frame.h"

static void take(struct site *site, const Report *report)
{
    switch (report->body_case) {
    case REPORT__BODY_HELLO:
        core_hello(site->core, ++site->last_peer, "n1", "127.0.0.1", report->hello);
        break;
    case REPORT__BODY_HEARTBEAT:
        core_heartbeat(site->core, "n1", report->heartbeat);
        break;
    case REPORT__BODY_SAMPLE:
        core_sample(site->core, "n1", report->sample);
        break;
    case REPORT__BODY_ENDED:
        core_step_ended(site->core, "n1", report->ended);
        break;
    case REPORT__BODY_GPU_FAULT:
        core_gpu_failed(site->core, "n1", report->gpu_fault);
        break;
    default:
        break;
    }
}

void fuzz(char *text, size_t length, struct arena *arena)
{
    struct site site;
    site_open(&site, arena);
    ProtobufCBinaryData body;
    struct error err;
    for (size_t at = 0; frame_find(text + at, length - at, &body, &err) > 0;) {
        at += FRAME_HEADER_BYTES + body.len;
        const Report *report = MESSAGE_UNPACK(arena, report, body.data, body.len);
        core_set_time(site.core, ++site.now);
        if (report)
            take(&site, report);
        site_settle(&site);
    }
    site_close(&site);
}
