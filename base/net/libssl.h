// libssl, loaded when TLS is first needed. Linked in, it would add an eighth to each start of the
// gate, and would miss the system's security updates.
#pragma once

#include <dlfcn.h>

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "base/result.h"

namespace toolgate::inline base {

inline Result<void*> libssl() {
  static const Result<void*> library = []() -> Result<void*> {
    void* loaded = dlopen(format("libssl.so.{}", OPENSSL_SHLIB_VERSION).c_str(), RTLD_NOW);
    if (loaded == nullptr) return fail("TLS needs OpenSSL: {}", dlerror());
    return loaded;
  }();
  return library;
}

// To be called only once `libssl` has succeeded.
template <typename Function>
struct LibsslFunction;

template <typename Return, typename... Arguments>
struct LibsslFunction<Return(Arguments...)> {
  const char* name;
  Return (*found)(Arguments...) = nullptr;

  Return operator()(Arguments... arguments) {
    if (found == nullptr) found = reinterpret_cast<decltype(found)>(dlsym(libssl().value(), name));
    return found(arguments...);
  }
};

// Each hides the function of its name, so that code and OpenSSL's macros read as usual.
// NOLINTBEGIN(readability-identifier-naming, bugprone-macro-parentheses): OpenSSL's names.
#define TOOLGATE_FROM_LIBSSL(name)                         \
  inline constinit LibsslFunction<decltype(::name)> name { \
    #name                                                  \
  }
TOOLGATE_FROM_LIBSSL(ASN1_INTEGER_set_int64);
TOOLGATE_FROM_LIBSSL(BIO_ctrl);
TOOLGATE_FROM_LIBSSL(BIO_free);
TOOLGATE_FROM_LIBSSL(BIO_new);
TOOLGATE_FROM_LIBSSL(BIO_s_mem);
TOOLGATE_FROM_LIBSSL(BIO_s_null);
TOOLGATE_FROM_LIBSSL(BIO_write);
TOOLGATE_FROM_LIBSSL(ERR_clear_error);
TOOLGATE_FROM_LIBSSL(EVP_PKEY_free);
TOOLGATE_FROM_LIBSSL(EVP_sha256);
TOOLGATE_FROM_LIBSSL(PEM_write_bio_X509);
TOOLGATE_FROM_LIBSSL(SSL_CTX_check_private_key);
TOOLGATE_FROM_LIBSSL(SSL_CTX_ctrl);
TOOLGATE_FROM_LIBSSL(SSL_CTX_free);
TOOLGATE_FROM_LIBSSL(SSL_CTX_get_cert_store);
TOOLGATE_FROM_LIBSSL(SSL_CTX_load_verify_file);
TOOLGATE_FROM_LIBSSL(SSL_CTX_new);
TOOLGATE_FROM_LIBSSL(SSL_CTX_set_client_hello_cb);
TOOLGATE_FROM_LIBSSL(SSL_CTX_set_default_verify_paths);
TOOLGATE_FROM_LIBSSL(SSL_CTX_set_verify);
TOOLGATE_FROM_LIBSSL(SSL_CTX_use_PrivateKey);
TOOLGATE_FROM_LIBSSL(SSL_CTX_use_PrivateKey_file);
TOOLGATE_FROM_LIBSSL(SSL_CTX_use_certificate);
TOOLGATE_FROM_LIBSSL(SSL_CTX_use_certificate_chain_file);
TOOLGATE_FROM_LIBSSL(SSL_accept);
TOOLGATE_FROM_LIBSSL(SSL_client_hello_get0_ext);
TOOLGATE_FROM_LIBSSL(SSL_connect);
TOOLGATE_FROM_LIBSSL(SSL_ctrl);
TOOLGATE_FROM_LIBSSL(SSL_free);
TOOLGATE_FROM_LIBSSL(SSL_get0_param);
TOOLGATE_FROM_LIBSSL(SSL_get_error);
TOOLGATE_FROM_LIBSSL(SSL_get_ex_data);
TOOLGATE_FROM_LIBSSL(SSL_get_verify_result);
TOOLGATE_FROM_LIBSSL(SSL_has_pending);
TOOLGATE_FROM_LIBSSL(SSL_new);
TOOLGATE_FROM_LIBSSL(SSL_read);
TOOLGATE_FROM_LIBSSL(SSL_set0_wbio);
TOOLGATE_FROM_LIBSSL(SSL_set1_host);
TOOLGATE_FROM_LIBSSL(SSL_set_bio);
TOOLGATE_FROM_LIBSSL(SSL_set_cipher_list);
TOOLGATE_FROM_LIBSSL(SSL_set_ciphersuites);
TOOLGATE_FROM_LIBSSL(SSL_set_default_read_buffer_len);
TOOLGATE_FROM_LIBSSL(SSL_set_ex_data);
TOOLGATE_FROM_LIBSSL(SSL_set_fd);
TOOLGATE_FROM_LIBSSL(SSL_set_options);
TOOLGATE_FROM_LIBSSL(SSL_set_read_ahead);
TOOLGATE_FROM_LIBSSL(SSL_write);
TOOLGATE_FROM_LIBSSL(TLS_client_method);
TOOLGATE_FROM_LIBSSL(TLS_server_method);
TOOLGATE_FROM_LIBSSL(X509V3_EXT_conf_nid);
TOOLGATE_FROM_LIBSSL(X509V3_set_ctx);
TOOLGATE_FROM_LIBSSL(X509_EXTENSION_free);
TOOLGATE_FROM_LIBSSL(X509_NAME_add_entry_by_txt);
TOOLGATE_FROM_LIBSSL(X509_VERIFY_PARAM_set1_ip_asc);
TOOLGATE_FROM_LIBSSL(X509_add_ext);
TOOLGATE_FROM_LIBSSL(X509_free);
TOOLGATE_FROM_LIBSSL(X509_get_serialNumber);
TOOLGATE_FROM_LIBSSL(X509_get_subject_name);
TOOLGATE_FROM_LIBSSL(X509_getm_notAfter);
TOOLGATE_FROM_LIBSSL(X509_getm_notBefore);
TOOLGATE_FROM_LIBSSL(X509_gmtime_adj);
TOOLGATE_FROM_LIBSSL(X509_new);
TOOLGATE_FROM_LIBSSL(X509_set_issuer_name);
TOOLGATE_FROM_LIBSSL(X509_set_pubkey);
TOOLGATE_FROM_LIBSSL(X509_set_version);
TOOLGATE_FROM_LIBSSL(X509_sign);
TOOLGATE_FROM_LIBSSL(X509_verify_cert_error_string);
// NOLINTEND(readability-identifier-naming, bugprone-macro-parentheses)

}  // namespace toolgate::inline base
