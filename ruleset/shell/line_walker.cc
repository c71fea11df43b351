// Follows a line's control flow, to know the folders in which each command may run.
#include <algorithm>
#include <utility>

#include "base/text.h"
#include "ruleset/engine/path.h"
#include "ruleset/shell/analyser.h"

namespace toolgate::inline ruleset {
namespace {

constexpr std::size_t max_line_folders = 8;
constexpr std::size_t max_line_actions = 100'000;
constexpr std::size_t max_line_work = 16 * max_line_bytes;
constexpr std::size_t max_unrolled_bytes = std::size_t{64} << 10U;
constexpr std::size_t max_part_bytes = 300;
constexpr std::size_t work_per_step = 32;  // Beside one for each byte of a word.

}  // namespace

void LineAnalyser::merge(Folders& into, const Folders& more) {
  into.insert(more.begin(), more.end());
  if (into.size() > max_line_folders) into = {""};
}

LineAnalyser::Folders LineAnalyser::Outcome::either() const {
  Folders all = succeeded;
  merge(all, failed);
  return all;
}

void LineAnalyser::Outcome::add(const Outcome& other) {
  merge(succeeded, other.succeeded);
  merge(failed, other.failed);
}

bool LineAnalyser::spend(std::size_t work) {
  work_ += work + work_per_step;
  if (refusal_.empty() && (work_ > max_line_work || actions_.size() > max_line_actions))
    refusal_ = "the command line does too much to judge; run it in smaller parts";
  return refusal_.empty();
}

void LineAnalyser::add(decltype(LineAction::what) what) {
  if (spend(0)) actions_.push_back({std::move(what), part_});
}

void LineAnalyser::add(OperandReader& reader) {
  for (LineAction& action : reader.actions) {
    if (const auto* file = std::get_if<FileUse>(&action.what)) {
      has_deleted_ = has_deleted_ || file->kind == EffectKind::remove;
      spend(file->path.size());
    }
    add(std::move(action.what));
  }
}

void LineAnalyser::enter_part(std::string_view source) {
  part_ = cut(source, max_part_bytes);
}

Result<std::vector<LineAction>> LineAnalyser::analyse(std::string_view line,
                                                      const LineStart& start) {
  expects_success_ = start.expects_success;
  walk_script(line, start.folder, start.shell);
  doubt_paths_through_links();
  if (!spend(0)) return fail("{}", refusal_);
  return std::move(actions_);
}

// Paths are judged by the disk as it is before the line runs.
void LineAnalyser::doubt_paths_through_links() {
  for (std::size_t at = 0, end = links_.empty() ? 0 : actions_.size(); at < end; ++at) {
    const auto* file = std::get_if<FileUse>(&actions_[at].what);
    if (file == nullptr || file->is_computed) continue;
    const std::string spelled = normal_path(file->path);
    const std::string resolved = resolve_path(files_, spelled).path;
    const auto is_passed = [&](const NewLink& link) {
      // In a loop or a pipe, what stands before it may run after it.
      if (at < link.first_action) return spelled.starts_with(link.spelled + '/');
      return is_within(spelled, link.spelled) || is_within(resolved, link.resolved) ||
             climbs(file->path);
    };
    if (std::ranges::none_of(links_, is_passed)) continue;
    part_ = actions_[at].part;
    doubt("its path might lead through a link that the line makes");
  }
}

void LineAnalyser::walk_script(std::string_view line, const std::string& folder, ShellKind shell) {
  const auto parsed = parse_shell(line);
  if (!parsed) refusal_ = parsed.error().message;
  if (!spend(line.size())) return;
  const ShellScript& script = **parsed;
  std::string outer_part = part_;
  enter_part(script.doubt.empty() ? line : script.doubted_part);
  if (!script.doubt.empty()) {
    doubt("the gate does not understand " + script.doubt);
  } else if (script.needs_bash && shell != ShellKind::bash) {
    doubt("it has syntax that shells other than bash read differently");
  }
  KnownVariables outer_variables = std::exchange(loop_variables_, {});
  Folders outer_latest = std::exchange(latest_, {folder});
  walk(*script.root, {folder});
  input_text_ = nullptr;
  latest_ = std::move(outer_latest);
  loop_variables_ = std::move(outer_variables);
  part_ = std::move(outer_part);
}

LineAnalyser::Outcome LineAnalyser::walk(const ShellNode& node, const Folders& from) {
  if (!spend(from.empty() ? 0 : from.rbegin()->size())) return {};
  if (from.empty()) {
    walk(node, Folders(latest_));
    return {};
  }
  for (const ShellWord& word : node.words) {
    for (const ShellNode* inner : word.substitutions) walk(*inner, from);
  }
  const bool had_input = has_input_;
  for (const Redirection& redirection : node.redirections) walk_redirection(redirection, from);
  Outcome outcome = walk_kind(node, from);
  has_input_ = had_input;
  if (!node.redirections.empty()) merge(outcome.failed, from);
  return outcome;
}

LineAnalyser::Outcome LineAnalyser::walk_kind(const ShellNode& node, const Folders& from) {
  using enum ShellNode::Kind;
  Folders after = from;
  switch (node.kind) {
    case simple:
      return walk_simple(node, from);
    case sequence:
      return walk_sequence(node, from);
    case branch:
      return walk_branch(node, from);
    case negation: {
      Outcome inner = walk(*node.children.front(), from);
      return {std::move(inner.failed), std::move(inner.succeeded)};
    }
    case subshell:
      walk(*node.children.front(), from);
      break;
    case pipeline:
      for (const ShellNode* stage : node.children) {
        const Outcome outcome = walk(*stage, from);
        has_input_ = true;
        if (stage == node.children.back()) merge(after, outcome.either());  // As zsh does.
      }
      break;
    case choice:
      for (const ShellNode* child : node.children) merge(after, walk(*child, after).either());
      break;
    case loop:
      after = walk_loop(*node.children.front(), from);
      break;
    case each:
      after = walk_each(node, from);
      break;
  }
  return {after, after};
}

LineAnalyser::Outcome LineAnalyser::walk_sequence(const ShellNode& node, const Folders& from) {
  Outcome outcome{from, {}};
  for (const ShellNode* child : node.children) {
    if (child->runs == ShellNode::Runs::always) {
      if (expects_success_ && !outcome.succeeded.empty()) outcome.failed.clear();
      outcome = walk(*child, outcome.either());
    } else {
      const bool after_success = child->runs == ShellNode::Runs::after_success;
      const Folders start = std::exchange(after_success ? outcome.succeeded : outcome.failed, {});
      outcome.add(walk(*child, start));
    }
  }
  return outcome;
}

LineAnalyser::Outcome LineAnalyser::walk_branch(const ShellNode& node, const Folders& from) {
  Outcome outcome;
  Folders untaken = from;
  std::size_t next = 0;
  for (; next + 1 < node.children.size(); next += 2) {
    Outcome condition = walk(*node.children[next], untaken);
    outcome.add(walk(*node.children[next + 1], condition.succeeded));
    untaken = std::move(condition.failed);
  }
  outcome.add(next < node.children.size() ? walk(*node.children[next], untaken)
                                          : Outcome{untaken, {}});
  return outcome;
}

LineAnalyser::Folders LineAnalyser::walk_loop(const ShellNode& body, const Folders& from) {
  Folders after = from;
  merge(after, walk(body, from).either());
  merge(after, jumps_);
  if (after == from) return after;
  // Each round may start elsewhere.
  merge(after, {""});
  walk(body, after);
  return after;
}

// A loop over words that are known is judged once for each.
LineAnalyser::Folders LineAnalyser::walk_each(const ShellNode& node, const Folders& from) {
  const ShellNode& body = *node.children.front();
  const std::string name(node.words.front().bare());
  enter_part(node.source);
  set_variable(name, false);
  const std::vector<ShellArgument> values = globs_.expand(
      arguments_of(std::span(node.words).subspan(1)), from.size() == 1 ? *from.begin() : "");
  std::size_t bytes = 0;
  for (const ShellArgument& value : values) bytes += node.source.size() + value.text.size();
  const auto is_unfit = [](const ShellArgument& value) {
    return value.is_computed() || value.text.size() > max_part_bytes;
  };
  if (values.empty() || name == "_" || !is_script_variable(name) ||
      unrolled_bytes_ + bytes > max_unrolled_bytes || std::ranges::any_of(values, is_unfit))
    return walk_loop(body, from);

  unrolled_bytes_ += bytes;
  Folders after = from;
  for (const ShellArgument& value : values) {
    loop_variables_[name] = value.text;
    after = walk(body, after).either();
    merge(after, jumps_);
  }
  loop_variables_.erase(name);
  return after;
}

LineAnalyser::Outcome LineAnalyser::walk_simple(const ShellNode& node, const Folders& from) {
  enter_part(node.source);
  latest_ = from;
  const auto program = std::ranges::find_if(
      node.words, [](const ShellWord& word) { return word.assigned_name().empty(); });
  const bool has_program = program != node.words.end();
  for (const ShellWord& word : std::span(node.words.begin(), program)) {
    if (has_program && program->bare() == "read" && word.assigned_name() == "IFS") continue;
    set_variable(word.assigned_name(), has_program);
  }
  if (!has_program) return {from, from};

  const std::vector<ShellArgument> words = arguments_of({program, node.words.end()});
  Outcome outcome;
  for (const std::string& folder : from) {
    input_text_ = nullptr;
    for (const Redirection& redirection : node.redirections) {
      if (redirection.kind == Redirection::Kind::text) input_text_ = redirection.operand;
    }
    outcome.add(run(words, folder, Runner::shell));
  }
  return outcome;
}

void LineAnalyser::walk_redirection(const Redirection& redirection, const Folders& from) {
  for (const ShellNode* inner : redirection.operand->substitutions) walk(*inner, from);
  has_input_ = has_input_ || redirection.source.contains('<');
  if (redirection.kind == Redirection::Kind::text) return;
  enter_part(redirection.source);
  const std::vector<ShellArgument> operand = arguments_of({redirection.operand, 1});
  for (const std::string& folder : from) {
    OperandReader reader(files_, folder);
    // A shell other than bash takes a glob here as it stands.
    if (!operand.front().glob.empty()) doubt("a glob names the file");
    for (const ShellArgument& path : globs_.expand(operand, folder))
      reader.read_redirection(redirection.kind, path);
    add(reader);
  }
}

std::vector<ShellArgument> LineAnalyser::arguments_of(std::span<const ShellWord> words) {
  std::vector<ShellArgument> arguments;
  arguments.reserve(words.size());
  for (const ShellWord& word : words) {
    arguments.push_back(argument_of(word, loop_variables_, places_.home));
    spend(arguments.back().text.size());
  }
  return arguments;
}

Result<std::vector<LineAction>> analyse_line(std::string_view line, const LineStart& start,
                                             const Places& places, const Filesystem& files) {
  return LineAnalyser(places, files).analyse(line, start);
}

}  // namespace toolgate::inline ruleset
