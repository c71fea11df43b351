// Finds a remote server's authorization server (RFC 9728), and that one's endpoints (RFC 8414).
#pragma once

#include <string>
#include <vector>

#include "mcp/oauth/guarded_request.h"

namespace toolgate::mcp {

struct ProtectedResource {
  std::string resource;  // What tokens are asked for.
  std::vector<std::string> issuers;
  std::string scope;
  Locality from = Locality::is_public;
};

struct AuthorizationServer {
  std::string issuer;  // As its metadata spells it.
  WebUrl authorization_endpoint;
  NamedUrl token_endpoint;
  NamedUrl registration_endpoint;  // Its text may be empty.
  std::vector<std::string> client_methods;
  bool takes_client_documents = false;
  bool sends_issuer = false;
  bool offers_offline_access = false;
};

// Whether a token for `resource` is one for `server`: the same origin, and its path or one above.
bool resource_covers(std::string_view resource, const WebUrl& server);

// Whether they differ at most by a final slash, and so have their metadata in the same place.
bool is_same_issuer(std::string_view one, std::string_view other);

// Where an issuer's metadata may be, in the order to try.
std::vector<std::string> issuer_metadata_urls(const WebUrl& issuer);

// The metadata must name `expected` or, if that is empty, the `issuer` from which it came.
Result<AuthorizationServer> read_issuer_metadata(const GuardedReply& reply,
                                                 const std::string& issuer,
                                                 const std::string& expected = "");

// `metadata` is what the server's challenge names. Its text may be empty.
Task<Result<ProtectedResource>> discover_resource(WebUrl server, NamedUrl metadata);
Task<Result<GuardedReply>> fetch_issuer_metadata(NamedUrl issuer);
Task<Result<AuthorizationServer>> discover_issuer(NamedUrl issuer, std::string expected);

}  // namespace toolgate::mcp
