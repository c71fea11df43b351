// Holds each server's tools to the definitions with which they were first seen.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "gate/call/catalog.h"
#include "gate/call/channel.h"
#include "gate/gate.h"

namespace toolgate::gate {

class Pins {
 public:
  explicit Pins(const Gate& gate) : gate_(gate) {}

  // Pins the tools that are new, and gives each changed one its pinned definition to show.
  void apply(std::vector<CatalogEntry>& tools, const Settings& settings);
  // As of the last `apply`, by server.
  const std::map<std::string, std::vector<state::Pin>>& changes() const { return changes_; }
  std::vector<std::string> notices() const;
  Task<> accept(std::vector<state::Pin> changes);
  Task<> until_stored();

 private:
  using Key = std::pair<std::string, std::string>;  // The server and the tool.

  void load();
  Task<> save(std::vector<state::Pin> pins, state::IfPinned if_pinned) const;

  const Gate& gate_;
  std::uint64_t loaded_version_ = 0;
  std::map<Key, state::Pin> pins_;
  std::map<Key, std::string> held_;  // Digests of the definitions that last fitted their pins.
  std::map<Key, std::string> seen_;  // So that two gates that see different ones do not take turns.
  std::map<std::string, std::vector<state::Pin>> changes_;
  TaskSet saving_;
};

// Nothing if that would be too long to show.
std::optional<Question> question_about_changes(const std::vector<state::Pin>& changes);

// A definition with one value a line, for a diff.
std::string definition_lines(const std::string& definition);

}  // namespace toolgate::gate
