// Commands, their environment and their end.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace toolgate::inline base {

using Environment = std::map<std::string, std::string, std::less<>>;

const Environment& own_environment();

// Empty if it is unset.
std::string environment_variable(std::string_view name);

// The same, and then no program that is started gets it.
std::string take_environment_variable(const std::string& name);

// The same, less the folders on its PATH that are relative or within `folder`. For what runs
// outside the sandbox, since a program that one wrote there would be found first.
Environment environment_avoiding(const std::string& folder);

struct Command {
  std::vector<std::string> words;
  Environment environment;
  std::string cwd;

  bool operator==(const Command&) const = default;
};

inline constexpr std::string_view default_search_path = "/usr/local/bin:/usr/bin:/bin";

// Where the first word leads, by the command's own folder and PATH.
std::optional<std::string> find_program(const Command& command);

struct ExitStatus {
  int code = 0;
  int signal = 0;

  bool succeeded() const { return code == 0 && signal == 0; }
  std::string describe() const;  // "exited with status 3"
};

// The gate holds two descriptors for each brokered connection, but its programs get the usual
// limit.
void raise_file_limit();
void restore_file_limit();

// Replaces this process. It only returns on failure, with errno set.
void execute(const Command& command);

// What a quick program prints, with its errors dropped. Nothing if it fails. Blocks.
std::optional<std::string> output_of(const Command& command, std::string_view input = "");

}  // namespace toolgate::inline base
