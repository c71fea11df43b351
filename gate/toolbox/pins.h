// Holds each server to the tools, the apps and the instructions with which it was first seen.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "gate/call/catalog.h"
#include "gate/call/channel.h"
#include "gate/gate.h"

namespace toolgate::gate {

inline constexpr std::string_view app_scheme = "ui://";

class Pins {
 public:
  explicit Pins(const Gate& gate) : gate_(gate) {}

  // Pins what is met for the first time. Gives each changed tool its pinned definition to show, and
  // puts the pinned instructions, which are by server, in place of changed ones.
  void apply(std::vector<CatalogEntry>& tools, std::map<std::string, std::string>& instructions,
             const Settings& settings);
  // From now on, a tool that has no app is pinned as such.
  void expect_apps() { expects_apps_ = true; }
  // From the next `apply` on, the page at this URI is what this result of a read says.
  void see_page(const std::string& server, const std::string& uri, Json result);
  // The same for its entry in the list of resources, whose metadata a client may go by.
  void see_listed_page(const std::string& server, const std::string& uri, const std::string& entry);
  bool has_page_changed(const std::string& server, const std::string& uri) const;
  // Some servers add tools just after their start. From now on, a new one is a change.
  void end_first_meeting(const std::string& server) { first_meetings_.erase(server); }
  // As of the last `apply`, by server.
  const std::map<std::string, std::vector<state::Pin>>& changes() const { return changes_; }
  std::vector<std::string> notices() const;
  Task<> accept(std::vector<state::Pin> changes);
  Task<> until_stored();

 private:
  using Key = std::pair<std::string, std::string>;  // The server and the tool.

  void load();
  bool has_tools_of(const std::string& server) const;
  // What is pinned, if the definition differs from that.
  std::optional<std::string> hold(const Key& key, const std::string& definition,
                                  std::vector<state::Pin>& news);
  Task<> save(std::vector<state::Pin> pins, state::IfPinned if_pinned) const;

  const Gate& gate_;
  bool expects_apps_ = false;
  std::uint64_t loaded_version_ = 0;
  std::map<Key, state::Pin> pins_;
  std::map<Key, std::string> pages_;  // What stands for each, as it was last read.
  std::map<Key, std::string> held_;   // Digests of the definitions that last fitted their pins.
  std::map<Key, std::string> seen_;  // So that two gates that see different ones do not take turns.
  std::map<std::string, std::vector<state::Pin>> changes_;
  std::set<std::string> first_meetings_;  // The servers that had no pin before this session.
  TaskSet saving_;
};

// Those members of a tool's `_meta` that lead to its app, as an object.
std::string app_metadata(const std::string& definition);

// Nothing if that would be too long to show.
std::optional<Question> question_about_changes(const std::vector<state::Pin>& changes);

// A definition with one value a line, for a diff.
std::string definition_lines(const std::string& definition);

}  // namespace toolgate::gate
