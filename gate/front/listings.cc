#include "gate/front/listings.h"

#include <unordered_set>

#include "base/invisible.h"
#include "base/text.h"
#include "gate/front/apps.h"
#include "gate/front/summary.h"

namespace toolgate::gate {
namespace {

std::string marked(const std::string& json) {
  return with_invisible_marked(json).value_or(json);
}

// Agents hide a server's standard error, but they show its tools.
std::string status_tool(Toolbox& toolbox) {
  const std::string_view hint =
      toolbox.fleet().lacking_logins().empty() ? "" : "\n\nTo help them log in, call this tool.";
  return JsonObject()
      .string("name", status_tool_name)
      .string("description", status_text(toolbox) + std::string(hint))
      .raw("inputSchema", R"({"type":"object","properties":{}})")
      .raw("annotations", R"({"readOnlyHint":true})")
      .take();
}

std::vector<std::string> listed_tools(Toolbox& toolbox) {
  std::vector<std::string> items;
  const Policy& policy = *toolbox.gate().policy();
  for (const CatalogEntry& tool : toolbox.catalog().entries()) {
    if (tool.is_available && policy.judge_tool(tool.identity()).verdict != Verdict::deny) {
      const ServerSettings* server = policy.settings().server(tool.server());
      items.push_back(server != nullptr ? with_gates_app_uris(tool.listed_definition(), *server)
                                        : tool.listed_definition());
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
std::vector<std::string> listed_resources(Toolbox& toolbox, mcp::ListKind kind) {
  std::vector<std::string> items;
  std::unordered_set<std::string_view> seen;
  for (const Fleet::Handle& server : toolbox.fleet().servers()) {
    const ServerSettings* settings = toolbox.gate().policy()->settings().server(server->name());
    if (!server->offers("resources") || settings == nullptr) continue;
    for (const mcp::ListItem& item : server->items(kind)) {
      std::string shown = with_gates_app_uris(item.json, *settings);
      if (shown != item.json || seen.insert(item.key).second) items.push_back(std::move(shown));
    }
  }
  return items;
}

bool may_take_long(Toolbox& toolbox, const CatalogEntry& tool) {
  const Fleet::Handle server = toolbox.fleet().find(tool.server());
  return (server && server->hello().extends(mcp::tasks_extension)) ||
         toolbox.gate().policy()->judge_tool(tool.identity()).verdict == Verdict::ask;
}

}  // namespace

std::vector<std::string> listed_items(Toolbox& toolbox, mcp::ListKind kind) {
  if (kind == mcp::ListKind::tools) return mapped(listed_tools(toolbox), marked);
  if (kind == mcp::ListKind::prompts) return mapped(listed_prompts(toolbox.fleet()), marked);
  return mapped(listed_resources(toolbox, kind), marked);
}

std::string with_task_support(const std::string& tool_list, Toolbox& toolbox, bool has_tasks) {
  if (!has_tasks && !tool_list.contains("taskSupport")) return tool_list;
  std::vector<std::string> tools;
  for (const Json tool : Json::trusted(tool_list)["tools"].elements()) {
    const CatalogEntry* entry = toolbox.catalog().by_wire_name(tool["name"].text());
    const bool is_optional = tool["execution"]["taskSupport"].string() == "required" ||
                             (has_tasks && entry != nullptr && may_take_long(toolbox, *entry));
    tools.push_back(is_optional ? tool.with("execution", R"({"taskSupport":"optional"})")
                                : std::string(tool.raw()));
  }
  return Json::trusted(tool_list).with("tools", json_array(tools));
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
  return Json::trusted(quoted).text();
}

}  // namespace toolgate::gate
