// The command line as plain data, from which the man pages and completions are written.
#pragma once

#include <string>
#include <vector>

namespace toolgate::cli {

struct OptionHelp {
  std::string name;   // With its dashes, unless it is a positional word.
  std::string value;  // What it takes, such as FILE. Empty for a flag or a positional word.
  std::string about;
  std::vector<std::string> choices;
  bool is_required = false;
  bool repeats = false;

  bool is_positional() const { return !name.starts_with('-'); }
  bool takes_folder() const { return value == "DIR"; }
  bool takes_file() const { return value == "FILE" || value == "PATH" || name == "FILE"; }
};

struct CommandHelp {
  std::string path;  // Such as "toolgate pins accept".
  std::string name;
  std::string group;  // What one wants to do with it.
  std::string summary;
  std::string example;
  std::vector<OptionHelp> options;
  std::vector<CommandHelp> commands;
  bool takes_program = false;

  // Itself, then all below it.
  std::vector<const CommandHelp*> all() const {
    std::vector<const CommandHelp*> found{this};
    for (const CommandHelp& command : commands) {
      for (const CommandHelp* below : command.all()) found.push_back(below);
    }
    return found;
  }
};

}  // namespace toolgate::cli
