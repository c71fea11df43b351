#include "cli/undo/undo.h"

#include <algorithm>
#include <ranges>

#include "base/os/disk.h"
#include "base/os/files.h"
#include "base/text.h"
#include "cli/common.h"
#include "cli/init/init_dialog.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "gate/confine/script_door.h"
#include "gate/history/step_text.h"
#include "gate/record/steps.h"
#include "ruleset/engine/path.h"
#include "state/undo/restore.h"

namespace toolgate::cli {
namespace {

using Steps = std::vector<state::Step>;

std::vector<std::string> row_of(const state::Step& step) {
  return {std::to_string(step.id),         gate::step_time(step).substr(0, 19) + 'Z',
          step.label.session.substr(0, 8), step.label.identity,
          cut(step.label.summary, 60),     gate::step_tally(step)};
}

void list_steps(const Steps& steps, const std::string& project, bool json) {
  const auto newest_first = std::views::reverse(steps);
  if (json) {
    const auto as_json = [&](const state::Step& step) { return gate::step_json(step, project); };
    print_untrusted(JsonObject().raw("steps", json_array(mapped(newest_first, as_json))).take());
  } else if (steps.empty()) {
    print("No step is kept for this project.");
  } else {
    auto rows = mapped(newest_first, row_of);
    rows.insert(rows.begin(), {"STEP", "TIME", "SESSION", "CALL", "", "FILES"});
    print_table(rows);
  }
}

Result<int> show_step(const Steps& steps, const std::string& id, const Policy& policy) {
  const std::vector<std::uint64_t> last = state::last_step(steps);
  if (id.empty() && last.empty()) return fail("no step is kept for this project");
  const auto step = state::step_named(steps, id.empty() ? std::to_string(last.front()) : id);
  TOOLGATE_CHECK(step);
  print_table({row_of(**step)});
  for (const auto& [heading, lines] : gate::StepDiffs(steps, policy).of(**step)) {
    print('\n' + heading);
    for (const std::string_view line : split(lines, '\n')) {
      const Colour colour = line.starts_with('+')   ? Colour::green
                            : line.starts_with('-') ? Colour::red
                                                    : Colour::none;
      if (!line.empty()) print(coloured(line, colour));
    }
  }
  return 0;
}

// The path itself may be a link, or gone.
std::string narrowing_path(const std::string& given, const std::string& folder) {
  const std::string path = normal_path(join_path(folder, given));
  return join_path(resolve_path(disk(), parent_path(path)).path, base_name(path));
}

Result<state::UndoPlan> plan_for(const Steps& steps, const UndoOptions& options,
                                 const std::string& folder) {
  const auto paths =
      mapped(options.paths, [&](const std::string& path) { return narrowing_path(path, folder); });
  Result<std::vector<std::uint64_t>> chosen = state::last_step(steps, paths);
  if (options.session) {
    chosen = state::steps_of_session(steps, options.id);
  } else if (!options.id.empty()) {
    chosen = state::steps_from(steps, options.id);
  }
  TOOLGATE_CHECK(chosen);
  return state::plan_undo(steps, std::move(*chosen), paths);
}

void preview(const state::UndoPlan& plan, const Steps& steps, const std::string& project) {
  constexpr std::size_t most_rows = 20;
  std::vector<std::vector<std::string>> rows;
  for (const state::Step& step : std::views::reverse(steps)) {
    if (rows.size() < most_rows && std::ranges::count(plan.steps, step.id) > 0)
      rows.push_back(row_of(step));
  }
  print_table(rows);
  if (plan.steps.size() > rows.size())
    print(format("and {} earlier steps", plan.steps.size() - rows.size()));
  for (const std::string& line : gate::undo_preview(plan, project)) print(line);
}

Result<int> take_back(const state::StepStore& store, const UndoOptions& options,
                      const std::string& folder) {
  store.settle();
  const Steps steps = store.steps();
  const std::optional<state::UndoPlan> unfinished = state::unfinished_undo(store, steps);
  if (unfinished) print("An earlier undo was cut off, so this one finishes that.");
  const auto plan = unfinished ? *unfinished : plan_for(steps, options, folder);
  TOOLGATE_CHECK(plan);
  if (plan->steps.empty()) {
    warn("there is nothing to undo");
    return 1;
  }
  preview(*plan, steps, store.project());
  if (!plan->conflicts.empty() && !options.force) {
    warn(
        "nothing was changed. Name other paths after --, or pass --force, which keeps their "
        "version as a step");
    return 1;
  }
  if (plan->paths.empty() && !unfinished) {
    print("There is nothing to change.");
    return plan->lacking.empty() && (options.paths.empty() || options.id.empty()) ? 0 : 1;
  }
  if (options.dry_run) return 0;
  const auto agrees = user_agrees({.yes = options.yes}, "Undo this?");
  TOOLGATE_CHECK(agrees);
  if (!*agrees) return 1;

  // The person may have taken a while.
  const state::UndoPlan now =
      options.yes ? *plan : state::plan_undo(store.steps(), plan->steps, plan->narrowed_to);
  if (now.conflicts != plan->conflicts) {
    warn("nothing was changed, since some of those files have changed meanwhile");
    return 1;
  }
  const auto carry_out = [&] {
    const Progress progress("putting files back");
    return state::carry_out(store, now);
  };
  if (const Result<> done = carry_out(); !done) {
    warn(done.error().message);
    return 1;
  }
  print(
      "Undone. Another `toolgate undo` would redo it. To go further back, name a step from "
      "`toolgate undo --list`.");
  // A step's number says what is wanted, however often it is asked for.
  if (unfinished && !options.id.empty()) return take_back(store, options, folder);
  if (unfinished && options.paths.size() != now.narrowed_to.size()) {
    warn("that was the earlier undo; now ask for yours again");
    return 1;
  }
  return now.lacking.empty() ? 0 : 1;
}

}  // namespace

Result<int> undo_command(const CommonOptions& common, const UndoOptions& options) {
  if (gate::has_outer_gate()) return fail("nothing in a sandbox can undo; run this outside");
  const auto live = load_policy(common.workspace);
  TOOLGATE_CHECK(live);
  const state::Workspace& workspace = (*live)->workspace();
  if (workspace.project.root.empty())
    return fail("steps are kept for projects, and this folder is none");
  const Policy& policy = *(*live)->loaded();
  const state::StepStore store = gate::step_store(workspace, policy);
  if (options.diff) return show_step(store.steps(), options.id, policy);
  if (!options.list && common.json) return fail("--json is for --list");
  if (options.list) {
    list_steps(store.steps(), store.project(), common.json);
    return 0;
  }
  const auto lock = store.lock_for_undo();
  TOOLGATE_CHECK(lock);
  return take_back(store, options, workspace.project.working_folder);
}

}  // namespace toolgate::cli
