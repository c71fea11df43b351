#include "gate/front/apps.h"

#include <algorithm>
#include <set>

#include "base/net/web_url.h"

namespace toolgate::gate {
namespace {

std::string app_uri_start(const ServerSettings& server) {
  return format("{}{}/", app_scheme, percent_encode(server.name));
}

}  // namespace

std::string with_gates_app_uris(std::string item, const ServerSettings& server) {
  if (!server.prefix || !item.contains("ui:")) return item;
  using Path = std::vector<std::string_view>;
  for (const Path& path : {Path{"uri"}, Path{"uriTemplate"}, Path{"_meta", "ui", "resourceUri"},
                           Path{"_meta", "ui/resourceUri"}}) {
    Json value = Json::trusted(item);
    for (const std::string_view key : path) value = value[key];
    const std::string uri = value.text();
    if (!uri.starts_with(app_scheme)) continue;
    item = Json::trusted(item).replacing(
        value, json_quote(app_uri_start(server) + uri.substr(app_scheme.size())));
  }
  return item;
}

std::optional<AppResource> app_resource_of(const std::string& uri, const Settings& settings) {
  if (!uri.starts_with(app_scheme)) return std::nullopt;
  for (const ServerSettings& server : settings.servers) {
    const std::string start = app_uri_start(server);
    if (server.prefix && uri.starts_with(start))
      return AppResource{server.name, format("{}{}", app_scheme, uri.substr(start.size()))};
  }
  return std::nullopt;
}

std::string with_uri_as_asked(const std::string& result, const std::string& own,
                              const std::string& shown) {
  const Json contents = Json::trusted(result)["contents"];
  if (!contents.is_array()) return result;
  std::vector<std::string> renamed;
  for (const Json part : contents.elements()) {
    renamed.push_back(part["uri"].string() == own ? part.with("uri", json_quote(shown))
                                                  : std::string(part.raw()));
  }
  return Json::trusted(result).replacing(contents, json_array(renamed));
}

const CatalogEntry* tool_as_app_names_it(const Catalog& catalog, const std::string& name) {
  std::set<std::string> with_apps;
  for (const CatalogEntry& tool : catalog.entries()) {
    if (app_metadata(tool.definition) != state::nothing_pinned) with_apps.insert(tool.server());
  }
  const CatalogEntry* found = nullptr;
  for (const CatalogEntry& tool : catalog.entries()) {
    if (tool.identity().name() != name || !with_apps.contains(tool.server())) continue;
    if (found != nullptr) return nullptr;
    found = &tool;
  }
  return found;
}

}  // namespace toolgate::gate
