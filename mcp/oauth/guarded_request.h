// Requests to URLs that a server named. None leads nearer to this machine than that server is.
#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "base/net/address.h"
#include "base/net/http.h"
#include "base/net/web_url.h"

namespace toolgate::mcp {

struct NamedUrl {
  std::string text;
  Locality named_from = Locality::is_public;  // `loopback` for the user's own word.
};

// It must be https, or http on loopback. This judges the host as it is written.
Result<WebUrl> check_named_url(const NamedUrl& url);

// Those of a name's addresses that may be dialled.
std::vector<std::string> addresses_in_reach(std::vector<std::string> addresses,
                                            Locality named_from);

struct GuardedReply {
  HttpHead head;
  std::string body;                     // Empty unless it is a JSON object.
  Locality from = Locality::is_public;  // The furthest that it may have come from.

  bool succeeded() const { return head.status / 100 == 2; }
  Json json() const { return Json::trusted(body); }
  std::string text(std::string_view key) const { return json()[key].text(); }
};

enum class ReplyPart : std::uint8_t { head, whole };

// Within a limit of time and size. Only a GET follows redirects.
Task<Result<GuardedReply>> guarded_request(NamedUrl url, HttpHead head, std::string body = "",
                                           ReplyPart wanted = ReplyPart::whole);

// A server's text, fit for an error.
std::string server_says(std::string_view text);

}  // namespace toolgate::mcp
