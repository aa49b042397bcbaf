/* The shepherd's end of its step's claim, which is open on CLAIM_FD. See agent/claim.h. */
#pragma once

#include "base/error.h"
#include "wire/shepherd.pb-c.h"

/* Writes all of the entry or none, since half of one would hide those that follow. */
int claim_append(const ClaimEntry *entry, struct error *err);
