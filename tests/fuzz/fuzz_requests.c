/* Frames from clients, and the requests in them. The user and root take turns. */
#include "site.h"
#include "wire/frame.h"

void fuzz(char *text, size_t length, struct arena *arena)
{
    struct site site;
    site_open(&site, arena);
    ProtobufCBinaryData body;
    struct error err;
    for (size_t at = 0, turn = 0; frame_find(text + at, length - at, &body, &err) > 0; turn++) {
        at += FRAME_HEADER_BYTES + body.len;
        const Request *request = MESSAGE_UNPACK(arena, request, body.data, body.len);
        if (request)
            site_request(&site, turn % 2 ? 0 : SITE_USER, request);
    }
    site_close(&site);
}
