/* Who gets in over TCP, and who does not. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "net/openssl.h"
#include "net/tcp.h"
#include "peers.h"

TEST(a_host_with_its_key_is_known_by_name)
{
    struct peer client = {0}, server = {0};
    struct listener *listener = serve(&server);
    connect_peers(&client, &server, listener);
    assert_string_equal(channel_identity(server.channel), "agent:n1:0");
    assert_string_equal(channel_peer_address(server.channel), "127.0.0.1");
    finish(&client, &server, listener);
}

static void assert_refused(const char *identity, struct key key)
{
    struct peer client = {0}, server = {0};
    struct listener *listener = serve(&server);
    dial(&client, listener_port(listener), identity, key);
    channel_send_bytes(client.channel, "secret", 6);
    RUN_UNTIL(client.closed);
    assert_contains(client.why, "does not share the key");
    finish(&client, &server, listener);
    assert_int_equal(client.opened + server.opened + server.frames + server.closed, 0);
}

TEST(a_wrong_key_is_refused)
{
    assert_refused("agent:n1:0", (struct key){{9}});
}

TEST(one_hosts_key_cannot_pose_as_another_host)
{
    assert_refused("agent:n1:0", key_derive(&master, "agent:n2:0"));
}

TEST(a_revoked_identity_is_refused_with_its_true_key)
{
    assert_refused("agent:revoked:0", key_derive(&master, "agent:revoked:0"));
}

/* Drives one end made with plain OpenSSL, and returns whether its handshake succeeded. */
static bool shake_hands(SSL_CTX *context, int fd, bool as_server)
{
    SSL *ssl = SSL_new(context);
    fcntl(fd, F_SETFL, O_NONBLOCK);
    SSL_set_fd(ssl, fd);
    (as_server ? SSL_set_accept_state : SSL_set_connect_state)(ssl);
    int result;
    RUN_UNTIL(SSL_get_error(ssl, result = SSL_do_handshake(ssl)) != SSL_ERROR_WANT_READ);
    SSL_free(ssl);
    SSL_CTX_free(context);
    close(fd);
    return result == 1;
}

TEST(a_tls_client_without_a_key_is_refused)
{
    struct peer server = {0};
    struct listener *listener = serve(&server);
    assert_false(shake_hands(SSL_CTX_new(TLS_client_method()), connect_plain(listener), false));
    finish(NULL, &server, listener);
    assert_int_equal(server.opened, 0);
}

static SSL_CTX *context_with_certificate(void)
{
    EVP_PKEY *key = EVP_EC_gen("P-256");
    X509 *certificate = X509_new();
    X509_gmtime_adj(X509_getm_notBefore(certificate), 0);
    X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
    X509_set_pubkey(certificate, key);
    X509_sign(certificate, key, EVP_sha256());
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    assert_int_equal(SSL_CTX_use_cert_and_key(context, certificate, key, NULL, 1), 1);
    X509_free(certificate);
    EVP_PKEY_free(key);
    return context;
}

TEST(a_server_with_a_certificate_in_place_of_the_key_is_not_believed)
{
    struct peer client = {0};
    struct error err;
    int listening = tcp_listen("127.0.0.1", 0, &err), fd;
    dial(&client, tcp_local_port(listening), "agent:n1:0", key_derive(&master, "agent:n1:0"));
    RUN_UNTIL((fd = accept(listening, NULL, NULL)) >= 0);
    assert_false(shake_hands(context_with_certificate(), fd, true));
    RUN_UNTIL(client.closed);
    assert_int_equal(client.opened, 0);
    assert_contains(client.why, "does not share the key");
    close(listening);
    finish(&client, NULL, NULL);
}

static bool was_dropped(int fd)
{
    char data[256];
    ssize_t count = recv(fd, data, sizeof data, MSG_DONTWAIT);
    return count == 0 || (count < 0 && errno != EAGAIN);
}

TEST(frames_without_tls_get_nothing)
{
    struct peer server = {0};
    struct listener *listener = serve(&server);
    int fd = connect_plain(listener);
    assert_int_equal(write(fd, "\0\0\0\5hello", 9), 9);
    RUN_UNTIL(was_dropped(fd));
    close(fd);
    finish(NULL, &server, listener);
    assert_int_equal(server.opened + server.frames, 0);
}

TEST(a_silent_peer_is_dropped_and_delays_nobody)
{
    struct peer client = {0}, server = {0};
    struct listener *listener = serve(&server);
    int silent = connect_plain(listener);
    connect_peers(&client, &server, listener);
    assert_false(was_dropped(silent));
    RUN_UNTIL(was_dropped(silent));
    assert_int_equal(server.closed + client.closed, 0);
    close(silent);
    finish(&client, &server, listener);
}

TEST(a_closed_port_is_reported_as_closed)
{
    struct peer client = {0}, server = {0};
    struct listener *listener = serve(&server);
    uint16_t port = listener_port(listener);
    listener_close(listener);
    dial(&client, port, "agent:n1:0", master);
    assert_int_equal(client.closed, 0);
    RUN_UNTIL(client.closed);
    assert_contains(client.why, "Connection refused");
    finish(&client, NULL, NULL);
}

TEST(a_name_is_resolved_and_a_dial_can_be_abandoned)
{
    struct peer client = {0}, abandoned = {0}, server = {0};
    struct listener *listener = serve(&server);
    uint16_t port = listener_port(listener);
    struct key key = key_derive(&master, "agent:n1:0");
    const char *hosts[] = {"localhost", "127.0.0.1"};
    for (size_t i = 0; i < ARRAY_LEN(hosts); i++)
        channel_close(
            channel_dial_tls(loop, hosts[i], port, "agent:n1:0", &key, &peer_handlers, &abandoned));
    channel_dial_tls(loop, "localhost", port, "agent:n1:0", &key, &peer_handlers, &client);
    RUN_UNTIL(client.opened && server.opened && abandoned.closed == 2);
    assert_int_equal(abandoned.opened, 0);
    assert_null(abandoned.why);
    finish(&client, &server, listener);
}
