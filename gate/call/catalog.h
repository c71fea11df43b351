// The tools or prompts of all servers under the names that the model sees.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "identity/identity.h"
#include "identity/wire_names.h"

namespace toolgate::gate {

inline constexpr std::string_view status_tool_name = "toolgate_status";

struct CatalogEntry {
  Naming naming;
  std::string definition;  // As its server gave it.
  bool is_available = true;
  std::string pinned;  // Shown in its place, if it has changed since.
  std::string wire_name;

  const Identity& identity() const { return naming.identity; }
  std::string server() const {
    return identity().source() == Source::mcp ? identity().origin() : "";
  }
  const std::string& shown() const { return pinned.empty() ? definition : pinned; }
  std::string listed_definition() const;
};

class Catalog {
 public:
  Catalog() = default;

  // Gives each entry its wire name.
  explicit Catalog(std::vector<CatalogEntry> entries);

  const std::vector<CatalogEntry>& entries() const { return entries_; }

  // Null if there is none.
  const CatalogEntry* by_wire_name(const std::string& name) const {
    return find(wire_names_, name);
  }
  const CatalogEntry* by_identity(const std::string& text) const { return find(identities_, text); }

 private:
  using Index = std::unordered_map<std::string, std::size_t>;

  const CatalogEntry* find(const Index& index, const std::string& key) const;

  std::vector<CatalogEntry> entries_;
  Index wire_names_;
  Index identities_;
};

}  // namespace toolgate::gate
