#include "server/tls.h"

#include "core/buffer.h"
#include "core/log.h"

#include <openssl/err.h>
#include <openssl/pem.h>

enum { MOST_FILE_BYTES = 1 << 20 };

static fr_code read_file(const char *flag, const char *path, fr_arena *arena, const char **out,
                         fr_error *err) {
    fr_buffer text = {0};
    fr_code rc = fr_buffer_read_file(&text, path, MOST_FILE_BYTES, err);
    *out = fr_arena_strdup(arena, fr_buffer_str(&text));
    fr_buffer_free(&text);
    return rc == FR_OK ? FR_OK : fr_error_context(err, "%s", flag);
}

/* The empty passphrase keeps OpenSSL from asking for one on the terminal. */
static EVP_PKEY *parse_key(const char *text) {
    BIO *in = BIO_new_mem_buf(text, -1);
    EVP_PKEY *key = PEM_read_bio_PrivateKey(in, NULL, NULL, (char[]){""});
    BIO_free(in);
    return key;
}

static X509 *parse_certificate(const char *text) {
    BIO *in = BIO_new_mem_buf(text, -1);
    X509 *certificate = PEM_read_bio_X509(in, NULL, NULL, (char[]){""});
    BIO_free(in);
    return certificate;
}

static const char *print_certificate(X509 *certificate, fr_arena *arena) {
    BIO *out = BIO_new(BIO_s_mem());
    char *text = NULL;
    PEM_write_bio_X509(out, certificate);
    long size = BIO_get_mem_data(out, &text);
    const char *copy = fr_arena_copy(arena, text, (size_t)size);
    BIO_free(out);
    return copy;
}

static fr_code check_pair(X509 *certificate, const EVP_PKEY *key, const char *chain_path,
                          const char *key_path, fr_error *err) {
    if (!certificate)
        return fr_fail(err, FR_E_INVALID, "Give a PEM file, with the server's certificate first.",
                       "--tls-cert: %s holds no certificate", chain_path);
    if (!key)
        return fr_fail(err, FR_E_INVALID,
                       "Give a PEM file with no passphrase: `openssl pkey -in KEY` takes one off.",
                       "--tls-key: %s holds no private key that can be read", key_path);
    if (X509_check_private_key(certificate, key) != 1)
        return fr_fail(err, FR_E_INVALID, "The server's own certificate must come first.",
                       "%s is not the key of the certificate in %s", key_path, chain_path);
    /* Ingest must go on, so this is no reason to refuse a start. */
    if (X509_cmp_current_time(X509_get0_notAfter(certificate)) < 0)
        fr_log(FR_LOG_WARNING, "tls", "the certificate in %s has expired; clients will refuse it",
               chain_path);
    return FR_OK;
}

fr_code fr_tls_load(const char *chain_path, const char *key_path, fr_arena *arena,
                    const fr_tls **out, fr_error *err) {
    *out = NULL;
    if (!chain_path && !key_path) return FR_OK;
    if (!chain_path || !key_path)
        return fr_fail(err, FR_E_INVALID, "If one file holds both, name it twice.",
                       "--tls-cert and --tls-key go together");
    fr_tls *tls = FR_ARENA_NEW(arena, fr_tls);
    FR_TRY(read_file("--tls-cert", chain_path, arena, &tls->chain, err));
    FR_TRY(read_file("--tls-key", key_path, arena, &tls->key, err));
    X509 *certificate = parse_certificate(tls->chain);
    EVP_PKEY *key = parse_key(tls->key);
    fr_code rc = check_pair(certificate, key, chain_path, key_path, err);
    if (rc == FR_OK) {
        tls->certificate = print_certificate(certificate, arena);
        *out = tls;
    }
    EVP_PKEY_free(key);
    X509_free(certificate);
    ERR_clear_error();
    return rc;
}
