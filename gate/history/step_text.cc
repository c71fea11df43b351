#include "gate/history/step_text.h"

#include <algorithm>
#include <array>
#include <ctime>

#include "base/diff.h"
#include "base/os/disk.h"
#include "base/os/files.h"
#include "base/text.h"
#include "gate/confine/dotenv.h"
#include "sandbox/access/survey.h"

namespace toolgate::gate {
namespace {

using Kind = state::FileState::Kind;

constexpr std::size_t longest_diffed = std::size_t{256} << 10U;
constexpr std::size_t most_diffs = 200;
constexpr std::size_t most_previewed = 40;

bool lacks_content(const state::Change& change) {
  return change.before.content == state::Earlier::Content::lacking;
}

bool is_gits(const std::string& path) {
  return path.contains("/.git/");
}

std::string shown_path(const std::string& path, bool is_folder, const std::string& project) {
  return visible(relative_path(path, project)) + (is_folder ? "/" : "");
}

void add_some(std::vector<std::string>& lines, const std::vector<std::string>& more) {
  const std::size_t shown = std::min(more.size(), most_previewed);
  lines.insert(lines.end(), more.begin(), more.begin() + static_cast<std::ptrdiff_t>(shown));
  if (more.size() > shown) lines.push_back(format("  and {} more", more.size() - shown));
}

// Nothing if it is no text, or too long to compare.
std::optional<std::string> text_to_compare(const state::FileState& state, const std::string& file) {
  if (state.is(Kind::symlink)) return format("a symlink to {}\n", state.text);
  if (!state.is(Kind::file)) return "";
  if (state.size > longest_diffed) return std::nullopt;
  std::string text = read_to_end(state::find_file(file).open_to_read().get(), longest_diffed);
  return text.contains('\0') ? std::nullopt : std::optional(std::move(text));
}

}  // namespace

std::string step_time(const state::Step& step) {
  const std::time_t seconds = step.label.began / 1'000'000'000;
  std::tm fields{};
  std::array<char, 32> text{};
  std::ignore = std::strftime(text.data(), text.size(), "%FT%T", gmtime_r(&seconds, &fields));
  return format("{}.{:06}Z", text.data(), step.label.began / 1000 % 1'000'000);
}

std::string step_json(const state::Step& step, const std::string& project) {
  const auto change_json = [&](const state::Change& change) {
    JsonObject object;
    object.string("path", relative_path(change.path, project)).string("kind", change.kind());
    if (lacks_content(change)) object.boolean("kept", false);
    return object.take();
  };
  return JsonObject()
      .string("id", std::to_string(step.id))
      .string("time", step_time(step))
      .string("session", step.label.session)
      .string("identity", step.label.identity)
      .string("summary", step.label.summary)
      .boolean("complete", std::ranges::none_of(step.changes, lacks_content))
      .raw("changes", json_array(mapped(step.changes, change_json)))
      .take();
}

std::string step_tally(const state::Step& step) {
  std::vector<std::string> parts;
  for (const std::string_view kind : {"added", "modified", "deleted"}) {
    if (const auto count = std::ranges::count(step.changes, kind, &state::Change::kind))
      parts.push_back(format("{} {}", count, kind));
  }
  if (const auto count = std::ranges::count_if(step.changes, lacks_content))
    parts.push_back(format("{} not kept", count));
  if (step.was_cut_off) parts.emplace_back("cut off");
  return join(parts, ", ");
}

std::vector<std::string> undo_preview(const state::UndoPlan& plan, const std::string& project) {
  std::vector<std::string> paths;
  std::size_t in_git = 0;
  std::set<std::string> whole_folders;
  for (const auto& [path, restoration] : plan.paths) {
    const state::FileState& wanted = restoration.wanted.state;
    const bool goes = wanted.is(Kind::absent);
    const bool is_folder = (goes ? restoration.present : wanted).is(Kind::folder);
    if (is_folder && (goes || restoration.present.is(Kind::absent))) whole_folders.insert(path);
    if (whole_folders.contains(parent_path(path))) continue;
    if (is_gits(path)) {
      ++in_git;
    } else {
      paths.push_back(
          format("  {}  {}", goes ? "remove " : "restore", shown_path(path, is_folder, project)));
    }
  }
  std::vector<std::string> lines;
  add_some(lines, paths);
  if (in_git > 0) lines.push_back(format("  restore  {} of git's own files", in_git));
  for (const auto& [heading, listed] :
       {std::pair{"These were not kept, and stay as they are:", &plan.lacking},
        {"Somebody else has changed these since:", &plan.conflicts}}) {
    if (listed->empty()) continue;
    lines.emplace_back(heading);
    add_some(lines, mapped(*listed, [&](const std::string& path) {
               return "  " + shown_path(path, false, project);
             }));
  }
  return lines;
}

StepDiffs::StepDiffs(const std::vector<state::Step>& steps, const Policy& policy)
    : policy_(policy) {
  secrets_.learn_from(own_environment());
  const auto learn = [&](const std::string& path, const std::string& file) {
    if (!base_name(path).contains(".env") || may_read(path)) return;
    for (const std::string& value : secrets_in_dotenv(text_or_empty(file, longest_diffed)))
      secrets_.learn(value);
  };
  const sandbox::PathRules rules(policy, nullptr);
  sandbox::Survey survey(disk(), [](const std::string&) { return ""; });
  survey.begin(rules);
  for (const sandbox::Landmark& closed :
       survey.walk(policy.places().project, rules).value_or(std::vector<sandbox::Landmark>()))
    learn(closed.path, closed.path);
  for (const state::Step& step : steps) {
    for (const state::Change& change : step.changes) {
      if (change.before.file.empty()) continue;
      kept_[change.before.state.stamp()] = change.before.file;
      learn(change.path, change.before.file);
    }
  }
}

bool StepDiffs::may_read(const std::string& path) const {
  return policy_.judge_path(EffectKind::read, path, FileKind::file, "").verdict != Verdict::deny;
}

// A step keeps no outcome, but the next change to the file does.
std::string StepDiffs::file_after(const state::Change& change) const {
  if (state::find_file(change.path).state.stamp() == change.after.stamp()) return change.path;
  const auto kept = kept_.find(change.after.stamp());
  return kept == kept_.end() ? "" : kept->second;
}

std::string StepDiffs::lines_of(const state::Change& change) const {
  const state::Earlier& before = change.before;
  if (!may_read(change.path)) return "  (closed to reading, and not shown)\n";
  if (lacks_content(change)) return "  (its earlier content was not kept)\n";
  std::string lines;
  if (before.state.kind == change.after.kind && before.state.mode != change.after.mode)
    lines = format("  (mode {:o}, now {:o})\n", before.state.mode, change.after.mode);
  if (before.state.is(Kind::file) && before.file.empty()) return lines;
  const std::string after = change.after.is(Kind::file) ? file_after(change) : change.path;
  if (after.empty()) return lines + "  (changed since, and not shown)\n";
  const auto old_text = text_to_compare(before.state, before.file);
  const auto new_text = text_to_compare(change.after, after);
  if (!old_text || !new_text)
    return lines +
           format("  ({} bytes, now {}; not shown)\n", before.state.size, change.after.size);
  if (old_text != new_text) lines += line_diff(secrets_.mask(*old_text), secrets_.mask(*new_text));
  if (!lines.empty() && !lines.ends_with('\n')) lines += '\n';
  return lines;
}

std::vector<FileDiff> StepDiffs::of(const state::Step& step) const {
  const auto in_git =
      static_cast<std::size_t>(std::ranges::count_if(step.changes, is_gits, &state::Change::path));
  std::vector<FileDiff> diffs;
  for (const state::Change& change : step.changes) {
    if (is_gits(change.path) || diffs.size() == most_diffs) continue;
    const bool is_folder = change.after.is(Kind::folder) || change.before.state.is(Kind::folder);
    diffs.push_back({format("{} {}", change.kind(),
                            shown_path(change.path, is_folder, policy_.places().project)),
                     lines_of(change)});
  }
  if (const std::size_t more = step.changes.size() - in_git - diffs.size(); more > 0)
    diffs.push_back({format("and {} more", more)});
  if (in_git > 0) diffs.push_back({format("changed {} of git's own files", in_git)});
  return diffs;
}

}  // namespace toolgate::gate
