#include "gate/front/listings.h"

#include <unordered_set>

#include "base/text.h"
#include "gate/front/summary.h"

namespace toolgate::gate {
namespace {

// Agents hide a server's standard error, but they show its tools.
std::string status_tool(Toolbox& toolbox) {
  return JsonObject()
      .string("name", status_tool_name)
      .string("description", status_text(toolbox))
      .raw("inputSchema", R"({"type":"object","properties":{}})")
      .raw("annotations", R"({"readOnlyHint":true})")
      .take();
}

std::vector<std::string> listed_tools(Toolbox& toolbox) {
  std::vector<std::string> items;
  const Policy& policy = *toolbox.gate().policy();
  for (const CatalogEntry& tool : toolbox.catalog().entries()) {
    if (tool.is_available && policy.judge_tool(tool.identity()).verdict != Verdict::deny) {
      items.push_back(tool.listed_definition());
    }
  }
  if (!toolbox.notices().empty()) items.push_back(status_tool(toolbox));
  return items;
}

std::vector<std::string> listed_prompts(const Fleet& fleet) {
  std::vector<std::string> items;
  const Catalog prompts = fleet.prompts();
  for (const CatalogEntry& prompt : prompts.entries()) {
    if (prompt.is_available) items.push_back(prompt.listed_definition());
  }
  return items;
}

// A URI that two servers list leads to the first, so it is shown once.
std::vector<std::string> listed_resources(const Fleet& fleet, mcp::ListKind kind) {
  std::vector<std::string> items;
  std::unordered_set<std::string_view> seen;
  for (const Fleet::Handle& server : fleet.servers()) {
    if (!server->offers("resources")) continue;
    for (const mcp::ListItem& item : server->items(kind)) {
      if (seen.insert(item.key).second) items.push_back(item.json);
    }
  }
  return items;
}

}  // namespace

std::vector<std::string> listed_items(Toolbox& toolbox, mcp::ListKind kind) {
  if (kind == mcp::ListKind::tools) return listed_tools(toolbox);
  if (kind == mcp::ListKind::prompts) return listed_prompts(toolbox.fleet());
  return listed_resources(toolbox.fleet(), kind);
}

std::string status_text(Toolbox& toolbox) {
  const std::vector<std::string> notices = toolbox.notices();
  if (notices.empty()) return "toolgate has nothing to report.";
  return format(
      "toolgate, the gate in front of these tools, needs the user's attention. Tell them:\n{}",
      cut(join(notices, "\n\n"), 8000));
}

std::string instructions(Toolbox& toolbox) {
  std::vector<std::string> parts{summary_for_model(toolbox)};
  for (const Fleet::Handle& server : toolbox.fleet().servers()) {
    const std::string& own = server->hello().instructions;
    if (own.empty()) continue;
    parts.push_back(format("# Server {}\n\n{}", server->name(), own));
  }
  return join(parts, "\n\n");
}

}  // namespace toolgate::gate
