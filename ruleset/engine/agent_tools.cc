#include "ruleset/engine/agent_tools.h"

#include <algorithm>
#include <functional>
#include <ranges>
#include <set>
#include <utility>

#include "base/net/url.h"
#include "base/text.h"
#include "ruleset/engine/agent_facts.h"
#include "ruleset/engine/guards.h"
#include "ruleset/engine/path.h"
#include "ruleset/engine/presets.h"
#include "ruleset/syntax/glob.h"

namespace toolgate::inline ruleset {
namespace {

constexpr std::string_view script_spaces[] = {
    " ",      "\t",     "\n",     "\v",     "\f",     "\r",     "\u00A0", "\u1680", "\u2000",
    "\u2001", "\u2002", "\u2003", "\u2004", "\u2005", "\u2006", "\u2007", "\u2008", "\u2009",
    "\u200A", "\u2028", "\u2029", "\u202F", "\u205F", "\u3000", "\uFEFF"};

std::size_t leading_space(std::string_view text) {
  if (text.empty() || (text.front() > ' ' && text.front() <= '~')) return 0;
  const auto* space = std::ranges::find_if(
      script_spaces, [&](std::string_view one) { return text.starts_with(one); });
  return space == std::end(script_spaces) ? 0 : space->size();
}

const AgentFacts& facts_behind(const Identity& identity) {
  return facts_of(identity.source() == Source::host ? identity.origin() : std::string_view());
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
  EffectList(const AgentFacts& agent, const AgentToolRow& row, std::string folder,
             std::vector<NamedEffect>& effects)
      : agent_(agent), row_(row), folder_(std::move(folder)), effects_(effects) {}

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
      case Holds::deleted_path:
        add_path({EffectKind::remove}, text);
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
        for (const std::string& path : agent_.mentions(text)) add_mention(path);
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

  // Agents tidy a path before they open it, each in its own way, so every outcome is judged.
  void add_path(std::initializer_list<EffectKind> kinds, std::string_view written) {
    std::set<std::string> paths{std::string(written), std::string(without_spaces_around(written))};
    if (agent_.other_paths) paths.merge(agent_.other_paths(written));
    for (const std::string& path : paths) {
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
    if (!agent_.other_lines) return;
    for (auto& inner : agent_.other_lines(line)) add_effect(EffectKind::exec, std::move(inner));
  }

  void add_url(std::string_view url) {
    add_effect(EffectKind::net, std::string(url));
    if (auto other = agent_.other_url ? agent_.other_url(url) : std::nullopt)
      add_effect(EffectKind::net, std::move(other));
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

  const AgentFacts& agent_;
  const AgentToolRow& row_;
  std::string folder_;
  std::vector<NamedEffect>& effects_;
};

bool is_given(Json argument) {
  return !argument.is_missing() && argument.type() != Json::Type::null;
}

// An object that names no local file, such as a text or an earlier upload, is passed over.
std::vector<Json> sent_paths_in(Json argument, const AgentFacts& agent) {
  std::vector<Json> entries = argument.is_array() ? argument.elements() : std::vector<Json>();
  for (const auto& [name, source] : argument.members()) entries.push_back(source);
  if (!argument.is_array() && !argument.is_object()) entries = {argument};
  std::vector<Json> paths;
  for (const Json entry : entries) {
    if (!entry.is_object()) paths.push_back(entry);
    for (const std::string_view key : {"from", "file_path", "localPath"})
      paths.push_back(entry[key]);
    if (!agent.sends_to_path || entry.members().size() == 1 || is_given(entry["contentType"]))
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

std::vector<Json> values_of(const AgentFacts& agent, const AgentToolRow& row, Json argument) {
  if (row.holds == Holds::sent_paths) return sent_paths_in(argument, agent);
  if (row.holds == Holds::socket && argument.is_object()) return {argument["url"]};
  const bool takes_list = row.holds == Holds::glob || row.holds == Holds::read_glob ||
                          row.tool.empty() || row.argument == "paths";
  return takes_list && argument.is_array() ? argument.elements() : std::vector{argument};
}

Result<> add_row_effects(const AgentFacts& agent, const AgentToolRow& row, Json arguments,
                         std::vector<NamedEffect>& effects) {
  const auto argument = arguments.unambiguous(row.argument);
  TOOLGATE_CHECK(argument);
  const auto folder = row.relative_to.empty() ? Json() : arguments.unambiguous(row.relative_to);
  TOOLGATE_CHECK(folder);
  EffectList list(agent, row, folder->text(), effects);
  if (!is_given(*argument) && row.if_absent == may_lack) return {};
  if (is_given(*folder) && !folder->string()) list.add_unknown();
  if (!is_given(*argument)) {
    if (row.if_absent == or_here) list.add(".");
    if (row.if_absent == needed) list.add_unknown();
    return {};
  }
  for (const Json value : values_of(agent, row, *argument)) {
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

std::string_view take_word(std::string_view& text) {
  while (const std::size_t space = leading_space(text)) text.remove_prefix(space);
  std::size_t end = 0;
  while (end < text.size() && leading_space(text.substr(end)) == 0) ++end;
  const std::string_view word = text.substr(0, end);
  text.remove_prefix(end);
  return word;
}

std::vector<std::string_view> words_between_spaces(std::string_view text) {
  std::vector<std::string_view> words;
  for (std::string_view word = take_word(text); !word.empty(); word = take_word(text))
    words.push_back(word);
  return words;
}

bool is_known_agent_tool(const Identity& identity) {
  return std::ranges::count(facts_behind(identity).tools, identity.name(), &AgentToolRow::tool) > 0;
}

std::string_view agent_tool_like(std::string_view agent, std::string_view name) {
  for (const AgentToolRow& row : facts_of(agent).tools) {
    if (equal_ignoring_case(row.tool, name)) return row.tool;
  }
  return {};
}

bool runs_lines_in_bash(const Identity& identity) {
  return facts_behind(identity).runs_lines_in_bash && identity.name() != "PowerShell";
}

bool mentions_start_at_top(const Identity& identity) {
  return facts_behind(identity).mentions_start_at_top;
}

std::string_view guard_around_own_notes(const Identity& identity, std::string_view path,
                                        const Places& places, const Filesystem& files) {
  const AgentFacts& agent = facts_behind(identity);
  if (agent.notes.empty() || !path.ends_with(".md")) return {};
  const std::string_view own = agent.settings_names.front();
  // A link in the home is the user's, and one in the project anybody's.
  const std::string folder = agent.keeps_notes_in_project
                                 ? join_path(places.project, own)
                                 : resolve_path(files, place_of(own, places)).path;
  const auto matches = [&](std::string_view notes) {
    return std::ranges::equal(path_names(notes), path_names(path.substr(folder.size())),
                              glob_matches);
  };
  return is_within(path, folder) && std::ranges::any_of(agent.notes, matches) ? own : "";
}

Result<std::vector<NamedEffect>> agent_tool_effects(const Identity& identity, Json arguments) {
  const AgentFacts& agent = facts_behind(identity);
  const bool is_known = is_known_agent_tool(identity);
  std::vector<NamedEffect> effects;
  const AgentToolRow* last = nullptr;
  for (const AgentToolRow& row : is_known ? agent.tools : agent.other_tools) {
    if ((!row.tool.empty() && row.tool != identity.name()) || row.holds == Holds::nothing) continue;
    TOOLGATE_CHECK(add_row_effects(agent, row, arguments, effects));
    last = &row;
  }
  // A tool that has effects named none of them.
  if (is_known && last && effects.empty()) EffectList(agent, *last, "", effects).add_unknown();
  return effects;
}

}  // namespace toolgate::inline ruleset
