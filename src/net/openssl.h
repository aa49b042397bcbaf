/* OpenSSL's headers. They declare a type ERR_STATE, which is an error code in base/error.h. */
#pragma once

#define ERR_STATE OPENSSL_ERR_STATE
#include <openssl/err.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#undef ERR_STATE
