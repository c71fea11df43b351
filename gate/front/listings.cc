#include "gate/front/listings.h"

#include <unordered_set>

#include "base/invisible.h"
#include "base/text.h"
#include "gate/front/summary.h"

namespace toolgate::gate {
namespace {

std::string marked(const std::string& json) {
  return with_invisible_marked(json).value_or(json);
}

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
  if (kind == mcp::ListKind::tools) return mapped(listed_tools(toolbox), marked);
  if (kind == mcp::ListKind::prompts) return mapped(listed_prompts(toolbox.fleet()), marked);
  return mapped(listed_resources(toolbox.fleet(), kind), marked);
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
  for (const auto& [server, text] : toolbox.instructions()) {
    if (!text.empty()) parts.push_back(format("# Server {}\n\n{}", server, text));
  }
  const std::string quoted = marked(json_quote(join(parts, "\n\n")));
  return Json::trusted(quoted).string().value_or("");
}

}  // namespace toolgate::gate
