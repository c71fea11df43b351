// What a policy declares besides rules.
#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

namespace toolgate {

// `${VAR}` is still unexpanded in every field.
struct ServerSettings {
  std::string name;
  std::string command;  // Empty where the table only holds rules, for `serve -- CMD`.
  std::vector<std::string> args;
  std::map<std::string, std::string> env;
  std::string cwd;  // Absolute; by default the project root, or else the working folder.
  bool prefix = true;
  std::string declared_at;  // "file:line"

  bool operator==(const ServerSettings&) const = default;
};

struct HookSettings {
  std::vector<std::string> command;
  std::string cwd;  // The folder that its policy file is anchored at.
  std::chrono::milliseconds timeout = std::chrono::seconds(30);
  std::string declared_at;
};

struct Settings {
  std::chrono::milliseconds ask_timeout = std::chrono::minutes(5);
  std::vector<ServerSettings> servers;  // In order of name.
};

}  // namespace toolgate
