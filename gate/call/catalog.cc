#include "gate/call/catalog.h"

#include "base/json.h"

namespace toolgate::gate {

std::string CatalogEntry::listed_definition() const {
  return Json::trusted(shown()).with("name", json_quote(wire_name));
}

Catalog::Catalog(std::vector<CatalogEntry> entries) : entries_(std::move(entries)) {
  std::vector<Naming> namings;
  namings.reserve(entries_.size());
  for (const CatalogEntry& entry : entries_) namings.push_back(entry.naming);
  std::vector<std::string> names = wire_names(namings, status_tool_name);
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    entries_[i].wire_name = names[i];
    wire_names_.emplace(std::move(names[i]), i);
    identities_.emplace(entries_[i].identity().text(), i);
  }
}

const CatalogEntry* Catalog::find(const Index& index, const std::string& key) const {
  const auto found = index.find(key);
  return found == index.end() ? nullptr : &entries_[found->second];
}

}  // namespace toolgate::gate
