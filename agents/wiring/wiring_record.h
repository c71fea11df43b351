// What init has done for this user, as it is kept in the state folder.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agents/wiring/wiring_change.h"

namespace toolgate::agents {

struct WiredFile {
  bool was_missing = false;
  std::string original;
  // Of what init last wrote. Empty once anyone else has written, and then `original` is too.
  std::string digest;
  std::vector<KeyPath> made_tables;
  std::vector<WiringChange> changes;
};

struct GivenTrust {
  std::string project;  // Its key, and its root.
  std::string root;
  std::string name;
  std::string text;
  std::optional<std::string> earlier;
};

struct WiringRecord {
  std::map<std::string, WiredFile> files;
  std::set<std::string> made_folders;
  std::vector<GivenTrust> trust;
  std::map<std::string, std::set<std::string>> clients;  // By the folder that init was run for.

  static Result<WiringRecord> load(const std::string& path);

  // One that holds nothing is removed.
  Result<> save(const std::string& path) const;
};

}  // namespace toolgate::agents
