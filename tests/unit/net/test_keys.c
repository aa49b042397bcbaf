#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "net/keys.h"
#include "unit.h"

static struct error err;

static char *new_key_file(const struct key *key)
{
    char *path = xstrdup("/tmp/berth-key-XXXXXX");
    close(mkstemp(path));
    assert_int_equal(key_file_write(path, "master", key, &err), 0);
    return path;
}

/* Test case 2 of RFC 4231. HMAC pads a short key with zeros, as this one is. */
TEST(derivation_is_hmac_sha256)
{
    struct key key = key_derive(&(struct key){"Jefe"}, "what do ya want for nothing?");
    assert_memory_equal(key.bytes,
                        "\x5b\xdc\xc1\x46\xbf\x60\x75\x4e\x6a\x04\x24\x26\x08\x95\x75\xc7"
                        "\x5a\x00\x3f\x08\x9d\x27\x39\x83\x9d\xec\x58\xb9\x64\xec\x38\x43",
                        KEY_BYTES);
}

TEST(a_steps_key_opens_nothing_in_another_incarnation)
{
    const struct key host = {"host"};
    struct key key = key_derive_step(&host, 1, "step:7.0.0");
    assert_memory_equal(key.bytes, key_derive_step(&host, 1, "step:7.0.0").bytes, KEY_BYTES);
    assert_memory_not_equal(key.bytes, key_derive_step(&host, 2, "step:7.0.0").bytes, KEY_BYTES);
}

TEST(identities_read_back)
{
    uint32_t generation;
    char *identity = host_identity("gpu-01", 3), *name = host_identity_parse(identity, &generation);
    assert_string_equal(identity, "agent:gpu-01:3");
    assert_string_equal(name, "gpu-01");
    assert_int_equal(generation, 3);
    free(identity);
    free(name);

    const char *others[] = {"master", "step:1.0.0", "agent:n1", "agent::0", "agent:n1:x"};
    for (size_t i = 0; i < ARRAY_LEN(others); i++)
        assert_null(host_identity_parse(others[i], &generation));
}

TEST(a_key_file_reads_back_only_while_private_and_whole)
{
    struct key key, read;
    assert_int_equal(key_generate(&key, &err), 0);
    char *path = new_key_file(&key), *identity = key_file_read(path, &read, &err);
    assert_string_equal(identity, "master");
    assert_memory_equal(&key, &read, sizeof key);

    chmod(path, 0640);
    assert_null(key_file_read(path, &read, &err));
    assert_contains(err.message, "chmod 600");

    file_replace(path, "master 0102\n", 12, 0600, &err);
    assert_null(key_file_read(path, &read, &err));
    assert_contains(err.message, "not a key file");

    unlink(path);
    assert_null(key_file_read(path, &read, &err));
    assert_int_equal(err.code, ERR_NOT_FOUND);
    free(identity);
    free(path);
}

static uint32_t generation_of(const char *path, const char *name)
{
    uint32_t generation;
    assert_int_equal(key_generation_read(path, name, &generation, &err), 0);
    return generation;
}

TEST(revoking_raises_one_hosts_generation)
{
    char *path = new_key_file(&(struct key){0}), *list = xasprintf("%s.generations", path);
    assert_int_equal(generation_of(path, "n1"), 0);
    const char *revoked[] = {"n1", "n10", "n1"};
    for (size_t i = 0; i < ARRAY_LEN(revoked); i++)
        assert_int_equal(key_generation_raise(path, revoked[i], &err), 0);
    assert_int_equal(generation_of(path, "n1"), 2);
    assert_int_equal(generation_of(path, "n10"), 1);
    assert_int_equal(generation_of(path, "n"), 0);

    file_replace(list, "n1 two\n", 7, 0644, &err);
    assert_int_equal(key_generation_read(path, "n2", &(uint32_t){0}, &err), -1);
    assert_contains(err.message, "damaged");
    unlink(list);
    unlink(path);
    free(list);
    free(path);
}
