#include "ruleset/engine/agent_tools.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <ranges>
#include <set>
#include <utility>

#include "base/net/url.h"
#include "base/net/web_url.h"
#include "base/text.h"
#include "ruleset/engine/agent_text.h"
#include "ruleset/engine/guards.h"
#include "ruleset/engine/path.h"
#include "ruleset/engine/presets.h"
#include "ruleset/syntax/glob.h"

namespace toolgate {
namespace {

// What an argument holds.
enum class Holds : std::uint8_t {
  nothing,
  read_path,
  written_path,
  edited_path,
  sought_path,  // Edited, and looked for all over the project if it is not there.
  glob,         // Reads the folder in which it starts.
  read_glob,    // Also reads the files that it matches.
  filter,       // Globs for the files that a search reads.
  line,
  url,
  socket,  // A WebSocket's URL, or an object with it.
  prose_with_urls,
  patch,
  sent_paths,      // Read. They may stand in a list or a table, alone or in objects.
  saved_folder,    // Files are saved in it, under names that other arguments give.
  mentioned_path,  // Read, if it is there.
  prose_with_mentions,
};

struct AgentToolRow {
  std::string_view agent;
  std::string_view tool;
  std::string_view argument;
  Holds holds = Holds::nothing;
  IfAbsent if_absent = IfAbsent::unknown_effect;
  std::string_view relative_to;
};

constexpr IfAbsent needed = IfAbsent::unknown_effect;
constexpr IfAbsent may_lack = IfAbsent::no_effect;
constexpr IfAbsent or_here = IfAbsent::working_folder;

constexpr AgentToolRow agent_tool_rows[] = {
    {"claude", "Bash", "command", Holds::line},
    {"claude", "Monitor", "ws", Holds::socket, may_lack},
    {"claude", "Monitor", "command", Holds::line, may_lack},
    {"claude", "Read", "file_path", Holds::read_path},
    {"claude", "Write", "file_path", Holds::written_path},
    {"claude", "Edit", "file_path", Holds::edited_path},
    {"claude", "MultiEdit", "file_path", Holds::edited_path},
    {"claude", "NotebookEdit", "notebook_path", Holds::edited_path},
    {"claude", "Glob", "path", Holds::read_path, or_here},
    {"claude", "Glob", "pattern", Holds::glob, needed, "path"},
    {"claude", "Grep", "path", Holds::read_path, or_here},
    {"claude", "Grep", "glob", Holds::filter, may_lack, "path"},
    {"claude", "LSP", "filePath", Holds::read_path},
    {"claude", "WebFetch", "url", Holds::url},
    {"claude", "TodoWrite"},
    {"claude", "TaskCreate"},
    {"claude", "TaskGet"},
    {"claude", "TaskList"},
    {"claude", "TaskUpdate"},
    {"claude", "ToolSearch"},

    {"codex", "Bash", "command", Holds::line, needed, "workdir"},
    {"codex", "apply_patch", "command", Holds::patch},
    {"codex", "view_image", "path", Holds::read_path},
    {"codex", "update_plan"},

    {"gemini", "run_shell_command", "command", Holds::line, needed, "dir_path"},
    {"gemini", "read_file", "file_path", Holds::read_path},
    {"gemini", "read_many_files", "include", Holds::read_glob},
    {"gemini", "write_file", "file_path", Holds::written_path},
    {"gemini", "replace", "file_path", Holds::sought_path},
    {"gemini", "list_directory", "dir_path", Holds::read_path},
    {"gemini", "glob", "dir_path", Holds::read_path, or_here},
    {"gemini", "glob", "pattern", Holds::glob, needed, "dir_path"},
    {"gemini", "grep_search", "dir_path", Holds::read_path, or_here},
    {"gemini", "grep_search", "include_pattern", Holds::filter, may_lack, "dir_path"},
    {"gemini", "web_fetch", "prompt", Holds::prose_with_urls, may_lack},
    {"gemini", "web_fetch", "url", Holds::url, may_lack},
    {"gemini", "write_todos"},
    {"gemini", "update_topic"},

    {"opencode", "bash", "command", Holds::line, needed, "workdir"},
    {"opencode", "read", "filePath", Holds::read_path},
    {"opencode", "write", "filePath", Holds::written_path},
    {"opencode", "edit", "filePath", Holds::edited_path},
    {"opencode", "multiedit", "filePath", Holds::edited_path},
    {"opencode", "apply_patch", "patchText", Holds::patch},
    {"opencode", "list", "path", Holds::read_path, or_here},
    {"opencode", "glob", "path", Holds::read_path, or_here},
    {"opencode", "glob", "pattern", Holds::glob, needed, "path"},
    {"opencode", "grep", "path", Holds::read_path, or_here},
    {"opencode", "grep", "include", Holds::filter, may_lack, "path"},
    {"opencode", "lsp", "filePath", Holds::read_path},
    {"opencode", "webfetch", "url", Holds::url},
    {"opencode", "todowrite"},
};

// Tools that do more than the gate knows. Agents add such tools often, and name their arguments
// alike, so a row with no tool is for all of them.
constexpr AgentToolRow other_tool_rows[] = {
    {"claude", "", "file_path", Holds::sent_paths, may_lack},
    {"claude", "", "file_paths", Holds::sent_paths, may_lack},
    {"claude", "", "local_path", Holds::sent_paths, may_lack},
    {"claude", "", "scriptPath", Holds::sent_paths, may_lack},
    {"claude", "", "attachments", Holds::sent_paths, may_lack},
    {"claude", "", "files", Holds::sent_paths, may_lack, "root"},
    {"claude", "", "writes", Holds::sent_paths, may_lack},
    {"claude", "", "localDir", Holds::sent_paths, may_lack},
    {"claude", "", "out_dir", Holds::saved_folder, may_lack},
    {"claude", "PowerShell", "command", Holds::line},
    // The hook adds these from the text of a skill.
    {"claude", "", "skill_commands", Holds::line, may_lack},
    {"claude", "", "skill_files", Holds::mentioned_path, may_lack},

    {"codex", "", "items", Holds::sent_paths, may_lack},
    {"codex", "", "referenced_image_paths", Holds::sent_paths, may_lack},

    {"opencode", "task", "prompt", Holds::prose_with_mentions, may_lack},
};

// Where agents keep plans and memories, inside their protected folders.
struct NotesRow {
  std::string_view agent;
  std::string_view folder;
  std::string_view files;
  bool is_in_project = false;
};

constexpr NotesRow notes_rows[] = {
    {"claude", ".claude", "plans/*.md"},        {"claude", ".claude", "projects/*/memory/*.md"},
    {"gemini", ".gemini", "tmp/*/plans/*.md"},  {"gemini", ".gemini", "tmp/*/*/plans/*.md"},
    {"gemini", ".gemini", "tmp/*/memory/*.md"}, {"opencode", ".opencode", "plans/*.md", true},
};

bool is_row_of(const AgentToolRow& row, const Identity& identity) {
  return identity.source() == Source::host && row.agent == identity.origin() &&
         (row.tool.empty() || row.tool == identity.name());
}

// Agents tidy a path before they open it, each in its own way, so every outcome is judged.
std::set<std::string> tidied_paths(std::string_view written, std::string_view agent) {
  std::set<std::string> paths{std::string(written), std::string(without_spaces_around(written))};
  if (agent != "gemini") return paths;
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

// The names before the first that has a wildcard. Nothing if a later one could climb out of them.
std::optional<std::string> start_of_glob(std::string_view pattern) {
  const std::size_t wildcard = pattern.find_first_of("*?[{(!\\");
  if (wildcard == std::string_view::npos) return std::string(pattern);
  const std::string_view rest = pattern.substr(wildcard);
  if (rest.contains("..") || rest.contains("{/") || rest.contains(",/")) return std::nullopt;
  return std::string(pattern.substr(0, pattern.rfind('/', wildcard) + 1));
}

class EffectList {
 public:
  EffectList(const AgentToolRow& row, std::string folder, std::vector<NamedEffect>& effects)
      : row_(row), folder_(std::move(folder)), effects_(effects) {}

  void add(const std::string& text) {
    switch (row_.holds) {
      case Holds::nothing:
        break;
      case Holds::read_path:
      case Holds::sent_paths:
        add_path({EffectKind::read}, text);
        break;
      case Holds::written_path:
      case Holds::saved_folder:
        add_path({EffectKind::write}, text);
        break;
      case Holds::edited_path:
      case Holds::sought_path:
        add_path({EffectKind::read, EffectKind::write}, text);
        break;
      case Holds::glob:
        add_effect(EffectKind::read, start_of_glob(text));
        break;
      case Holds::read_glob:
        add_read_glob(text);
        break;
      case Holds::filter:
        add_filters(text);
        break;
      case Holds::socket:
        add_effect(EffectKind::net, text.starts_with("ws") ? "http" + text.substr(2) : text);
        break;
      case Holds::line:
        add_line(text);
        break;
      case Holds::url:
        add_url(text);
        break;
      case Holds::prose_with_urls:
        add_urls(text);
        break;
      case Holds::patch:
        add_patch(text);
        break;
      case Holds::mentioned_path:
        add_mention(text);
        break;
      case Holds::prose_with_mentions:
        for (const std::string& path : opencode_mentions(text)) add_mention(path);
        break;
    }
  }

  void add_unknown() {
    const bool is_read = row_.holds == Holds::read_path || row_.holds == Holds::glob ||
                         row_.holds == Holds::read_glob || row_.holds == Holds::filter ||
                         row_.holds == Holds::sent_paths || row_.holds == Holds::mentioned_path ||
                         row_.holds == Holds::prose_with_mentions;
    const bool is_net = row_.holds == Holds::url || row_.holds == Holds::socket ||
                        row_.holds == Holds::prose_with_urls;
    const EffectKind other = row_.holds == Holds::line ? EffectKind::exec : EffectKind::write;
    add_effect(is_read ? EffectKind::read : is_net ? EffectKind::net : other, std::nullopt);
  }

 private:
  void add_effect(EffectKind kind, std::optional<std::string> text) {
    const bool is_sought = row_.holds == Holds::sought_path && text && !text->starts_with('/');
    effects_.push_back({kind, std::string(row_.argument), std::move(text), folder_, is_sought});
  }

  void add_path(std::initializer_list<EffectKind> kinds, std::string_view written) {
    for (const std::string& path : tidied_paths(written, row_.agent)) {
      for (const EffectKind kind : kinds) add_effect(kind, path);
    }
  }

  void add_mention(const std::string& path) {
    add_effect(EffectKind::read, path);
    effects_.back().is_mention = true;
  }

  void add_line(const std::string& line) {
    add_effect(EffectKind::exec, line);
    // An agent may trim what a shell would take for part of a word.
    const std::string_view trimmed = without_spaces_around(line);
    const auto is_blank = [](std::string_view text) {
      return text.find_first_not_of(" \t\n") == std::string_view::npos;
    };
    const std::string_view all = line;
    if (!is_blank({all.begin(), trimmed.begin()}) || !is_blank({trimmed.end(), all.end()}))
      add_effect(EffectKind::exec, std::string(trimmed));
    if (row_.agent != "gemini") return;
    for (auto& inner : lines_behind_wrappers(line)) add_effect(EffectKind::exec, std::move(inner));
  }

  void add_url(std::string_view url) {
    add_effect(EffectKind::net, std::string(url));
    if (row_.agent != "gemini" || !url.contains("/blob/")) return;
    // Gemini CLI gets a file on GitHub from where its plain text is.
    if (const auto host = parse_web_url(url); host && host->host == "github.com")
      add_effect(EffectKind::net, "https://raw.githubusercontent.com");
  }

  void add_filter(std::string folder, std::string filter) {
    effects_.push_back({.argument = std::string(row_.argument),
                        .text = std::move(filter),
                        .folder = std::move(folder),
                        .is_filter = true});
  }

  void add_read_glob(const std::string& glob) {
    const auto start = start_of_glob(glob);
    add_effect(EffectKind::read, start);
    if (start && *start != glob) add_filter(*start, "./" + glob.substr(start->size()));
  }

  // Claude Code takes several, between spaces or commas.
  void add_filters(const std::string& text) {
    for (const std::string_view word : words_between_spaces(text)) {
      for (const std::string_view glob : word.contains('{') ? std::vector{word} : split(word, ','))
        add_filter(folder_, std::string(glob));
    }
  }

  void add_urls(std::string prose) {
    const std::size_t known = effects_.size();
    std::ranges::replace_if(prose, [](unsigned char byte) { return byte < ' '; }, ' ');
    for (const std::string_view word : words_between_spaces(prose)) {
      if (!word.contains("://")) continue;
      // With anything in front it may be no URL to the agent, or one that the gate cannot see.
      const bool is_whole = scheme_of(word) == Scheme::web && word.find("://") == word.rfind("://");
      if (scheme_of(word) == Scheme::web) add_url(word);
      if (!is_whole) add_unknown();
    }
    if (effects_.size() == known) add_unknown();
  }

  // A line of context that looks like a heading counts as one, since patchers trim some lines.
  void add_patch(std::string_view patch) {
    const std::size_t known = effects_.size();
    std::string_view updated;
    for (const std::string_view whole_line : split(patch, '\n')) {
      std::string_view line = without_spaces_around(whole_line);
      const auto takes = [&](std::string_view heading) {
        if (!line.starts_with(heading)) return false;
        line.remove_prefix(heading.size());
        if (line.starts_with(' ')) line.remove_prefix(1);
        return true;
      };
      if (takes("*** Add File:")) {
        add_path({EffectKind::write}, line);
      } else if (takes("*** Delete File:")) {
        add_path({EffectKind::remove}, line);
      } else if (takes("*** Update File:")) {
        add_path({EffectKind::read, EffectKind::write}, updated = line);
      } else if (takes("*** Move to:")) {
        add_path({EffectKind::write}, line);
        if (!updated.empty()) add_path({EffectKind::remove}, std::exchange(updated, {}));
      }
    }
    if (effects_.size() == known) add_effect(EffectKind::write, std::nullopt);
  }

  const AgentToolRow& row_;
  std::string folder_;
  std::vector<NamedEffect>& effects_;
};

bool is_given(Json argument) {
  return !argument.is_missing() && argument.type() != Json::Type::null;
}

// An object that names no local file, such as a text or an earlier upload, is passed over.
std::vector<Json> sent_paths_in(Json argument, std::string_view agent) {
  std::vector<Json> entries = argument.is_array() ? argument.elements() : std::vector<Json>();
  for (const auto& [name, source] : argument.members()) entries.push_back(source);
  if (!argument.is_array() && !argument.is_object()) entries = {argument};
  std::vector<Json> paths;
  for (const Json entry : entries) {
    if (!entry.is_object()) paths.push_back(entry);
    for (const std::string_view key : {"from", "file_path", "localPath"})
      paths.push_back(entry[key]);
    // Beside a source or content of its own, Claude Code's `path` is where the file goes.
    if (agent != "claude" || entry.members().size() == 1 || is_given(entry["contentType"]))
      paths.push_back(entry["path"]);
  }
  std::erase_if(paths, std::not_fn(is_given));
  return paths;
}

// An asset's name also gets an ending that the call does not tell.
std::vector<std::string> saved_names_in(Json arguments) {
  std::vector<std::string> names;
  for (const std::string_view key : {"path", "paths", "asset_id", "asset_ids"}) {
    const Json given = arguments[key];
    for (const Json one : given.is_array() ? given.elements() : std::vector{given}) {
      if (auto name = one.string()) names.push_back(std::move(*name));
    }
  }
  if (names.empty()) names.emplace_back("download");
  return names;
}

std::vector<Json> values_of(const AgentToolRow& row, Json argument) {
  if (row.holds == Holds::sent_paths) return sent_paths_in(argument, row.agent);
  if (row.holds == Holds::socket && argument.is_object()) return {argument["url"]};
  const bool takes_list =
      row.holds == Holds::glob || row.holds == Holds::read_glob || row.tool.empty();
  return takes_list && argument.is_array() ? argument.elements() : std::vector{argument};
}

Result<> add_row_effects(const AgentToolRow& row, Json arguments,
                         std::vector<NamedEffect>& effects) {
  const auto argument = arguments.unambiguous(row.argument);
  TOOLGATE_CHECK(argument);
  const auto folder = row.relative_to.empty() ? Json() : arguments.unambiguous(row.relative_to);
  TOOLGATE_CHECK(folder);
  EffectList list(row, folder->string().value_or(""), effects);
  if (!is_given(*argument) && row.if_absent == may_lack) return {};
  if (is_given(*folder) && !folder->string()) list.add_unknown();
  if (!is_given(*argument)) {
    if (row.if_absent == or_here) list.add(".");
    if (row.if_absent == needed) list.add_unknown();
    return {};
  }
  for (const Json value : values_of(row, *argument)) {
    const auto text = value.string();
    if (!text) {
      list.add_unknown();
    } else if (row.holds == Holds::saved_folder) {
      for (const std::string& name : saved_names_in(arguments))
        list.add(format("{}/{}", text->empty() ? "." : without_spaces_around(*text), name));
    } else {
      list.add(*text);
    }
  }
  return {};
}

}  // namespace

bool is_known_agent_tool(const Identity& identity) {
  return std::ranges::any_of(agent_tool_rows,
                             [&](const AgentToolRow& row) { return is_row_of(row, identity); });
}

std::string_view agent_tool_like(std::string_view agent, std::string_view name) {
  for (const AgentToolRow& row : agent_tool_rows) {
    if (row.agent == agent && equal_ignoring_case(row.tool, name)) return row.tool;
  }
  return {};
}

bool runs_lines_in_bash(const Identity& identity) {
  if (identity.name() == "PowerShell") return false;
  return identity.origin() == "claude" || identity.origin() == "gemini";
}

std::string_view guard_around_own_notes(const Identity& identity, std::string_view path,
                                        const Places& places, const Filesystem& files) {
  for (const NotesRow& row : notes_rows) {
    if (row.agent != identity.origin() || !path.ends_with(".md")) continue;
    // A link in the home is the user's, and one in the project anybody's.
    const std::string folder = row.is_in_project
                                   ? join_path(places.project, row.folder)
                                   : resolve_path(files, place_of(row.folder, places)).path;
    if (is_within(path, folder) &&
        std::ranges::equal(path_names(row.files), path_names(path.substr(folder.size())),
                           glob_matches))
      return row.folder;
  }
  return {};
}

Result<std::vector<NamedEffect>> agent_tool_effects(const Identity& identity, Json arguments) {
  std::vector<NamedEffect> effects;
  if (!is_known_agent_tool(identity)) {
    for (const AgentToolRow& row : other_tool_rows) {
      if (is_row_of(row, identity)) TOOLGATE_CHECK(add_row_effects(row, arguments, effects));
    }
    return effects;
  }
  const AgentToolRow* last = nullptr;
  for (const AgentToolRow& row : agent_tool_rows) {
    if (!is_row_of(row, identity) || row.holds == Holds::nothing) continue;
    TOOLGATE_CHECK(add_row_effects(row, arguments, effects));
    last = &row;
  }
  // A tool that has effects named none of them.
  if (last != nullptr && effects.empty()) EffectList(*last, "", effects).add_unknown();
  return effects;
}

}  // namespace toolgate
