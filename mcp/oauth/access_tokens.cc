#include "mcp/oauth/access_tokens.h"

#include <dlfcn.h>

#include <algorithm>
#include <ctime>

extern "C" {
#include <jose/jws.h>
}

#include "base/async/event_loop.h"
#include "base/digest.h"
#include "base/log.h"
#include "base/text.h"
#include "mcp/oauth/discovery.h"

namespace toolgate::mcp {
namespace {

using namespace std::chrono_literals;

// None of them has a shared secret, for which a public key could be passed off.
constexpr std::string_view token_algorithms[] = {"RS256", "RS384", "RS512", "PS256", "PS384",
                                                 "PS512", "ES256", "ES384", "ES512"};
constexpr std::int64_t clock_slack_seconds = 60;
constexpr std::size_t longest_person_name = 256;
constexpr std::size_t max_known_tokens = 65'536;
// A key that the provider retires is taken for at most so long, or while it cannot be asked.
constexpr std::chrono::seconds keys_stay_fresh = 30s;
constexpr std::chrono::seconds keys_outlast_provider = 1h;
constexpr Duration pause_between_fetches = 1s;

struct Libjose {
  void* library = dlopen("libjose.so.0", RTLD_NOW);

// NOLINTBEGIN(bugprone-macro-parentheses): it declares a member.
#define TOOLGATE_FROM_LIBJOSE(name) \
  decltype(&::name) name = reinterpret_cast<decltype(name)>(dlsym(library, #name))
  // NOLINTEND(bugprone-macro-parentheses)
  TOOLGATE_FROM_LIBJOSE(jose_cfg);
  TOOLGATE_FROM_LIBJOSE(jose_cfg_set_err_func);
  TOOLGATE_FROM_LIBJOSE(jose_jws_ver);
  TOOLGATE_FROM_LIBJOSE(json_delete);
  TOOLGATE_FROM_LIBJOSE(json_loads);
};

const Libjose& libjose() {
  static const Libjose loaded;
  return loaded;
}

bool is_signed_with(Json key, const std::vector<std::string_view>& parts) {
  const Libjose& jose = libjose();
  static jose_cfg_t* const quiet = [&] {
    jose_cfg_t* made = jose.jose_cfg();
    jose.jose_cfg_set_err_func(
        made, [](void*, const char*, int, std::uint64_t, const char*, va_list) {}, nullptr);
    return made;
  }();
  const auto tree_of = [&](const std::string& text) {
    return std::unique_ptr<json_t, decltype(jose.json_delete)>(
        jose.json_loads(text.c_str(), 0, nullptr), jose.json_delete);
  };
  JsonObject whole;
  whole.string("protected", parts[0]).string("payload", parts[1]).string("signature", parts[2]);
  const auto token = tree_of(whole.take());
  const auto jwk = tree_of(std::string(key.raw()));
  return token && jwk && jose.jose_jws_ver(quiet, token.get(), nullptr, jwk.get(), false);
}

// A name such as `realm_access.roles` leads into objects, unless a claim has it whole.
Json claim_named(Json claims, std::string_view name) {
  if (!claims[name].is_missing()) return claims[name];
  for (const std::string_view step : split(name, '.')) claims = claims[step];
  return claims;
}

std::vector<Json> one_or_several(Json claim) {
  if (claim.is_missing() || claim.type() == Json::Type::null) return {};
  return claim.is_array() ? claim.elements() : std::vector{claim};
}

std::chrono::seconds freshness_of(const HttpHead& answer) {
  constexpr std::string_view marker = "max-age=";
  const std::string control = ascii_lower(answer.find("Cache-Control").value_or(""));
  const std::size_t at = control.find(marker);
  if (at == std::string::npos) return keys_stay_fresh;
  return std::clamp(std::chrono::seconds(std::strtol(&control[at + marker.size()], nullptr, 10)),
                    1s, keys_stay_fresh);
}

}  // namespace

Result<Bearer> read_claims(Json claims, const TokenTerms& terms, std::int64_t now) {
  if (!is_same_issuer(claims["iss"].text(), terms.issuer))
    return fail("is from another issuer than {}", terms.issuer);
  if (std::ranges::count(one_or_several(claims["aud"]), terms.audience, &Json::string) == 0)
    return fail("is for another audience than {}", terms.audience);
  const auto expires = claims["exp"].number();
  if (!expires) return fail("has no expiry");
  if (*expires <= static_cast<double>(now)) return fail("has expired");
  if (claims["nbf"].number() > static_cast<double>(now + clock_slack_seconds))
    return fail("is not valid yet");
  if (!claims["cnf"].is_missing()) return fail("is bound to a key, and so is no bearer token");

  Bearer bearer{.name = claim_named(claims, terms.user_claim).text(),
                .expires = static_cast<std::int64_t>(std::min(*expires, 1e15))};
  if (bearer.name.empty() || bearer.name.size() > longest_person_name ||
      visible(bearer.name) != bearer.name)
    return fail("has no usable name in the claim {}", terms.user_claim);
  if (terms.user_claim == "email") bearer.name = ascii_lower(bearer.name);
  if (const Json verified = claims["email_verified"];
      terms.user_claim == "email" && (verified.boolean() == false || verified.string() == "false"))
    return fail("has an email address that the provider has not verified");
  // Or a group's denies would be lost.
  if (!claims["_claim_names"][terms.groups_claim].is_missing())
    return fail("leaves out the groups, since they are too many");
  for (const Json group : one_or_several(claim_named(claims, terms.groups_claim))) {
    auto name = group.string();
    if (!name) return fail("has something other than names in the claim {}", terms.groups_claim);
    bearer.groups.push_back(std::move(*name));
  }
  std::ranges::sort(bearer.groups);
  return bearer;
}

Result<> AccessTokens::check_library() {
  if (libjose().library != nullptr) return {};
  return fail("[gateway] needs libjose (Debian's libjose0)");
}

bool AccessTokens::has_keys() {
  const auto now = std::chrono::steady_clock::now();
  if (now >= stale_at_ && fetching_.empty()) fetching_.start(fetch_and_tell());
  return now < void_at_;
}

Task<std::expected<Bearer, HttpProblem>> AccessTokens::check(std::string token) {
  if (std::chrono::steady_clock::now() >= stale_at_) co_await refresh_keys();
  if (std::chrono::steady_clock::now() >= void_at_)
    co_return std::unexpected(HttpProblem{503, "no token can be checked: " + problem_});
  bool lacks_key = false;
  Result<Bearer> bearer = check_now(token, lacks_key);
  if (lacks_key) {
    co_await refresh_keys();
    bearer = check_now(token, lacks_key);
  }
  if (bearer) co_return std::move(*bearer);
  co_return std::unexpected(HttpProblem{401, "the token " + bearer.error().message});
}

Result<Bearer> AccessTokens::check_now(const std::string& token, bool& lacks_key) {
  const std::int64_t now = std::time(nullptr);
  const std::string digest = raw_sha256(token);
  if (const auto known = known_.find(digest); known != known_.end() && now < known->second.expires)
    return known->second;

  const std::vector<std::string_view> parts = split(token, '.');
  const auto decoded = [&](std::size_t at) {
    return parts.size() == 3 ? from_base64url(parts[at]).value_or("") : "";
  };
  const std::string header_text = decoded(0);
  const std::string claims_text = decoded(1);
  const auto header = Json::parse(header_text);
  const auto claims = Json::parse(claims_text);
  if (!header || !claims) return fail("is no JWT; have the provider issue those for this audience");
  if (std::ranges::count(token_algorithms, (*header)["alg"].text()) == 0 ||
      !(*header)["crit"].is_missing())
    return fail("is not signed with RSA or ECDSA");
  auto bearer = read_claims(*claims, terms_, now);
  TOOLGATE_CHECK(bearer);

  const auto id = (*header)["kid"].string();
  lacks_key = std::ranges::none_of(Json::trusted(keys_)["keys"].elements(), [&](Json key) {
    return key.is_object() && (!id || key["kid"].string() == id) && is_signed_with(key, parts);
  });
  if (lacks_key) return fail("is not signed with a key that the provider publishes");
  if (known_.size() == max_known_tokens) known_.clear();
  return known_[digest] = std::move(*bearer);
}

// All who come meanwhile share one fetch, which begins no sooner than a moment after the last.
Task<> AccessTokens::refresh_keys() {
  if (fetching_.empty()) fetching_.start(fetch_and_tell());
  if (!fetching_.empty()) co_await fetched_.changed();
}

Task<> AccessTokens::fetch_and_tell() {
  const auto rest = tried_at_ + pause_between_fetches - std::chrono::steady_clock::now();
  if (rest.count() > 0) co_await sleep_for(std::chrono::ceil<Duration>(rest));
  const auto in_time = co_await within(3s, fetch_keys());
  tried_at_ = std::chrono::steady_clock::now();
  const Result<> fetched = in_time.value_or(fail("{} does not answer", terms_.issuer));
  if (problem_.empty()) log_failure("the provider's keys cannot be fetched", fetched);
  problem_ = fetched ? "" : fetched.error().message;
  if (!fetched) {
    keys_url_.clear();
    stale_at_ = std::min(tried_at_ + keys_stay_fresh, void_at_);
  }
  fetched_.notify();
}

Task<Result<>> AccessTokens::fetch_keys() {
  if (keys_url_.empty()) {
    const NamedUrl issuer{terms_.issuer, Locality::loopback};
    const auto metadata = co_await fetch_issuer_metadata(issuer);
    if (!metadata) co_return std::unexpected(metadata.error());
    if (!is_same_issuer(metadata->text("issuer"), terms_.issuer))
      co_return fail("it calls itself \"{}\"; make that gateway.issuer",
                     server_says(metadata->text("issuer")));
    keys_url_ = metadata->text("jwks_uri");
  }
  const NamedUrl url{keys_url_, Locality::loopback};
  const HttpHead head{.method = "GET"};
  const auto reply = co_await guarded_request(url, head);
  if (!reply) co_return std::unexpected(reply.error());
  if (!reply->succeeded() || !reply->json()["keys"].is_array())
    co_return fail("{} holds no keys", server_says(keys_url_));
  if (std::exchange(keys_, reply->body) != reply->body) known_.clear();
  stale_at_ = std::chrono::steady_clock::now() + freshness_of(reply->head);
  void_at_ = stale_at_ + keys_outlast_provider;
  co_return Result<>();
}

}  // namespace toolgate::mcp
