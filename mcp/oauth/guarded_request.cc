#include "mcp/oauth/guarded_request.h"

#include <algorithm>

#include "base/net/http_client.h"
#include "base/text.h"

namespace toolgate::mcp {
namespace {

constexpr Duration guarded_request_timeout = std::chrono::seconds(30);
constexpr std::size_t max_guarded_reply_bytes = std::size_t{1} << 20U;
constexpr int max_guarded_redirects = 3;

constexpr std::string_view too_near =
    "it is on this machine or a private network, and the server that named it is not";

// What became of looking up one request's host.
struct GuardedLookup {
  std::string host;
  Locality named_from;
  Locality found;
  bool was_refused = false;
};

// The addresses that are judged are the ones that are dialled, so a name cannot change in between.
Task<std::vector<std::string>> look_up_in_reach(std::string name, GuardedLookup* lookup) {
  const std::vector<std::string> all = co_await resolve_name(name);
  if (name != lookup->host) co_return all;  // The user's proxy.
  std::vector<std::string> kept = addresses_in_reach(all, lookup->named_from);
  lookup->was_refused = kept.empty() && !all.empty();
  lookup->found = lookup->named_from;
  for (const std::string& address : kept)
    lookup->found = std::min(lookup->found, locality_of(address));
  co_return kept;
}

Task<Result<GuardedReply>> request_once(WebUrl url, Locality named_from, HttpHead head,
                                        std::string body, ReplyPart wanted) {
  GuardedLookup lookup{url.host.host, named_from, locality_of(url.host.host)};
  const auto look_up = [&](std::string name) { return look_up_in_reach(std::move(name), &lookup); };
  HttpClient client({.max_unread_bytes = max_guarded_reply_bytes, .lookup = look_up});
  auto answer = co_await client.send(url, std::move(head), std::move(body));
  if (lookup.was_refused) co_return fail("{}", too_near);
  if (!answer) co_return std::unexpected(answer.error());
  GuardedReply reply{.head = answer->head, .from = lookup.found};
  if (wanted == ReplyPart::head) co_return reply;
  const auto text = co_await answer->read_all(max_guarded_reply_bytes);
  if (!text) co_return std::unexpected(text.error());
  if (const auto json = Json::parse(*text); json && json->is_object()) reply.body = json->raw();
  co_return reply;
}

}  // namespace

Result<WebUrl> check_named_url(const NamedUrl& url) {
  auto parsed = WebUrl::parse(url.text);
  if (!parsed) return fail("\"{}\" is refused: it is no plain http(s) URL", server_says(url.text));
  const Locality locality = locality_of(parsed->host.host);
  if (locality > url.named_from) return fail("{} is refused: {}", parsed->origin(), too_near);
  if (!parsed->is_secure && locality != Locality::loopback)
    return fail("{} is refused: a login needs https, except on loopback", parsed->origin());
  return parsed;
}

std::vector<std::string> addresses_in_reach(std::vector<std::string> addresses,
                                            Locality named_from) {
  std::erase_if(addresses, [&](const std::string& each) { return locality_of(each) > named_from; });
  return addresses;
}

Task<Result<GuardedReply>> guarded_request(NamedUrl url, HttpHead head, std::string body,
                                           ReplyPart wanted) {
  if (!head.find("Accept")) head.set("Accept", "application/json");
  for (int redirects = 0;; ++redirects) {
    const auto place = check_named_url(url);
    if (!place) co_return std::unexpected(place.error());
    auto request = request_once(*place, url.named_from, head, body, wanted);
    auto ended = co_await within(guarded_request_timeout, std::move(request));
    if (!ended) co_return fail("{} does not answer in time", place->origin());
    if (!*ended) co_return fail("cannot ask {}: {}", place->origin(), ended->error().message);
    GuardedReply& reply = **ended;
    const auto location = reply.head.find("Location");
    if (head.method != "GET" || reply.head.status / 100 != 3 || !location)
      co_return std::move(reply);
    if (redirects == max_guarded_redirects)
      co_return fail("{} redirects too often", place->origin());
    url = {place->resolve(*location), reply.from};
  }
}

std::string server_says(std::string_view text) {
  return visible(cut(text, 300));
}

}  // namespace toolgate::mcp
