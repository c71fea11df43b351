// One thing that init does to one file, and how it is taken back.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agents/wiring/settings_edit.h"

namespace toolgate::agents {

struct WiringChange {
  std::string file;
  std::string summary;  // It holds no secret.
  std::string client;   // Empty for a policy, which serves them all.
  std::string project;  // Its root. Empty if the change holds in every project.

  std::optional<std::string> content;  // The whole file, in place of edits.
  // An insertion at the start of a list is the gate's words before a server's command. One
  // that follows an erasure takes that element's place.
  std::vector<SettingsEdit> edits;
  bool is_indivisible = false;  // Half of it would not work.

  // Once it is made: for each edit the JSON that its key had, or else the file's text. Empty for
  // none.
  std::vector<std::string> replaced;
};

// Notes in `change` what it replaces, and in `made` each table and list that is new.
Result<std::string> with_change(std::string text, WiringChange& change, std::vector<KeyPath>& made);

struct TakenBack {
  std::string text;
  bool is_complete = true;  // False if some of it was edited since, and so stays.
};

Result<TakenBack> without_change(std::string text, const WiringChange& change);

Result<std::string> without_empty_tables(const std::string& path, std::string text,
                                         std::vector<KeyPath> keys);

}  // namespace toolgate::agents
