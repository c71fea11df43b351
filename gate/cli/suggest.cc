#include "gate/cli/suggest.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "gate/cli/common.h"
#include "gate/cli/output.h"
#include "gate/history/suggestions.h"

namespace toolgate {
namespace {

// The --policy file, the one at the project's root, or with no project the user's.
const PolicySource& source_to_extend(const LivePolicy& live) {
  const std::string root_file = join_path(live.workspace().project.root, project_policy_name);
  const std::vector<PolicySource>& sources = live.sources();
  const auto found = std::ranges::find_if(
      sources, [&](const PolicySource& source) { return source.location().path == root_file; });
  return found == sources.end() ? sources.back() : *found;
}

bool output_goes_to(const std::string& path) {
  struct stat output{};
  struct stat file{};
  return fstat(STDOUT_FILENO, &output) == 0 && stat(path.c_str(), &file) == 0 &&
         output.st_dev == file.st_dev && output.st_ino == file.st_ino;
}

// The file keeps its mode, and a symlink to it stays one.
Result<> rewrite_policy(const PolicySource& source, const std::string& text) {
  const PolicyLocation& location = source.location();
  // Until it is trusted, it may be a symlink that leads to any other policy.
  if (source.awaits_trust())
    return fail("{} has text that is not trusted; review it and run `toolgate trust` first",
                location.name);
  const std::string path = real_path(location.path).value_or(location.path);
  struct stat status{};
  status.st_mode = 0644;
  if (stat(path.c_str(), &status) != 0) TOOLGATE_CHECK(make_private_folders(parent_path(path)));
  TOOLGATE_CHECK(write_file(path, text));
  if (chmod(path.c_str(), status.st_mode & 0777U) != 0)
    return fail_errno(format("cannot set the mode of {}", path));
  return {};
}

std::string suggestions_json(const Suggestions& suggestions, const std::string& file,
                             bool applied) {
  const auto name_or_null = [](const std::string& name) {
    return name.empty() ? "null" : json_quote(name);
  };
  std::vector<std::string> rules;
  rules.reserve(suggestions.rules.size());
  for (const auto& [place, pattern, prompts, calls] : suggestions.rules) {
    rules.push_back(JsonObject()
                        .string("section", section_of(place.kind))
                        .string("list", place.keys().back())
                        .string("pattern", pattern)
                        .raw("agent", name_or_null(place.agent))
                        .raw("server", name_or_null(place.server))
                        .integer("prompts", prompts)
                        .integer("calls", calls)
                        .take());
  }
  std::vector<std::string> remainders;
  remainders.reserve(suggestions.remainders.size());
  for (const auto& [remainder, calls] : suggestions.remainders) {
    remainders.push_back(JsonObject()
                             .string("kind", name_of(remainder.kind))
                             .string("target", remainder.target)
                             .string("reason", remainder.reason)
                             .integer("calls", calls)
                             .take());
  }
  return JsonObject()
      .string("file", file)
      .raw("rules", json_array(rules))
      .raw("no_rule", json_array(remainders))
      .integer("prompts", suggestions.prompts)
      .boolean("applied", applied)
      .take();
}

// All of it is TOML.
Result<> print_suggestions(const Suggestions& suggestions, const std::string& heading,
                           const std::string& project) {
  const auto snippet = with_rules("", suggestions.rules);
  TOOLGATE_CHECK(snippet);
  print("# " + visible(heading));
  if (!snippet->empty()) print("\n" + snippet->substr(0, snippet->size() - 1));
  if (!suggestions.remainders.empty()) print("\n# Approved, but with no rule:");
  for (const auto& [remainder, calls] : suggestions.remainders) {
    const auto& [kind, target, reason] = remainder;
    print(visible(format("#   {} {} ({} call{}): {}", name_of(kind),
                         is_path(kind) ? relative_path(target, project) : target, calls,
                         calls == 1 ? "" : "s", reason)));
  }
  return {};
}

std::string suggestions_heading(const Suggestions& suggestions, const PolicyLocation& location,
                                bool applied) {
  if (suggestions.rules.empty()) return "There is no rule to suggest.";
  if (applied) {
    return format("Merged into {}.{}", location.name,
                  location.needs_trust ? " Review it and run `toolgate trust`." : "");
  }
  return format("These would have saved {} prompt{}. Merge them into {} with --apply.",
                suggestions.prompts, suggestions.prompts == 1 ? "" : "s", location.name);
}

}  // namespace

Result<int> suggest_command(const CommonOptions& common, const SuggestOptions& options) {
  const auto live = load_policy(common.workspace);
  TOOLGATE_CHECK(live);
  const Workspace& workspace = (*live)->workspace();
  const PolicySource& source = source_to_extend(**live);
  const PolicyLocation& location = source.location();
  if (!source.problem().empty()) return fail("fix {} first", location.name);
  if (output_goes_to(location.path)) {
    return fail("TOML takes each table once, so the rules cannot be appended to {}; use --apply",
                location.name);
  }

  const PastCalls past = read_past_calls(workspace.folders.state, workspace.project.root);
  for (const std::string& problem : past.problems) warn(problem);
  const std::string text = source.disk_text().value_or(source.trusted_text().value_or(""));
  const auto suggestions = suggest_rules(workspace, location, text, past.calls);
  TOOLGATE_CHECK(suggestions);

  const bool applies = options.apply && !suggestions->rules.empty();
  if (applies) TOOLGATE_CHECK(rewrite_policy(source, suggestions->merged));
  if (options.merged) {
    print_untrusted(suggestions->merged);
  } else if (common.json) {
    print_untrusted(suggestions_json(*suggestions, location.name, applies));
  } else {
    TOOLGATE_CHECK(print_suggestions(*suggestions,
                                     suggestions_heading(*suggestions, location, applies),
                                     workspace.project.root));
  }
  return 0;
}

}  // namespace toolgate
