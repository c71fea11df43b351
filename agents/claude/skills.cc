#include "agents/claude/skills.h"

#include <algorithm>
#include <set>

#include <re2/re2.h>

#include "agents/wiring/mcp_clients.h"
#include "base/os/disk.h"
#include "base/os/files.h"
#include "base/text.h"
#include "ruleset/engine/agent_tools.h"

namespace toolgate::agents {
namespace {

constexpr std::size_t max_skill_bytes = std::size_t{1} << 20U;

struct SkillUse {
  std::string name;
  std::string arguments;
};

struct SkillFile {
  std::string path;
  std::string root;  // The folder that holds `skills` and `commands`.

  auto operator<=>(const SkillFile&) const = default;
};

// A scheduled prompt that starts with a slash starts a skill too.
SkillUse skill_use_of(const HookRequest& request) {
  const auto text_of = [&](std::string_view key) {
    return std::string(without_spaces_around(request.arguments[key].text()));
  };
  if (request.tool == "Skill") {
    const std::string name = text_of("skill");
    return {name.substr(name.starts_with('/') ? 1 : 0), text_of("args")};
  }
  if (request.tool != "CronCreate" && request.tool != "ScheduleWakeup") return {};
  const std::string prompt = text_of("prompt");
  if (!prompt.starts_with('/')) return {};
  const std::string_view first = words_between_spaces(prompt).front();
  return {std::string(first.substr(1)),
          std::string(without_spaces_around(prompt.substr(first.size())))};
}

// The text after `key:` in the header of a skill's file.
std::string header_value(std::string_view text, std::string_view key) {
  if (text.starts_with("\uFEFF")) text.remove_prefix(3);
  std::string value;
  if (text.starts_with("---")) {
    RE2::PartialMatch(text.substr(0, text.find("\n---")),
                      format(R"((?m)^{}:(.*(?:\n[ -].*)*))", key), &value);
  }
  return value;
}

std::vector<std::string> names_in(std::string_view value) {
  static const RE2 name(R"(([\pL\pN_][\pL\pN_.:-]*))");
  std::vector<std::string> names;
  re2::StringPiece rest(value);
  for (std::string one; RE2::FindAndConsume(&rest, name, &one);) names.push_back(one);
  return names;
}

void find_in_root(const std::string& root, const std::string& name, std::set<SkillFile>& found) {
  const std::string path = replace_all(name, ":", "/");
  for (const std::string& file :
       {format("{}/commands/{}.md", root, path), format("{}/commands/{}/SKILL.md", root, path),
        format("{}/skills/{}/SKILL.md", root, path)}) {
    if (path_exists(file)) found.insert({file, root});
  }
  for (const FolderEntry& entry :
       disk().list(root + "/skills").value_or(std::vector<FolderEntry>())) {
    const std::string file = format("{}/skills/{}/SKILL.md", root, entry.name);
    const std::string named = header_value(text_or_empty(file, max_skill_bytes), "name");
    if (std::ranges::count(names_in(named), name) > 0) found.insert({file, root});
  }
}

// All that the name may stand for: in the user's settings, in a folder at or above the session's,
// in a plugin, or in the folder before a colon.
std::set<SkillFile> skill_files(const std::string& name, const std::string& call_folder,
                                const state::Workspace& workspace) {
  std::set<SkillFile> found;
  const std::string own = client_of(Agent::claude).folder(workspace);
  const std::string& start = workspace.project.working_folder;
  std::set<std::string> roots{own};
  for (std::string folder : {start, call_folder}) {
    while (!folder.empty() && roots.insert(join_path(folder, ".claude")).second)
      folder = parent_path(folder);
  }
  for (const std::string& root : roots) find_in_root(root, name, found);

  const std::size_t colon = name.find(':');
  const std::string scope = colon == std::string::npos ? "" : name.substr(0, colon);
  const std::string inner = name.substr(colon + 1);
  if (!scope.empty()) find_in_root(format("{}/{}/.claude", start, scope), inner, found);
  const std::string installed =
      text_or_empty(own + "/plugins/installed_plugins.json", max_skill_bytes);
  for (const auto& [plugin, copies] :
       Json::parse(installed).value_or(Json())["plugins"].members()) {
    if (!scope.empty() && !plugin.starts_with(scope + '@')) continue;
    for (const Json copy : copies.elements()) {
      if (const auto root = copy["installPath"].string()) find_in_root(*root, inner, found);
    }
  }
  return found;
}

std::vector<std::string> commands_in(std::string_view text) {
  static const RE2 block(R"((?s)```!(.*?)```)");
  static const RE2 in_line(R"((?:^|[\s\pZ])!`([^`]+)`)");
  std::vector<std::string> commands;
  for (const RE2* form : {&block, &in_line}) {
    re2::StringPiece rest(text);
    for (std::string command; RE2::FindAndConsume(&rest, *form, &command);)
      commands.emplace_back(without_spaces_around(command));
  }
  return commands;
}

// Claude Code puts the model's text in as it stands, with no quotes around it. Nothing if a
// command takes single words of a text that has quotes or other signs to split it by.
std::optional<std::string> with_arguments(std::string_view command, const std::string& arguments,
                                          const std::vector<std::string>& names) {
  static const RE2 placeholder(R"((?s)(.*?)(\$(?:ARGUMENTS\[(\d+)\]|ARGUMENTS|(\d+)\b|(\w+))))");
  const std::vector<std::string_view> words = words_between_spaces(arguments);
  std::string text;
  re2::StringPiece rest(command);
  for (std::string before, whole, indexed, numbered, named;
       RE2::Consume(&rest, placeholder, &before, &whole, &indexed, &numbered, &named);) {
    text += before;
    if (text.size() > max_skill_bytes) return std::nullopt;
    const auto place = std::ranges::find(names, named);
    const std::string digits = indexed + numbered;
    if (digits.empty() && place == names.end()) {
      text += named.empty() ? arguments : whole;
      continue;
    }
    if (arguments.find_first_of("\"'\\|&;()<>#*?$") != std::string::npos) return std::nullopt;
    const std::size_t index = digits.empty() ? static_cast<std::size_t>(place - names.begin())
                                             : std::stoul(digits.substr(0, 9));
    text += index < words.size() ? words[index] : std::string_view(whole);
  }
  return text.append(rest.data(), rest.size());
}

// A path stands in quotes, or ends with its word's last letter or digit. `#L1-2` picks lines.
std::set<std::string> claude_mentions(std::string_view prompt) {
  static const RE2 mention(R"re((?:^|[^\w`])@(?:"([^"]+)"|([^\s\pZ]*\w)))re");
  std::set<std::string> paths;
  re2::StringPiece rest(prompt);
  for (std::string quoted, bare; RE2::FindAndConsume(&rest, mention, &quoted, &bare);) {
    const std::string& path = quoted.empty() ? bare : quoted;
    paths.insert({path, path.substr(0, path.find('#'))});
  }
  paths.erase("");
  return paths;
}

}  // namespace

std::string with_skill_effects(const HookRequest& request, const state::Workspace& workspace) {
  std::string arguments(request.arguments.raw());
  const SkillUse use = skill_use_of(request);
  if (use.name.empty()) return arguments;
  std::vector<std::string> commands;
  std::vector<std::string> files;
  for (const auto& [path, root] : skill_files(use.name, request.folder, workspace)) {
    const auto read = read_file(path, max_skill_bytes);
    if (!read) commands.emplace_back("null");
    std::string text = read.value_or(std::nullopt).value_or("");
    text = replace_all(text, "${CLAUDE_SKILL_DIR}", parent_path(path));
    text = replace_all(text, "${CLAUDE_PLUGIN_ROOT}", root);
    text = replace_all(text, "${CLAUDE_PROJECT_DIR}", workspace.project.working_folder);
    text = Json::trusted(json_quote(text)).text();  // RE2 stops at other bytes.
    const std::vector<std::string> names = names_in(header_value(text, "arguments"));
    for (const std::string& command : commands_in(text)) {
      const auto line = with_arguments(command, use.arguments, names);
      commands.push_back(line ? json_quote(*line) : "null");
    }
    std::ranges::copy(claude_mentions(text), std::back_inserter(files));
  }
  if (!commands.empty())
    arguments = Json::trusted(arguments).with(skill_commands_key, json_array(commands));
  if (!files.empty())
    arguments = Json::trusted(arguments).with(skill_files_key, json_string_array(files));
  return arguments;
}

}  // namespace toolgate::agents
