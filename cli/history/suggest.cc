#include "cli/history/suggest.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <ranges>

#include "base/os/files.h"
#include "base/text.h"
#include "cli/common.h"
#include "cli/history/suggestions.h"
#include "cli/output.h"
#include "lsp/policy_writer.h"

namespace toolgate::cli {
namespace {

// The --policy file, the one at the project's root, or with no project the user's.
const state::PolicySource& source_to_extend(const std::vector<state::PolicySource>& sources,
                                            const state::Project& project) {
  const std::string root_file = join_path(project.root, policy_file_name);
  const auto found = std::ranges::find_if(sources, [&](const state::PolicySource& source) {
    return source.location().path == root_file;
  });
  const auto is_usual = [](const state::PolicySource& source) {
    return source.location().role == state::PolicyLocation::Role::usual;
  };
  return found != sources.end() ? *found
                                : *std::ranges::find_if(sources | std::views::reverse, is_usual);
}

bool output_goes_to(const std::string& path) {
  struct stat output{};
  struct stat file{};
  return fstat(STDOUT_FILENO, &output) == 0 && stat(path.c_str(), &file) == 0 &&
         output.st_dev == file.st_dev && output.st_ino == file.st_ino;
}

// `>` empties a file before the command starts, and `>>` does not.
bool was_emptied_for_output(const state::PolicySource& source) {
  return source.disk_text() == "" && output_goes_to(source.location().path) &&
         (fcntl(STDOUT_FILENO, F_GETFL) & O_APPEND) == 0;
}

std::string emptied_policy_advice(const state::PolicySource& source) {
  const std::string& name = source.location().name;
  if (source.trusted_text().value_or("").empty()) {
    return format(
        "the shell emptied {} for this output, and toolgate has no copy of it. Restore any text "
        "that it had from version control or a backup, then use --apply",
        name);
  }
  return format(
      "the shell emptied {} for this output. Do not trust it now: its trusted copy is still in "
      "force, and `toolgate trust --dry-run` shows that text. Restore the file from there or from "
      "version control, then use --apply",
      name);
}

// Before the policy is loaded, which would advise trusting an emptied file, or fail for it.
Result<> check_output_spares_policy(const state::WorkspaceOptions& options) {
  const auto workspace = state::open_workspace(options);
  TOOLGATE_CHECK(workspace);
  const auto sources = state::read_policy_sources(*workspace);
  TOOLGATE_CHECK(sources);
  const state::PolicySource& extended = source_to_extend(*sources, workspace->project);
  for (const state::PolicySource& source : *sources) {
    if ((&source == &extended || source.trusted_text()) && was_emptied_for_output(source))
      return fail("{}", emptied_policy_advice(source));
  }
  if (!output_goes_to(extended.location().path)) return {};
  return fail("TOML takes each table once, so the rules cannot be appended to {}; use --apply",
              extended.location().name);
}

Result<> rewrite_policy(const state::PolicySource& source, const state::Project& project,
                        const std::string& text) {
  const auto writer = lsp::PolicyWriter::open(source.location(), project);
  TOOLGATE_CHECK(writer);
  if (source.awaits_trust())
    return fail("{} has text that is not trusted; review it and run `toolgate trust` first",
                source.location().name);
  return writer->write(text);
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
                        .raw("user", name_or_null(place.user))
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
  const auto snippet = with_rules("the suggested rules", "", suggestions.rules);
  TOOLGATE_CHECK(snippet);
  print("# " + visible(heading));
  if (!snippet->empty()) print("\n" + snippet->substr(0, snippet->size() - 1));
  if (!suggestions.remainders.empty()) print("\n# Approved, but with no rule:");
  for (const auto& [remainder, calls] : suggestions.remainders) {
    const auto& [kind, target, reason] = remainder;
    print(visible(format("#   {} {} ({}): {}", name_of(kind),
                         is_path(kind) ? relative_path(target, project) : target,
                         count_of(calls, "call"), reason)));
  }
  return {};
}

std::string suggestions_heading(const Suggestions& suggestions,
                                const state::PolicyLocation& location, bool applied) {
  if (suggestions.rules.empty()) return "There is no rule to suggest.";
  if (applied) {
    return format("Merged into {}.{}", location.name,
                  location.needs_trust ? " Review it and run `toolgate trust`." : "");
  }
  return format("These would have saved {}. Merge them into {} with --apply.",
                count_of(suggestions.prompts, "prompt"), location.name);
}

}  // namespace

Result<int> suggest_command(const CommonOptions& common, const SuggestOptions& options) {
  TOOLGATE_CHECK(check_output_spares_policy(common.workspace));
  const auto live = load_policy(common.workspace);
  TOOLGATE_CHECK(live);
  const state::Workspace& workspace = (*live)->workspace();
  const state::PolicySource& source = source_to_extend((*live)->sources(), workspace.project);
  const state::PolicyLocation& location = source.location();
  if (!source.problem().empty()) return fail("fix {} first", location.name);

  std::vector<PastCall> past;
  const Result<> read = read_past_calls(common, workspace, [&](PastCall call) {
    if (call.was_approved() || call.was_denied()) past.push_back(std::move(call));
  });
  TOOLGATE_CHECK(read);
  const std::string text = source.disk_text().value_or(source.trusted_text().value_or(""));
  const auto suggestions = suggest_rules(workspace, location, text, past);
  TOOLGATE_CHECK(suggestions);

  const bool applies = options.apply && !suggestions->rules.empty();
  if (applies) TOOLGATE_CHECK(rewrite_policy(source, workspace.project, suggestions->merged));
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

}  // namespace toolgate::cli
