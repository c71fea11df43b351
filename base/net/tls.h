// TLS as a client and as a server, and a look at another's hello.
#pragma once

#include <memory>
#include <string>

#include "base/net/connection.h"
#include "base/result.h"

struct ssl_ctx_st;

namespace toolgate::inline base {

// The name in the client's TLS hello, whose bytes are left to be read. Empty if it has none, or
// does not speak TLS.
Task<Result<std::string>> peek_tls_name(Connection& client);

// Shakes hands as a client, and holds the certificate against the system's authorities and `host`.
// `more_authorities` is a file, or empty.
Task<Result<std::unique_ptr<Connection>>> start_tls(Connection plain, std::string host,
                                                    std::string more_authorities = "");

// Makes another library's client trust the same authorities, which are read only once.
bool trust_system_authorities(ssl_ctx_st* context);

class TlsServer {
 public:
  explicit TlsServer(std::shared_ptr<ssl_ctx_st> context) : context_(std::move(context)) {}

  // Both files are PEM. The first holds the whole chain.
  static Result<TlsServer> load(const std::string& certificate, const std::string& key);

  Task<Result<std::unique_ptr<Connection>>> accept(Connection plain) const;

 private:
  std::shared_ptr<ssl_ctx_st> context_;
};

}  // namespace toolgate::inline base
