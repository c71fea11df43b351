#include "gate/servers/resource_routing.h"

#include <algorithm>

namespace toolgate::gate {
namespace {

using mcp::ListKind;

Fleet::Handle by_lists(const std::vector<Fleet::Handle>& servers, std::string_view uri) {
  Fleet::Handle best;
  std::size_t longest = 0;
  for (const Fleet::Handle& server : servers) {
    const auto& resources = server->items(ListKind::resources);
    if (std::ranges::find(resources, uri, &mcp::ListItem::key) != resources.end()) return server;
    for (const mcp::ListItem& item : server->items(ListKind::templates)) {
      const std::string_view fixed = std::string_view(item.key).substr(0, item.key.find('{'));
      if (fixed.size() <= longest || !uri.starts_with(fixed)) continue;
      best = server;
      longest = fixed.size();
    }
  }
  return best;
}

bool lists_scheme(const Upstream& server, std::string_view uri) {
  const std::string_view scheme = uri.substr(0, uri.find(':') + 1);
  const auto has_scheme = [&](const mcp::ListItem& item) { return item.key.starts_with(scheme); };
  return std::ranges::any_of(server.items(ListKind::resources), has_scheme) ||
         std::ranges::any_of(server.items(ListKind::templates), has_scheme);
}

}  // namespace

Task<Fleet::Handle> server_of_resource(Fleet& fleet, std::string uri) {
  co_await fleet.settle();
  std::vector<Fleet::Handle> servers = fleet.servers();
  std::erase_if(servers, [](const Fleet::Handle& server) { return !server->offers("resources"); });
  if (servers.size() == 1) co_return servers.front();
  if (Fleet::Handle known = by_lists(servers, uri)) co_return known;

  std::vector<Task<>> fetches;
  fetches.push_back(fleet.refresh(ListKind::resources));
  fetches.push_back(fleet.refresh(ListKind::templates));
  co_await all_of(std::move(fetches));
  if (Fleet::Handle found = by_lists(servers, uri)) co_return found;
  std::erase_if(servers, [&](const Fleet::Handle& server) { return !lists_scheme(*server, uri); });
  co_return servers.size() == 1 ? servers.front() : nullptr;
}

}  // namespace toolgate::gate
