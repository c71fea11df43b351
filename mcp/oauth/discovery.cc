#include "mcp/oauth/discovery.h"

#include <algorithm>

#include "base/text.h"
#include "mcp/oauth/challenge.h"

namespace toolgate::mcp {
namespace {

// Without the query or a final slash.
std::string bare_url_path(const WebUrl& url) {
  std::string path = url.path();
  if (path.ends_with('/')) path.pop_back();
  return path;
}

std::vector<std::string> listed_texts(Json list) {
  std::vector<std::string> texts;
  for (const Json element : list.elements()) {
    if (auto text = element.string()) texts.push_back(std::move(*text));
  }
  return texts;
}

bool lists_text(Json list, std::string_view text) {
  return std::ranges::count(listed_texts(list), text) > 0;
}

// Nothing if none of the URLs has one.
Task<Result<std::optional<GuardedReply>>> first_document(std::vector<std::string> urls,
                                                         Locality named_from) {
  const HttpHead head{.method = "GET"};
  for (const std::string& text : urls) {
    const NamedUrl url{text, named_from};
    auto reply = co_await guarded_request(url, head);
    if (!reply) co_return std::unexpected(reply.error());
    if (reply->succeeded() && !reply->body.empty()) co_return std::move(*reply);
  }
  co_return std::nullopt;
}

Result<ProtectedResource> read_resource_metadata(const GuardedReply& reply, const WebUrl& server) {
  ProtectedResource found{
      .resource = reply.text("resource"),
      .issuers = listed_texts(reply.json()["authorization_servers"]),
      .scope = scope_union(join(listed_texts(reply.json()["scopes_supported"]), " "), ""),
      .from = reply.from};
  if (!resource_covers(found.resource, server))
    return fail("its metadata is for another resource, \"{}\"", server_says(found.resource));
  if (found.issuers.empty()) return fail("its metadata names no authorization server");
  return found;
}

}  // namespace

bool resource_covers(std::string_view resource, const WebUrl& server) {
  const auto named = WebUrl::parse(resource);
  if (!named || resource.contains('#') || named->origin() != server.origin()) return false;
  if (named->target.contains('?')) return named->target == server.target;
  return (bare_url_path(server) + '/').starts_with(bare_url_path(*named) + '/');
}

bool is_same_issuer(std::string_view one, std::string_view other) {
  const auto bare = [](std::string_view url) {
    return url.ends_with('/') ? url.substr(0, url.size() - 1) : url;
  };
  return bare(one) == bare(other);
}

std::vector<std::string> issuer_metadata_urls(const WebUrl& issuer) {
  const std::string origin = issuer.origin();
  const std::string path = bare_url_path(issuer);
  std::vector urls{format("{}/.well-known/oauth-authorization-server{}", origin, path),
                   format("{}/.well-known/openid-configuration{}", origin, path)};
  if (!path.empty()) urls.push_back(format("{}{}/.well-known/openid-configuration", origin, path));
  return urls;
}

Result<AuthorizationServer> read_issuer_metadata(const GuardedReply& reply,
                                                 const std::string& issuer,
                                                 const std::string& expected) {
  const Json json = reply.json();
  const std::string shown = server_says(issuer);
  const std::string named = reply.text("issuer");
  if (named.empty()) return fail("the metadata of {} names no issuer", shown);
  if (!is_same_issuer(named, expected.empty() ? issuer : expected)) {
    return fail(
        "the metadata of {} is for another issuer, \"{}\"; if you trust the one to speak for the "
        "other, make that the server's oauth.issuer",
        shown, server_says(named));
  }
  if (!lists_text(json["code_challenge_methods_supported"], "S256"))
    return fail("{} does not offer PKCE with S256, without which a login is unsafe", shown);
  const auto endpoint = [&](std::string_view key) -> Result<WebUrl> {
    auto url = check_named_url({reply.text(key), reply.from});
    if (!url) return fail("the {} of {}: {}", key, shown, url.error().message);
    return url;
  };
  auto authorization = endpoint("authorization_endpoint");
  TOOLGATE_CHECK(authorization);
  TOOLGATE_CHECK(endpoint("token_endpoint"));
  return AuthorizationServer{
      .issuer = named,
      .authorization_endpoint = std::move(*authorization),
      .token_endpoint = {reply.text("token_endpoint"), reply.from},
      .registration_endpoint = {reply.text("registration_endpoint"), reply.from},
      .client_methods = listed_texts(json["token_endpoint_auth_methods_supported"]),
      .takes_client_documents = json["client_id_metadata_document_supported"].boolean() == true,
      .sends_issuer = json["authorization_response_iss_parameter_supported"].boolean() == true,
      .offers_offline_access = lists_text(json["scopes_supported"], "offline_access")};
}

Task<Result<ProtectedResource>> discover_resource(WebUrl server, NamedUrl metadata) {
  const std::string root = server.origin() + "/.well-known/oauth-protected-resource";
  const std::string path = bare_url_path(server);
  std::vector urls{metadata.text.empty() ? root + path : metadata.text};
  if (metadata.text.empty() && !path.empty()) urls.push_back(root);
  const auto found = co_await first_document(urls, metadata.named_from);
  if (!found) co_return std::unexpected(found.error());
  if (const auto& reply = *found) co_return read_resource_metadata(*reply, server);
  if (!metadata.text.empty())
    co_return fail("its metadata is missing from {}", server_says(metadata.text));
  // Up to MCP 2025-03-26 there was no such document, and a server's origin was its issuer.
  ProtectedResource own{.resource = server.origin() + path, .from = metadata.named_from};
  own.issuers.push_back(server.origin());
  co_return own;
}

Task<Result<GuardedReply>> fetch_issuer_metadata(NamedUrl issuer) {
  const auto url = check_named_url(issuer);
  if (!url) co_return fail("its authorization server {}", url.error().message);
  const auto found = co_await first_document(issuer_metadata_urls(*url), issuer.named_from);
  if (!found) co_return std::unexpected(found.error());
  if (const auto& reply = *found) co_return *reply;
  co_return fail("{} publishes no OAuth metadata", server_says(issuer.text));
}

Task<Result<AuthorizationServer>> discover_issuer(NamedUrl issuer, std::string expected) {
  const auto reply = co_await fetch_issuer_metadata(issuer);
  if (!reply) co_return std::unexpected(reply.error());
  co_return read_issuer_metadata(*reply, issuer.text, expected);
}

}  // namespace toolgate::mcp
