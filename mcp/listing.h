// Paged lists: drained as a client, served as a server.
#pragma once

#include <string>
#include <vector>

#include "base/async/task.h"
#include "base/json.h"
#include "base/result.h"
#include "mcp/client.h"
#include "mcp/protocol.h"

namespace toolgate::mcp {

struct ListItem {
  std::string key;  // Its name, URI or template.
  std::string json;

  bool operator==(const ListItem&) const = default;
};

// Every page. Items with no key, or with one seen before, are left out.
Task<Result<std::vector<ListItem>>> fetch_list(Client& server, ListKind kind);

// The page that the request's `params` ask for. Pages are large, since some clients read only one.
rpc::Reply list_page(ListKind kind, const std::vector<std::string>& items, Json params);

}  // namespace toolgate::mcp
