#include "mcp/oauth/issuer_requests.h"

#include <algorithm>
#include <charconv>

#include "base/digest.h"
#include "base/secrets.h"
#include "base/text.h"

namespace toolgate::mcp {
namespace {

constexpr const char* public_client = "none";
constexpr const char* secret_in_header = "client_secret_basic";
constexpr const char* secret_in_form = "client_secret_post";

constexpr double refresh_margin_seconds = 60;
constexpr double longest_token_seconds = 1e9;

constexpr std::string_view final_token_errors[] = {"invalid_grant", "invalid_client",
                                                   "unauthorized_client"};

bool takes_client_method(const AuthorizationServer& server, std::string_view method) {
  return std::ranges::count(server.client_methods, method) > 0;
}

std::string method_with_secret(const AuthorizationServer& server) {
  if (takes_client_method(server, secret_in_header)) return secret_in_header;
  if (takes_client_method(server, secret_in_form)) return secret_in_form;
  return takes_client_method(server, public_client) ? public_client : secret_in_header;
}

std::string issuer_refusal(const GuardedReply& reply, const Secrets& secrets) {
  const std::string error = reply.text("error");
  const std::string why = reply.text("error_description");
  if (error.empty()) return format("the status {}", reply.head.status);
  return server_says(secrets.mask(why.empty() ? error : format("{} ({})", error, why)));
}

Task<Result<OAuthClient>> register_client(const AuthorizationServer& server,
                                          std::string redirect_uri, std::string scope) {
  JsonObject wish;
  wish.string("client_name", "toolgate")
      .string("application_type", redirect_uri.starts_with("https:") ? "web" : "native")
      .raw("redirect_uris", json_string_array({std::move(redirect_uri)}))
      .raw("grant_types", R"(["authorization_code","refresh_token"])")
      .raw("response_types", R"(["code"])")
      .string("token_endpoint_auth_method", takes_client_method(server, public_client)
                                                ? public_client
                                                : method_with_secret(server));
  if (!scope.empty()) wish.string("scope", scope);
  HttpHead head{.method = "POST"};
  head.set("Content-Type", "application/json");
  const auto reply = co_await guarded_request(server.registration_endpoint, head, wish.take());
  if (!reply) co_return std::unexpected(reply.error());
  OAuthClient client{reply->text("client_id"), reply->text("client_secret"),
                     reply->text("token_endpoint_auth_method")};
  if (!reply->succeeded() || client.id.empty()) {
    co_return fail("{} registered no client, and answered with {}", server_says(server.issuer),
                   issuer_refusal(*reply, Secrets()));
  }
  if (client.method.empty()) client.method = method_with_secret(server);
  if (client.secret.empty()) client.method = public_client;
  if (client.method != public_client && client.method != secret_in_header &&
      client.method != secret_in_form)
    co_return fail("the gate cannot prove itself by {}", server_says(client.method));
  co_return client;
}

// 0 if it is not known. Some servers send the number as a string.
double token_lifetime(const GuardedReply& reply) {
  const std::string text = reply.text("expires_in");
  const std::string_view digits = text;
  std::int64_t whole = 0;
  std::from_chars(digits.begin(), digits.end(), whole);
  return std::clamp(reply.json()["expires_in"].number().value_or(static_cast<double>(whole)), 0.0,
                    longest_token_seconds);
}

}  // namespace

Task<Result<OAuthClient>> obtain_client(AuthorizationServer server, OAuthClient configured,
                                        std::string redirect_uri, std::string scope) {
  const bool can_register = !server.registration_endpoint.text.empty();
  const bool is_document = configured.id.starts_with("https://") && configured.secret.empty();
  if (!configured.id.empty() && (!is_document || server.takes_client_documents || !can_register)) {
    configured.method = configured.secret.empty() ? public_client : method_with_secret(server);
    co_return configured;
  }
  if (!can_register) {
    co_return fail(
        "{} does not register clients by itself; register one there, and give the server "
        "oauth = {{ client_id = \"...\" }} in the policy",
        server_says(server.issuer));
  }
  co_return co_await register_client(server, std::move(redirect_uri), std::move(scope));
}

Task<std::expected<LoginRecord, TokenProblem>> request_tokens(LoginRecord login, OAuthForm grant) {
  const auto problem = [](std::string message, bool is_final = false) {
    return std::unexpected(TokenProblem{std::move(message), is_final});
  };
  const OAuthClient& client = login.client;
  const std::string basic = base64(percent_encode(client.id) + ':' + percent_encode(client.secret));
  HttpHead head{.method = "POST"};
  head.set("Content-Type", "application/x-www-form-urlencoded");
  if (client.method == secret_in_header) {
    head.set("Authorization", "Basic " + basic);
  } else {
    grant["client_id"] = client.id;
  }
  if (client.method == secret_in_form) grant["client_secret"] = client.secret;
  grant["resource"] = login.resource;

  const std::int64_t asked_at = login_clock();
  const auto reply = co_await guarded_request(login.token_endpoint, head, encode_form(grant));
  if (!reply) co_return problem(reply.error().message);
  if (!reply->succeeded() || !reply->text("error").empty()) {
    Secrets sent;  // An error may quote them.
    for (const std::string& secret : {login.access_token, login.refresh_token, client.secret, basic,
                                      grant["code"], grant["code_verifier"]}) {
      sent.learn(secret);
      sent.learn(percent_encode(secret));
    }
    co_return problem(
        format("{} answered with {}", server_says(login.issuer), issuer_refusal(*reply, sent)),
        std::ranges::count(final_token_errors, reply->text("error")) > 0);
  }
  auto renewed = with_tokens(std::move(login), *reply, asked_at);
  if (!renewed) co_return problem(renewed.error().message);
  co_return std::move(*renewed);
}

Result<LoginRecord> with_tokens(LoginRecord login, const GuardedReply& reply, std::int64_t now) {
  const std::string shown = server_says(login.issuer);
  if (const std::string type = reply.text("token_type");
      !type.empty() && ascii_lower(type) != "bearer")
    return fail("{} gave a token of the type {}, not Bearer", shown, server_says(type));
  login.access_token = reply.text("access_token");
  const auto fits_header = [](char letter) { return letter > ' ' && letter <= '~'; };
  if (login.access_token.empty() || !std::ranges::all_of(login.access_token, fits_header))
    return fail("{} gave no usable access token", shown);
  if (std::string rotated = reply.text("refresh_token"); !rotated.empty())
    login.refresh_token = std::move(rotated);
  const double lifetime = token_lifetime(reply);
  const double fresh_for = lifetime - std::min(refresh_margin_seconds, lifetime / 2);
  login.refresh_at = lifetime > 0 ? now + static_cast<std::int64_t>(fresh_for * 1000) : 0;
  return login;
}

std::string pkce_challenge(std::string_view verifier) {
  return base64url(raw_sha256(verifier));
}

}  // namespace toolgate::mcp
