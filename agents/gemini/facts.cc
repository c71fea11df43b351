// What the engine knows of Gemini CLI.
#include <algorithm>

#include <re2/re2.h>

#include "base/net/url.h"
#include "base/net/web_url.h"
#include "base/text.h"
#include "ruleset/engine/agent_facts.h"
#include "ruleset/engine/agent_tools.h"

namespace toolgate::inline ruleset {
namespace {

constexpr int max_wrappers = 8;  // Gemini CLI takes off five.

// What stands between the quotes, if the script is one quoted word.
std::optional<std::string> unquoted_script(std::string_view script) {
  const char quote = script.front();
  if (script.size() < 2 || script.back() != quote) return std::nullopt;
  const std::string_view inner = script.substr(1, script.size() - 2);
  std::string text;
  for (std::size_t at = 0; at < inner.size(); ++at) {
    if (inner[at] == quote) return std::nullopt;
    const bool escapes = quote == '"' && inner[at] == '\\' && at + 1 < inner.size() &&
                         std::string_view("\"\\$").contains(inner[at + 1]);
    text += inner[escapes ? ++at : at];
  }
  return text;
}

// Gemini CLI joins pieces in double quotes by rules of its own, and drops the braces of `${…}`.
bool has_unclear_quotes(std::string_view script) {
  static const RE2 first_word_is_whole(R"re((?s)"([^"\\]|\\.)*"([\s;&|].*)?)re");
  return script.starts_with('"') && script.ends_with('"') &&
         (script.contains("${") || !RE2::FullMatch(script, first_word_is_whole));
}

// Whether the line starts with `cmd /c` or PowerShell's `-Command`, which have quotes of their own.
// If so, that is taken off.
bool take_windows_wrapper(std::string_view& line) {
  static const RE2 program(R"((?is)["']?(.*[/\\])?(cmd|powershell|pwsh)(\.exe)?["']?)");
  std::string_view rest = line;
  std::string_view name = take_word(rest);
  if (name.starts_with('"') || name.starts_with('\'')) {
    name = line.substr(0, line.find(name.front(), 1));
    rest = line.substr(std::min(name.size() + 1, line.size()));
  }
  if (!RE2::FullMatch(name, program)) return false;
  for (std::string flag = "-"; flag.starts_with('-') || flag.starts_with('/');) {
    flag = ascii_lower(take_word(rest));
    if (flag != "/c" && flag != "-c" && flag != "-command") continue;
    line = without_spaces_around(rest);
    return true;
  }
  return false;
}

// It takes a leading `bash -c` or the like off a line, and runs all the rest as a line. These are
// the lines that it may run, beyond what a shell would make of `line`.
std::vector<std::optional<std::string>> lines_behind_wrappers(std::string_view line) {
  static const RE2 plainly_quoted(R"((ba)?sh -c ('[^']*'|"[^"$`\\]*"))");
  std::vector<std::optional<std::string>> lines;
  std::string current(line);
  for (int depth = 0; depth < max_wrappers; ++depth) {
    std::string_view rest = without_spaces_around(current);
    const std::string_view whole = rest;
    bool is_shells_reading = false;
    if (take_windows_wrapper(rest)) {
      lines.emplace_back();
    } else {
      const std::string_view program = take_word(rest);
      const std::string name = ascii_lower(program.substr(program.rfind('/') + 1));
      if ((name != "sh" && name != "bash" && name != "zsh") || ascii_lower(take_word(rest)) != "-c")
        break;
      rest = without_spaces_around(rest);
      is_shells_reading = RE2::FullMatch(whole, plainly_quoted);
    }
    if (rest.empty() || rest.starts_with('-') || rest.starts_with('+')) break;
    std::optional<std::string> script(rest);
    if (rest.starts_with('"') || rest.starts_with('\'')) script = unquoted_script(rest);
    if (has_unclear_quotes(rest)) lines.emplace_back();
    if (!script) break;
    const std::string trimmed(without_spaces_around(*script));
    if (!is_shells_reading || trimmed != *script) lines.emplace_back(trimmed);
    current = trimmed;
  }
  return lines;
}

std::set<std::string> decoded_paths(std::string_view written) {
  std::set<std::string> paths;
  for (std::string_view path : {written, without_spaces_around(written)}) {
    if (path.starts_with('@')) {
      paths.emplace(path.substr(1));
      path.remove_prefix(std::min(path.find_first_not_of("/\\", 1), path.size()));
    }
    if (path.starts_with("file://")) path.remove_prefix(std::string_view("file://").size());
    paths.insert({std::string(path), percent_decode(path)});
  }
  return paths;
}

// It gets a file on GitHub from where its plain text is.
std::optional<std::string> plain_text_url(std::string_view url) {
  const auto host = parse_web_url(url);
  if (!url.contains("/blob/") || !host || host->host != "github.com") return std::nullopt;
  return "https://raw.githubusercontent.com";
}

}  // namespace

AgentFacts gemini_facts() {
  using enum Holds;
  return {.name = "gemini",
          .tools = {{"run_shell_command", "command", line, needed, "dir_path"},
                    {"read_file", "file_path", read_path},
                    {"read_many_files", "include", read_glob},
                    {"write_file", "file_path", written_path},
                    {"replace", "file_path", sought_path},
                    {"list_directory", "dir_path", read_path},
                    {"glob", "dir_path", read_path, or_here},
                    {"glob", "pattern", glob, needed, "dir_path"},
                    {"grep_search", "dir_path", read_path, or_here},
                    {"grep_search", "include_pattern", filter, may_lack, "dir_path"},
                    {"web_fetch", "prompt", prose_with_urls, may_lack},
                    {"web_fetch", "url", url, may_lack},
                    {"write_todos"},
                    {"update_topic"}},
          .changing_tools = {{"write_file"},
                             {"replace", ChangeForm::swap, "old_string", "new_string",
                              "allow_multiple"}},
          .secrets = {"~/.gemini/.env", "~/.gemini/a2a-oauth-tokens.json",
                      "~/.gemini/gemini-credentials.json", "~/.gemini/mcp-oauth-tokens*.json",
                      "~/.gemini/oauth_creds.json"},
          .settings_names = {".gemini"},
          .settings_files = {"~/.gemini/settings.json"},
          .relocations = {{"GEMINI_CLI_HOME", ".gemini", ".gemini"}},
          .skills = {{".gemini", "skills"}},
          .notes = {"tmp/*/plans/*.md", "tmp/*/*/plans/*.md", "tmp/*/memory/*.md"},
          .worktrees = "/.gemini/worktrees/",
          .runs_lines_in_bash = true,
          .other_paths = decoded_paths,
          .other_lines = lines_behind_wrappers,
          .other_url = plain_text_url};
}

}  // namespace toolgate::inline ruleset
