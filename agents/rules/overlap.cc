#include "agents/rules/overlap.h"

#include <vector>

#include "ruleset/syntax/glob.h"

namespace toolgate::agents {
namespace {

bool is_any_depth(const Step* step) {
  return step != nullptr && step->kind == Step::Kind::any_depth;
}

// A pattern that is open at its end has one more step, for all that may follow. Null past that.
const Step* step_at(const Pattern& pattern, std::size_t index) {
  static const Step the_rest{Step::Kind::any_depth};
  if (index < pattern.steps.size()) return &pattern.steps[index];
  return index == pattern.steps.size() && pattern.reach != PathReach::entry ? &the_rest : nullptr;
}

bool steps_may_meet(const Step& a, const Step& b) {
  if (a.kind == Step::Kind::name)
    return b.kind == Step::Kind::name ? a.text == b.text : glob_matches(b.text, a.text);
  if (b.kind == Step::Kind::name) return glob_matches(a.text, b.text);
  const std::vector<std::string> x = glob_literals(a.text);
  const std::vector<std::string> y = glob_literals(b.text);
  return (x.front().starts_with(y.front()) || y.front().starts_with(x.front())) &&
         (x.back().ends_with(y.back()) || y.back().ends_with(x.back()));
}

bool step_covers(const Step& outer, const Step& inner) {
  if (inner.kind == Step::Kind::name) return steps_may_meet(outer, inner);
  return outer.kind == Step::Kind::glob && (outer.text == inner.text || outer.text == "*");
}

// Whether the two can be walked to their ends together.
bool walk_together(const Pattern& a, const Pattern& b, bool a_must_cover) {
  std::vector<bool> row(b.steps.size() + 3);
  row[0] = true;
  for (std::size_t i = 0;; ++i) {
    const Step* x = step_at(a, i);
    std::vector<bool> next(row.size());
    for (std::size_t j = 0; j + 1 < row.size(); ++j) {
      if (!row[j]) continue;
      const Step* y = step_at(b, j);
      if (!x && !y) return true;
      const bool y_yields = is_any_depth(y) && !a_must_cover;
      if (is_any_depth(x) || y_yields) {
        next[j] = true;
        if (y) row[j + 1] = true;
      } else if (x && y && !is_any_depth(y) &&
                 (a_must_cover ? step_covers(*x, *y) : steps_may_meet(*x, *y))) {
        next[j + 1] = true;
      }
    }
    if (!x) return false;
    row = std::move(next);
  }
}

bool start_together(const Pattern& a, const Pattern& b) {
  const auto is_relative = [](const Pattern& pattern) {
    return pattern.start == PathStart::anchor || pattern.start == PathStart::floating;
  };
  return a.start == b.start || (is_relative(a) && is_relative(b));
}

bool part_at_once(const Pattern& a, const Pattern& b) {
  for (std::size_t at = 0; at < a.steps.size() && at < b.steps.size(); ++at) {
    if (a.steps[at].kind != Step::Kind::name || b.steps[at].kind != Step::Kind::name) break;
    if (a.steps[at].text != b.steps[at].text) return true;
  }
  return false;
}

std::size_t cost_of_walk(const Pattern& a, const Pattern& b) {
  return (a.text.size() + 8) * (b.text.size() + 8);
}

}  // namespace

bool PatternComparer::spend(std::size_t work) {
  work_ += work;
  return !is_spent();
}

bool PatternComparer::may_overlap(const Pattern& a, const Pattern& b) {
  if (!spend(4) || !start_together(a, b)) return true;
  return !part_at_once(a, b) && (!spend(cost_of_walk(a, b)) || walk_together(a, b, false));
}

bool PatternComparer::covers(const Pattern& outer, const Pattern& inner) {
  if (!spend(4) || !start_together(outer, inner) || part_at_once(outer, inner)) return false;
  if (inner.start == PathStart::floating && outer.start != PathStart::floating) return false;
  if (outer.reach == PathReach::folder_tree && inner.reach != outer.reach) return false;
  return spend(cost_of_walk(outer, inner)) && walk_together(outer, inner, true);
}

}  // namespace toolgate::agents
