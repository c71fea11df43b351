#include "state/workspace/server_command.h"

#include "base/digest.h"
#include "base/json.h"
#include "base/os/files.h"
#include "base/text.h"
#include "ruleset/engine/launchers.h"

namespace toolgate::state {
namespace {

constexpr auto npos = std::string_view::npos;

std::string_view package_in(std::string_view word) {
  constexpr std::string_view modules = "node_modules/";
  if (const std::size_t at = word.rfind(modules); at != npos) {
    const auto folders = split(word.substr(at + modules.size()), '/');
    const bool is_scope = folders[0].starts_with('@') || folders[0] == ".bin";
    return is_scope && folders.size() > 1 ? folders[1] : folders[0];
  }
  std::string_view name = base_name(word);
  name = name.substr(0, name.find_first_of("@=", 1));
  for (const std::string_view extension : {".js", ".mjs", ".cjs", ".ts", ".py", ".sh"}) {
    if (name.ends_with(extension)) name.remove_suffix(extension.size());
  }
  return name;
}

}  // namespace

Result<std::string> expand_variables(std::string_view text, const Environment& environment) {
  std::string expanded;
  for (std::size_t start = 0; (start = text.find("${")) != npos;) {
    const std::size_t end = text.find('}', start);
    if (end == npos) break;
    const std::string_view name = text.substr(start + 2, end - start - 2);
    const auto value = environment.find(name);
    if (value == environment.end()) {
      return fail("the variable {} is not set in toolgate's environment", visible(name));
    }
    expanded.append(text.substr(0, start)).append(value->second);
    text.remove_prefix(end + 1);
  }
  return expanded.append(text);
}

Result<Command> server_command(const ServerSettings& server, Spelling spelling,
                               const Environment& environment) {
  Command command{.words = server.args,
                  .environment = {server.env.begin(), server.env.end()},
                  .cwd = server.cwd};
  command.words.insert(command.words.begin(), server.command);
  std::vector<std::string*> fields{&command.cwd};
  for (auto& [name, value] : command.environment) fields.push_back(&value);
  if (spelling == Spelling::from_policy) {
    for (std::string& word : command.words) fields.push_back(&word);
  }
  for (std::string* field : fields) {
    auto expanded = expand_variables(*field, environment);
    TOOLGATE_CHECK(expanded);
    *field = std::move(*expanded);
  }
  return command;
}

std::string server_fingerprint(const ServerSettings& server, const Command& command,
                               const std::string& project) {
  JsonObject variables;
  for (const auto& [name, value] : server.env) variables.string(name, value);
  return sha256(
      {json_string_array(command.words), variables.take(), relative_path(command.cwd, project)});
}

std::string default_server_name(const std::vector<std::string>& words) {
  const std::string_view name = package_in(words.at(launching_words(words) - 1));
  // It may be a whole line for a shell.
  return std::string(name.empty() || name.contains(' ') ? "server" : name);
}

}  // namespace toolgate::state
