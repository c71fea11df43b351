#include "base/net/tls_authority.h"

#include <map>

#include "base/digest.h"
#include "base/net/libssl.h"
#include "base/net/url.h"

namespace toolgate::inline base {
namespace {

constexpr long seconds_a_day = 86'400;
constexpr long days_valid = 365;
constexpr std::size_t most_servers_kept = 256;

using SigningKey = std::shared_ptr<EVP_PKEY>;
using Certificate = std::shared_ptr<X509>;
using Extensions = std::initializer_list<std::pair<int, std::string>>;

// It takes a varying number of arguments, which a LibsslFunction cannot pass on.
SigningKey new_signing_key() {
  const auto generate = reinterpret_cast<decltype(&::EVP_PKEY_Q_keygen)>(
      dlsym(libssl().value(), "EVP_PKEY_Q_keygen"));
  return {generate(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free};
}

// With no `issuer` it is its own. Null on failure.
Certificate certify(const std::string& name, EVP_PKEY* key, X509* issuer, EVP_PKEY* issuers_key,
                    Extensions extensions) {
  Certificate made(X509_new(), X509_free);
  X509* own = made.get();
  if (own == nullptr || key == nullptr || issuers_key == nullptr) return nullptr;
  if (issuer == nullptr) issuer = own;
  X509_set_version(own, X509_VERSION_3);
  ASN1_INTEGER_set_int64(X509_get_serialNumber(own), std::stoll(random_hex(7), nullptr, 16) + 1);
  X509_gmtime_adj(X509_getm_notBefore(own), -seconds_a_day);
  X509_gmtime_adj(X509_getm_notAfter(own), days_valid * seconds_a_day);
  X509_NAME_add_entry_by_txt(X509_get_subject_name(own), "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0);
  X509_set_issuer_name(own, X509_get_subject_name(issuer));
  X509_set_pubkey(own, key);
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, own, nullptr, nullptr, 0);
  for (const auto& [kind, value] : extensions) {
    const std::shared_ptr<X509_EXTENSION> extension(
        X509V3_EXT_conf_nid(nullptr, &context, kind, value.c_str()), X509_EXTENSION_free);
    if (!extension || X509_add_ext(own, extension.get(), -1) != 1) return nullptr;
  }
  return X509_sign(own, issuers_key, EVP_sha256()) > 0 ? made : nullptr;
}

}  // namespace

struct TlsAuthority::State {
  SigningKey key = new_signing_key();
  SigningKey servers_key = new_signing_key();
  Certificate own;
  std::map<std::string, TlsServer> servers;
};

const Result<TlsAuthority>& TlsAuthority::of_process() {
  // Never destroyed, since OpenSSL may have cleaned up before.
  static const auto* const authority = new Result<TlsAuthority>(make());
  return *authority;
}

Result<TlsAuthority> TlsAuthority::make() {
  TOOLGATE_CHECK(libssl());
  TlsAuthority made;
  made.state_ = std::make_shared<State>();
  State& state = *made.state_;
  state.own =
      certify("toolgate session " + random_hex(4), state.key.get(), nullptr, state.key.get(),
              {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
               {NID_key_usage, "critical,keyCertSign"},
               {NID_subject_key_identifier, "hash"}});
  const std::shared_ptr<BIO> text(BIO_new(BIO_s_mem()), BIO_free);
  if (!state.own || PEM_write_bio_X509(text.get(), state.own.get()) != 1)
    return fail("OpenSSL cannot make a certificate authority");
  char* start = nullptr;
  const long size = BIO_ctrl(text.get(), BIO_CTRL_INFO, 0, static_cast<void*>(&start));
  made.certificate_.assign(start, static_cast<std::size_t>(size));
  return made;
}

Result<TlsServer> TlsAuthority::server_for(const std::string& host) const {
  auto& servers = state_->servers;
  if (const auto known = servers.find(host); known != servers.end()) return known->second;
  const std::string bare = host.starts_with('[') ? host.substr(1, host.size() - 2) : host;
  // Those stand for each other on a port that is led to the host's.
  const std::string names = host == "localhost" || host == "127.0.0.1" || host == "[::1]"
                                ? "DNS:localhost,IP:127.0.0.1,IP:::1"
                                : (is_address(host) ? "IP:" : "DNS:") + bare;
  const Certificate leaf =
      certify("toolgate", state_->servers_key.get(), state_->own.get(), state_->key.get(),
              {{NID_subject_alt_name, names},
               {NID_ext_key_usage, "serverAuth"},
               {NID_authority_key_identifier, "keyid"}});
  const std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  if (!leaf || SSL_CTX_use_certificate(context.get(), leaf.get()) != 1 ||
      SSL_CTX_use_PrivateKey(context.get(), state_->servers_key.get()) != 1)
    return fail("OpenSSL cannot make a certificate for {}", host);
  if (servers.size() == most_servers_kept) servers.clear();
  return servers.emplace(host, TlsServer(context)).first->second;
}

}  // namespace toolgate::inline base
