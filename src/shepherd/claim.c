#include "shepherd/claim.h"

#include <unistd.h>

#include "base/file.h"
#include "ledger/step_id.h"
#include "wire/frame.h"

int claim_append(const ClaimEntry *entry, struct error *err)
{
    struct buf frame = {0};
    frame_put(&frame, entry);
    off_t end = lseek(CLAIM_FD, 0, SEEK_CUR);
    int result = write_all(CLAIM_FD, frame.data, frame.length);
    if (result < 0) {
        error_set_errno(err, "cannot write to the spool");
        if (ftruncate(CLAIM_FD, end) == 0)
            lseek(CLAIM_FD, end, SEEK_SET);
    }
    buf_free(&frame);
    return result;
}
