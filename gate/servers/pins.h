// Holds each server's tools to the definitions with which they were first seen.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "gate/call/catalog.h"
#include "gate/policy/workspace.h"

namespace toolgate {

class Pins {
 public:
  explicit Pins(const Workspace& workspace) : workspace_(workspace) {}

  // Pins the tools that are new, and gives each changed one its pinned definition to show.
  void apply(std::vector<CatalogEntry>& tools, const Settings& settings);
  // As of the last `apply`, by server.
  const std::map<std::string, std::vector<Pin>>& changes() const { return changes_; }
  void accept(std::vector<Pin> changes);
  void store_changed() { is_loaded_ = false; }

 private:
  using Key = std::pair<std::string, std::string>;  // The server and the tool.

  void load();
  void save(const std::vector<Pin>& pins, IfPinned if_pinned) const;

  const Workspace& workspace_;
  bool is_loaded_ = false;
  std::map<Key, Pin> pins_;
  std::map<Key, std::string> held_;  // Digests of the definitions that last fitted their pins.
  std::map<Key, std::string> seen_;  // So that two gates that see different ones do not take turns.
  std::map<std::string, std::vector<Pin>> changes_;
};

// A definition with one value a line, for a diff.
std::string definition_lines(const std::string& definition);

}  // namespace toolgate
