// MCP Apps: pages that a tool names by a `ui://` URI, and that its client shows. Servers choose
// such URIs freely, so where a server's tools get its name in front, these do too.
#pragma once

#include "gate/toolbox/toolbox.h"

namespace toolgate::gate {

// A tool or a resource of that server, as JSON, with the gate's URIs.
std::string with_gates_app_uris(std::string item, const ServerSettings& server);

struct AppResource {
  std::string server;
  std::string uri;  // As that server knows it.
};

// Nothing unless the URI is one that the gate made.
std::optional<AppResource> app_resource_of(const std::string& uri, const Settings& settings);

// The result of a read, as if the server had been asked for `shown`.
std::string with_uri_as_asked(const std::string& result, const std::string& own,
                              const std::string& shown);

// An app calls its server's tools by their own names. Null unless just one server with apps has it.
const CatalogEntry* tool_as_app_names_it(const Catalog& catalog, const std::string& name);

}  // namespace toolgate::gate
