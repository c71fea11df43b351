#include "base/net/tls.h"

#include <array>
#include <map>

#include "base/net/libssl.h"

namespace toolgate::inline base {
namespace {

constexpr std::size_t max_hello_bytes = std::size_t{64} << 10U;
// Many records at a time, since a system call for each costs more than its cipher.
constexpr std::size_t batch_bytes = std::size_t{256} << 10U;

using Session = std::unique_ptr<SSL, decltype(SSL_free)>;

// The extension is a list of one: two bytes of length, a type, two more of length, and the name.
int note_name(SSL* session, int* /*alert*/, void* /*unused*/) {
  constexpr std::size_t before_name = 5;
  const unsigned char* extension = nullptr;
  std::size_t size = 0;
  if (SSL_client_hello_get0_ext(session, TLSEXT_TYPE_server_name, &extension, &size) == 1) {
    if (size <= before_name) return SSL_CLIENT_HELLO_ERROR;
    static_cast<std::string*>(SSL_get_app_data(session))
        ->assign(extension + before_name, extension + size);
  }
  return SSL_CLIENT_HELLO_RETRY;
}

// Both are made on first use, which takes milliseconds.
SSL_CTX* hello_reader() {
  static SSL_CTX* const context = [] {
    SSL_CTX* made = SSL_CTX_new(TLS_server_method());
    SSL_CTX_set_client_hello_cb(made, note_name, nullptr);
    return made;
  }();
  return context;
}

SSL_CTX* verifying_client(const std::string& more_authorities = "") {
  static auto* const contexts = new std::map<std::string, SSL_CTX*>();
  SSL_CTX*& made = (*contexts)[more_authorities];
  if (made != nullptr) return made;
  made = SSL_CTX_new(TLS_client_method());
  SSL_CTX_set_min_proto_version(made, TLS1_2_VERSION);
  SSL_CTX_set_verify(made, SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_default_verify_paths(made);
  if (!more_authorities.empty()) SSL_CTX_load_verify_file(made, more_authorities.c_str());
  return made;
}

class TlsConnection final : public Connection {
 public:
  TlsConnection(Connection plain, SSL_CTX* context)
      : Connection(std::move(plain)), session_(SSL_new(context), SSL_free) {
    SSL* session = session_.get();
    SSL_set_read_ahead(session, 1);
    SSL_set_default_read_buffer_len(session, batch_bytes);
    SSL_set_options(session, SSL_OP_NO_RENEGOTIATION | SSL_OP_CIPHER_SERVER_PREFERENCE);
    // OpenSSL's usual ciphers, with the quickest first, as browsers have them.
    SSL_set_cipher_list(session, "ECDHE+AES128+AESGCM:ALL:!COMPLEMENTOFDEFAULT:!eNULL");
    SSL_set_ciphersuites(
        session, "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256");
  }

  Task<bool> accept() {
    SSL_set_fd(session_.get(), stream().fd());
    Operation operation = [this] { return SSL_accept(session_.get()); };
    const int status = co_await complete(std::move(operation));
    co_return status == 1;
  }

  Task<Result<>> shake_hands(std::string host) {
    SSL* session = session_.get();
    if (host.starts_with('[')) host = host.substr(1, host.size() - 2);
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host.c_str()) != 1) {
      SSL_ctrl(session, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, host.data());
      if (SSL_set1_host(session, host.c_str()) != 1) co_return fail("TLS cannot be set up");
    }
    SSL_set_fd(session, stream().fd());
    Operation operation = [session] { return SSL_connect(session); };
    const int status = co_await complete(std::move(operation));
    if (status == 1) co_return Result<>();
    const long verdict = SSL_get_verify_result(session);
    if (verdict == X509_V_OK) co_return fail("the TLS handshake failed");
    co_return fail("its certificate is refused: {}", X509_verify_cert_error_string(verdict));
  }

  Task<bool> write(std::string_view bytes) override {
    if (bytes.empty()) co_return true;
    if (records_ == nullptr) SSL_set0_wbio(session_.get(), records_ = BIO_new(BIO_s_mem()));
    ERR_clear_error();
    if (SSL_write(session_.get(), bytes.data(), static_cast<int>(bytes.size())) <= 0)
      co_return false;
    char* sealed = nullptr;
    const auto size = static_cast<std::size_t>(BIO_get_mem_data(records_, &sealed));
    const bool written = co_await Connection::write({sealed, size});
    BIO_reset(records_);
    co_return written;
  }

 protected:
  Task<std::string_view> receive() override {
    std::size_t filled = 0;
    Operation operation = [&] {
      return SSL_read(session_.get(), &buffer_->at(filled), static_cast<int>(batch_bytes - filled));
    };
    for (int count = co_await complete(operation); count > 0; count = operation()) {
      filled += static_cast<std::size_t>(count);
      if (filled == batch_bytes || SSL_has_pending(session_.get()) == 0) break;
    }
    co_return std::string_view(buffer_->data(), filled);
  }

 private:
  using Operation = std::function<int()>;
  using Buffer = std::array<char, batch_bytes>;

  Task<int> complete(Operation operation) {
    while (true) {
      ERR_clear_error();
      const int status = operation();
      const int need = SSL_get_error(session_.get(), status);
      if (need != SSL_ERROR_WANT_READ && need != SSL_ERROR_WANT_WRITE) co_return status;
      const Future<> ready =
          need == SSL_ERROR_WANT_READ ? stream().readable() : stream().writable();
      co_await ready;
    }
  }

  Session session_;
  BIO* records_ = nullptr;  // The session's. After the handshake, what it would send.
  std::unique_ptr<Buffer> buffer_ = std::make_unique_for_overwrite<Buffer>();
};

}  // namespace

Task<Result<std::string>> peek_tls_name(Connection& client) {
  std::string_view bytes = co_await client.peek(1);
  if (bytes.starts_with('\x16')) bytes = co_await client.peek(2);
  if (!bytes.starts_with("\x16\x03")) co_return "";
  if (const auto loaded = libssl(); !loaded) co_return std::unexpected(loaded.error());

  std::string name;
  const Session session(SSL_new(hello_reader()), SSL_free);
  BIO* input = BIO_new(BIO_s_mem());
  SSL_set_bio(session.get(), input, BIO_new(BIO_s_null()));
  SSL_set_app_data(session.get(), &name);
  for (std::size_t fed = 0; fed < bytes.size() && fed < max_hello_bytes;) {
    BIO_write(input, &bytes[fed], static_cast<int>(bytes.size() - fed));
    fed = bytes.size();
    ERR_clear_error();
    const int need = SSL_get_error(session.get(), SSL_accept(session.get()));
    if (need == SSL_ERROR_WANT_CLIENT_HELLO_CB) co_return name;
    if (need != SSL_ERROR_WANT_READ) break;
    bytes = co_await client.peek(fed + 1);
  }
  co_return fail("its TLS hello cannot be read");
}

Task<Result<std::unique_ptr<Connection>>> start_tls(Connection plain, std::string host,
                                                    std::string more_authorities) {
  if (const auto loaded = libssl(); !loaded) co_return std::unexpected(loaded.error());
  auto secured =
      std::make_unique<TlsConnection>(std::move(plain), verifying_client(more_authorities));
  const Result<> shaken = co_await secured->shake_hands(std::move(host));
  if (!shaken) co_return std::unexpected(shaken.error());
  co_return std::move(secured);
}

bool trust_system_authorities(SSL_CTX* context) {
  return libssl() &&
         SSL_CTX_set1_verify_cert_store(context, SSL_CTX_get_cert_store(verifying_client())) == 1;
}

Result<TlsServer> TlsServer::load(const std::string& certificate, const std::string& key) {
  TOOLGATE_CHECK(libssl());
  TlsServer server({SSL_CTX_new(TLS_server_method()), SSL_CTX_free});
  SSL_CTX* context = server.context_.get();
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  if (SSL_CTX_use_certificate_chain_file(context, certificate.c_str()) != 1)
    return fail("{} cannot be read as a certificate in PEM", certificate);
  if (SSL_CTX_use_PrivateKey_file(context, key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context) != 1)
    return fail("{} cannot be read as the key of {}, in PEM", key, certificate);
  return server;
}

Task<Result<std::unique_ptr<Connection>>> TlsServer::accept(Connection plain) const {
  auto secured = std::make_unique<TlsConnection>(std::move(plain), context_.get());
  const bool is_shaken = co_await secured->accept();
  if (!is_shaken) co_return fail("the TLS handshake failed");
  co_return std::move(secured);
}

}  // namespace toolgate::inline base
