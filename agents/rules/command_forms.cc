#include "agents/rules/command_forms.h"

#include <algorithm>
#include <span>

#include "agents/rules/draft.h"
#include "base/os/files.h"
#include "base/text.h"
#include "ruleset/shell/programs.h"
#include "ruleset/syntax/glob.h"

namespace toolgate::agents {
namespace {

constexpr std::size_t max_shape_words = 8;
constexpr std::size_t max_shape_word_bytes = 100;

// An ask or a deny as the gate reads it. In a word, `*` is any text.
struct CommandShape {
  std::string program;               // Its base name.
  std::vector<std::string> words;    // The plain words after the program.
  std::vector<std::string> options;  // Each stands anywhere, as a word or before `=`.
  std::string letters;               // Short options, which may also stand in a group.
  bool is_closed = false;            // No further word may follow.
  bool may_have_options = false;     // Even so.
  bool is_exact = true;              // No `*` stands for something narrower.
};

// A word with other signs may be quoted in any way, so only its longest inert part is looked for.
std::string loose_word(const Step& step, CommandShape& shape) {
  std::string text = starred(step);
  const std::string signs = format("{}*", inert_signs);
  if (is_plain_name({Step::Kind::name, text},
                    step.kind == Step::Kind::name ? inert_signs : signs) &&
      text.size() <= max_shape_word_bytes)
    return text;
  shape.is_exact = false;
  std::string longest;
  std::string run;
  for (const char byte : text) {
    run += byte;
    if (!is_plain_name({Step::Kind::name, {byte}}, inert_signs)) run.clear();
    if (run.size() > longest.size()) longest = run;
    if (run.size() == max_shape_word_bytes) break;
  }
  return longest.empty() ? "*" : format("*{}*", longest);
}

std::vector<std::string> forms_of_shape(const CommandShape& shape) {
  std::vector<std::string> forms;
  std::string head = shape.program;
  // To ask for all options in every order would take too many patterns, so one stands for all.
  const bool is_long = !shape.options.empty();
  const std::string option = is_long ? shape.options.front() : shape.letters.substr(0, 1);
  for (std::size_t at = 0; at < shape.words.size(); ++at) {
    const std::string rest = join(std::span(shape.words).subspan(at), "*");
    if (shape.words[at] == "*") {
      head += "*";
      continue;
    }
    // Options may come between the words.
    forms.push_back(format("{} -* {}*{}{}", head, rest, option, option.empty() ? "" : "*"));
    if (!option.empty())
      forms.push_back(format("{} -*{}* {}*", head, option.substr(is_long ? 1 : 0), rest));
    head += " " + shape.words[at];
  }
  if (is_long) {
    for (const std::string_view end : {"", " *", "=*"})
      forms.push_back(format("{} *{}{}", head, option, end));
  } else if (!option.empty()) {
    forms.push_back(format("{} -*{}*", head, option));
    forms.push_back(format("{} * -*{}*", head, option));
  } else {
    forms.push_back(shape.is_closed || head.ends_with('*') ? head : head + " *");
    if (shape.may_have_options) forms.push_back(head + " -*");
  }
  return forms;
}

CommandShape shape_of(const ProjectedRule& rule) {
  const Steps& steps = rule.pattern.steps;
  if (steps.empty()) return {.program = "*"};
  const Step program{steps[0].kind, std::string(base_name(steps[0].text))};
  CommandShape shape{.is_closed = rule.pattern.reach == PathReach::entry};
  shape.program = loose_word(program, shape);

  std::vector<ShellArgument> words;
  for (const Step& step : steps) words.push_back({step.text});
  const std::size_t operands_from = words.size() - read_global_options(words).operands.size();
  for (std::size_t at = 1; at < std::min(steps.size(), max_shape_words); ++at) {
    const Step& step = steps[at];
    if (step.text.size() < 2 || !step.text.starts_with('-')) {
      if (at >= operands_from) shape.words.push_back(loose_word(step, shape));
    } else if (is_plain_name({step.kind, step.text.substr(1)}, "") &&
               groups_short_options(program.text)) {
      shape.letters += step.text.substr(1, max_shape_words);
    } else if (step.text != "--") {
      shape.options.push_back(loose_word(step, shape));
    }
  }
  if (steps.size() > max_shape_words) shape.is_exact = false;
  if (steps.size() != shape.words.size() + 1) shape.is_closed = false;
  // The gate takes `git --no-pager` for `git` alone.
  shape.may_have_options = shape.is_closed && steps.size() == 1 && has_global_options(program.text);
  if (shape.may_have_options) shape.is_exact = false;
  // A first `*` may be no word, and whatever stands before a program is passed over anyway.
  if (program.kind == Step::Kind::any_depth && !shape.words.empty()) {
    shape.program = shape.words.front();
    shape.words.erase(shape.words.begin());
  }
  return shape;
}

}  // namespace

std::string allowed_text(const ProjectedRule& rule, Projection& projection) {
  std::vector<std::string> words;
  const bool is_open = rule.pattern.reach != PathReach::entry;
  for (const Step& step : rule.pattern.steps) {
    const std::vector<std::string> literals = glob_literals(step.text);
    // Only at the very end does a star that crosses spaces match no more than the rule.
    const bool trails = step.kind == Step::Kind::glob && is_open && literals.size() == 2 &&
                        literals.back().empty() && &step == &rule.pattern.steps.back();
    if (!is_plain_name(trails ? Step{Step::Kind::name, literals.front()} : step, inert_signs)) {
      projection.lose(rule, "is left out: as text, its wildcards or signs would match more");
      return "";
    }
    words.push_back(starred(step));
  }
  const std::string text = join(words, " ");
  return is_open && !text.ends_with('*') ? text + " *" : text;
}

std::vector<std::string> forms_from_program(const ProjectedRule& rule, Projection& projection) {
  const CommandShape shape = shape_of(rule);
  std::vector<std::string> forms = rule.texts.empty() ? forms_of_shape(shape) : rule.texts;
  for (std::string& form : forms) form = without_double_stars(std::move(form));
  if (!rule.texts.empty() || !shape.is_exact || !shape.letters.empty() || shape.options.size() > 1)
    projection.lose(rule, format("widens to \"{}\" and the like", cut(forms.back(), 120)));
  return forms;
}

std::vector<std::string> wildcard_forms(const ProjectedRule& rule, Projection& projection) {
  std::vector<std::string> forms;
  if (rule.allows()) {
    if (std::string text = allowed_text(rule, projection); !text.empty())
      forms.push_back(std::move(text));
    return forms;
  }
  // The program may follow a wrapper or a folder. No other name ends in that of the gate.
  for (const std::string& form : forms_from_program(rule, projection)) {
    if (form.starts_with('*')) {
      forms.push_back(form);
    } else if (rule.origin.is_built_in()) {
      forms.push_back("*" + form);
    } else {
      forms.insert(forms.end(), {form, "* " + form, "*/" + form});
    }
  }
  return forms;
}

}  // namespace toolgate::agents
