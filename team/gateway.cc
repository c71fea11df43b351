#include "team/gateway.h"

#include "base/text.h"
#include "state/workspace/server_command.h"

namespace toolgate::team {

Result<GatewaySettings> Gateway::checked(const Policy& policy) {
  GatewaySettings settings = policy.settings().gateway.value_or(GatewaySettings());
  for (const std::string& user : policy.settings().users) {
    if (settings.user_claim == "email" && ascii_lower(user) != user)
      return fail("the table for the user {} would never hold; write it in lower case",
                  visible(user));
  }
  TOOLGATE_CHECK(mcp::AccessTokens::check_library());
  for (std::string* text : {&settings.client_id, &settings.client_secret, &settings.webhook}) {
    auto expanded = state::expand_variables(*text, own_environment());
    if (!expanded) return fail("[gateway]: {}", expanded.error().message);
    *text = std::move(*expanded);
  }
  if (const auto issuer = mcp::check_named_url({settings.issuer, Locality::loopback}); !issuer)
    return fail("gateway.issuer: {}", issuer.error().message);
  if (!settings.webhook.empty() && !WebUrl::parse(settings.webhook))
    return fail("gateway.webhook is no http(s) URL");
  const auto url = WebUrl::parse(settings.url);
  if (!url || url->target != mcp::endpoint_path) {
    return fail(
        "gateway.audience is not the URL by which clients reach the gateway, so give that as "
        R"(gateway.url, as in url = "https://gate.example.com{}")",
        mcp::endpoint_path);
  }
  settings.url = url->text();
  return settings;
}

std::string Gateway::page_url(const GatewaySettings& settings) {
  return settings.url.substr(0, settings.url.rfind('/') + 1);
}

Gateway::Gateway(GatewaySettings settings, state::GateKey key, PeoplesGates& people)
    : settings_(std::move(settings)),
      key_(std::move(key)),
      tokens_({settings_.issuer, settings_.audience, settings_.user_claim, settings_.groups_claim}),
      site_(settings_, key_, tokens_, people) {
  if (auto url = WebUrl::parse(settings_.webhook))
    webhook_.emplace(std::move(*url), people.page_url());
  people.common().secrets().learn(settings_.client_secret);
  people.common().secrets().learn(settings_.webhook);
}

void Gateway::extend(mcp::HttpServer::Options& server) {
  const WebUrl url = WebUrl::parse(settings_.url).value();
  mcp::HttpAccess& access = server.access;
  access.provider = &tokens_;
  access.host_names.insert(url.host.host);
  access.challenge =
      format(R"(Bearer resource_metadata="{}{}{}")", url.origin(), metadata_path, url.target);
  if (const std::string scope = mcp::scope_union(join(settings_.scopes, " "), ""); !scope.empty())
    access.challenge += format(R"(, scope="{}")", scope);
  server.site = std::bind_front(&Site::serve, &site_);
}

void Gateway::on_prompt(const state::PostedPrompt& prompt) {
  if (webhook_) webhook_->tell(prompt);
}

}  // namespace toolgate::team
