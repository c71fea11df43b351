#include "lsp/panel_steps.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "gate/history/step_text.h"
#include "gate/record/steps.h"
#include "state/undo/restore.h"

namespace toolgate::lsp {
namespace {

state::StepStore store_of(const state::LivePolicy& policy) {
  return gate::step_store(policy.workspace(), *policy.loaded());
}

}  // namespace

std::string with_steps(Json calls, const state::StepStore& store) {
  const std::vector<Json> listed = calls.elements();
  std::vector<std::string> texts =
      mapped(listed, [](Json call) { return std::string(call.raw()); });
  // The first of a call's steps comes last, and so stays.
  for (const state::Step& step : store.latest_labels(2 * listed.size())) {
    const std::string time = gate::step_time(step);
    const auto call = std::ranges::find_if(listed, [&](Json each) {
      return each["session"].string() == step.label.session && each["time"].string() <= time &&
             each["identity"].string() == step.label.identity &&
             each["outcome"].string() != "refused";
    });
    if (call != listed.end())
      texts[static_cast<std::size_t>(call - listed.begin())] =
          call->with("step", json_quote(std::to_string(step.id)));
  }
  return json_array(texts);
}

Result<std::string> step_changes(const state::LivePolicy& policy, Json params) {
  const std::vector<state::Step> steps = store_of(policy).steps();
  const auto step = state::step_named(steps, params["step"].text());
  TOOLGATE_CHECK(step);
  std::string text = format("Step {}: {}\n", (*step)->id, visible((*step)->label.summary));
  for (const auto& [heading, lines] : gate::StepDiffs(steps, *policy.loaded()).of(**step))
    text += format("\n{}\n{}", heading, lines);
  return JsonObject().string("text", text).take();
}

Result<std::string> undo_from_step(const state::LivePolicy& policy, Json params) {
  const state::StepStore store = store_of(policy);
  const auto lock = store.lock_for_undo();
  TOOLGATE_CHECK(lock);
  store.settle();
  const std::vector<state::Step> steps = store.steps();
  if (state::unfinished_undo(store, steps))
    return fail("an undo was cut off; `toolgate undo` finishes it");
  auto chosen = state::steps_from(steps, params["step"].text());
  TOOLGATE_CHECK(chosen);
  const state::UndoPlan plan = state::plan_undo(steps, std::move(*chosen), {});
  // What was agreed to is what is done.
  const std::string preview = join(gate::undo_preview(plan, store.project()), "\n");
  const bool goes_on = params["agreed"].string() == preview && !plan.paths.empty();
  if (goes_on) TOOLGATE_CHECK(state::carry_out(store, plan));
  return JsonObject()
      .string("preview", preview)
      .integer("steps", std::ssize(plan.steps))
      .integer("paths", std::ssize(plan.paths))
      .integer("conflicts", std::ssize(plan.conflicts))
      .boolean("undone", goes_on)
      .take();
}

}  // namespace toolgate::lsp
