// What both roles know of MCP: its versions, and its four lists.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

namespace toolgate::mcp {

inline constexpr std::string_view stateless_version = "2026-07-28";
// Those with sessions, oldest first.
inline constexpr std::array<std::string_view, 4> protocol_versions{"2024-11-05", "2025-03-26",
                                                                   "2025-06-18", "2025-11-25"};

// The extensions that the gate knows.
inline constexpr std::string_view tasks_extension = "io.modelcontextprotocol/tasks";
inline constexpr std::string_view apps_extension = "io.modelcontextprotocol/ui";

enum class ListKind : std::uint8_t { tools, prompts, resources, templates };

struct ListSpec {
  ListKind kind;
  std::string_view method;
  std::string_view field;       // Of the result.
  std::string_view key;         // The member that identifies an item.
  std::string_view capability;  // That a server must have declared.
  std::string_view changed;     // The notification.
};

inline constexpr std::array<ListSpec, 4> lists{{
    {ListKind::tools, "tools/list", "tools", "name", "tools", "notifications/tools/list_changed"},
    {ListKind::prompts, "prompts/list", "prompts", "name", "prompts",
     "notifications/prompts/list_changed"},
    {ListKind::resources, "resources/list", "resources", "uri", "resources",
     "notifications/resources/list_changed"},
    {ListKind::templates, "resources/templates/list", "resourceTemplates", "uriTemplate",
     "resources", "notifications/resources/list_changed"},
}};

constexpr const ListSpec& spec_of(ListKind kind) {
  return lists.at(std::to_underlying(kind));
}

}  // namespace toolgate::mcp
