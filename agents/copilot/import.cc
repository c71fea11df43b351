// Copilot CLI's settings hold rules on URLs only. Those on tools are flags.
#include "agents/adapter.h"
#include "agents/rules/draft.h"
#include "base/text.h"

namespace toolgate::agents {
namespace {

// With no scheme it means https.
Bounds copilots_hosts(std::string_view url) {
  const bool is_plain = url.starts_with("http://");
  if (const std::size_t scheme = url.find("://"); scheme < url.size())
    url.remove_prefix(scheme + 3);
  const std::string host(url.substr(0, url.find('/')));
  if (!parse_pattern(EffectKind::net, host)) return Bounds::unknown(EffectKind::net);
  Bounds bounds{.wide = {host}};
  const std::string_view path = url.substr(host.size());
  if (path.empty() || path == "/" || path == "/*")
    bounds.narrow = {host.contains(':') ? host : host + (is_plain ? ":80" : ":443")};
  bounds.is_exact = !bounds.narrow.empty();
  return bounds;
}

}  // namespace

Result<> import_copilot(std::string_view text, Draft& draft) {
  const auto root = draft.read_json(text);
  TOOLGATE_CHECK(root);
  if ((*root)["deniedUrls"].is_missing() && (*root)["allowedUrls"].is_missing()) {
    return draft.lacks_rules(
        draft.line_of(*root),
        R"(it has no "allowedUrls" or "deniedUrls", as Copilot CLI's settings do)");
  }
  for (const auto& [key, verdict] :
       {std::pair{"deniedUrls", Verdict::deny}, {"allowedUrls", Verdict::allow}}) {
    const Json urls = (*root)[key];
    if (!urls.is_missing() && !urls.is_array())
      return draft.refuse(draft.line_of(urls), format("\"{}\" is not a list", key));
    for (const Json url : urls.elements()) {
      const auto written = url.string();
      if (!written) return draft.refuse(draft.line_of(url), "a URL is a text");
      draft.add({.kind = EffectKind::net,
                 .verdict = verdict,
                 .bounds = copilots_hosts(*written),
                 .line = draft.line_of(url),
                 .shown = json_quote(cut(*written, 200))});
    }
  }
  return {};
}

}  // namespace toolgate::agents
