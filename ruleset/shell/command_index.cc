#include "ruleset/shell/command_index.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/os/files.h"
#include "ruleset/shell/programs.h"
#include "ruleset/syntax/glob.h"

namespace toolgate::inline ruleset {
namespace {

bool is_option_word(std::string_view word) {
  return word.size() > 1 && word.starts_with('-');
}

// The `-r` and `-f` of `-rf`, as far as letters and digits go.
std::vector<std::string> grouped_options(std::string_view word) {
  std::vector<std::string> options;
  for (const char letter : word.substr(1, 32)) {
    if (std::isalnum(static_cast<unsigned char>(letter)) == 0) break;
    options.push_back({'-', letter});
  }
  return options;
}

// How many words the program and its known global options take.
std::size_t global_words(ShellArguments words) {
  return words.size() - read_global_options(words).operands.size();
}

std::vector<Step> with_home(std::vector<Step> steps, std::string_view home) {
  for (Step& step : steps) {
    if (step.text == "~" || step.text.starts_with("~/"))
      step.text.replace(0, 1,
                        step.kind == Step::Kind::glob ? escape_glob(home) : std::string(home));
  }
  return steps;
}

}  // namespace

class CommandIndex::Lookup {
 public:
  Lookup(const CommandIndex& index, const CommandUse& command, CommandMatches& matches)
      : nodes_(index.nodes_), command_(command), matches_(matches) {}

  void run() {
    const ShellArguments words = command_.words;
    const std::size_t operands_from = global_words(words);
    const bool groups = groups_short_options(base_name(words.front().text));
    enter(0, Likelihood::certain);
    finish_word();
    if (!words.front().is_computed()) take_plain(base_name(words.front().text), false);
    bool may_be_value = false;
    for (std::size_t at = 1; at < words.size(); ++at) {
      const ShellArgument& word = words[at];
      const bool is_option = is_option_word(word.lead());
      if (word.may_be_option()) note_option(word, groups, at >= operands_from);
      if (at < operands_from) continue;
      if (is_option) {
        may_be_value = !word.lead().contains('=');
      } else if (word.is_computed()) {
        take_computed(word);
      } else {
        if (command_.kind == ProgramKind::unknown) start_within(base_name(word.text));
        take_plain(word.text, std::exchange(may_be_value, false));
      }
    }
    for (const auto& [node, likelihood] : reached_) check_entries(node, likelihood);
  }

 private:
  enum class Likelihood : std::uint8_t { no, possible, certain };

  using States = std::map<NodeId, Likelihood>;

  void enter(NodeId node, Likelihood likelihood) {
    next_[node] = std::max(next_[node], likelihood);
    if (!nodes_[node].entries.empty()) reached_[node] = std::max(reached_[node], likelihood);
    if (nodes_[node].any_words != 0) enter(nodes_[node].any_words, likelihood);
  }

  void finish_word() { active_ = std::exchange(next_, {}); }

  void follow(NodeId from, std::string_view word, Likelihood likelihood) {
    const Node& node = nodes_[from];
    if (const auto child = node.named.find(word); child != node.named.end())
      enter(child->second, likelihood);
    std::pmr::vector<NodeId> children;
    if (node.globs) node.globs->match(word, children);
    for (const NodeId child : children) enter(child, likelihood);
  }

  void start_within(std::string_view program) { follow(0, program, Likelihood::possible); }

  void take_plain(std::string_view word, bool may_be_value) {
    for (const auto& [node, likelihood] : active_) {
      follow(node, word, likelihood);
      if (nodes_[node].takes_any_word) enter(node, likelihood);
      if (may_be_value) enter(node, Likelihood::possible);
    }
    finish_word();
  }

  // Whatever rule it could lead on to is possible, so one of them is enough.
  void take_computed(const ShellArgument& word) {
    for (const auto& [id, likelihood] : active_) {
      const Node& node = nodes_[id];
      const auto child = node.named.lower_bound(word.lead());
      if (child != node.named.end() && child->first.starts_with(word.lead()))
        suspect(nodes_[child->second].at_or_below);
      if (node.globs) suspect(nodes_[node.by_glob.begin()->second].at_or_below);
      enter(id, node.takes_any_word ? likelihood : Likelihood::possible);
    }
    finish_word();
  }

  void note_option(const ShellArgument& word, bool groups, bool is_own) {
    const std::string_view lead = word.lead();
    if (word.is_computed() && !(lead.starts_with("--") && lead.contains('='))) {
      has_computed_option_ = true;
    } else if (word.is_computed()) {
      computed_values_.emplace(lead.substr(0, lead.find('=')));
    }
    if (!is_option_word(lead) || word.is("--")) return;
    std::vector<std::string> names = groups ? grouped_options(lead) : std::vector<std::string>();
    if (names.empty()) names.emplace_back(lead.substr(0, lead.find('=')));
    if (is_own) own_options_.insert(names.begin(), names.end());
    options_.insert(names.begin(), names.end());
    options_.emplace(lead);
  }

  Likelihood has_option(const Step& option) const {
    if (option.kind == Step::Kind::glob) {
      const auto fits = [&](const std::string& given) { return glob_matches(option.text, given); };
      if (std::ranges::any_of(options_, fits)) return Likelihood::certain;
    } else if (options_.contains(option.text)) {
      return Likelihood::certain;
    }
    const std::string name = option.text.substr(0, option.text.find('='));
    if (computed_values_.contains(name)) return Likelihood::possible;
    // Its value may be the next word, and many programs take the start of a long option for it.
    for (std::size_t size = 3; name.starts_with("--") && size <= name.size(); ++size) {
      if (size < option.text.size() && options_.contains(name.substr(0, size)) &&
          (size < name.size() ||
           std::ranges::count(command_.words, name, &ShellArgument::text) > 0))
        return Likelihood::possible;
    }
    return Likelihood::no;
  }

  void check_entries(NodeId id, Likelihood likelihood) {
    const Node& node = nodes_[id];
    if (has_computed_option_) suspect(node.with_options);
    const auto check_filed = [&](std::string_view key, bool also_longer) {
      for (auto at = node.entries.lower_bound(key);
           at != node.entries.end() &&
           (also_longer ? at->first.starts_with(key) : at->first == key);
           ++at)
        check_entry(at->second, id, likelihood);
    };
    check_filed("", false);
    for (const std::string& option : options_) check_filed(option, option.starts_with("--"));
  }

  void check_entry(const Entry& entry, NodeId node, Likelihood likelihood) {
    if (entry.forbids_more) {
      const auto last = active_.find(node);
      likelihood = last == active_.end() || own_options_.size() > entry.options.size()
                       ? Likelihood::no
                       : last->second;
    }
    for (const Step& option : entry.options) likelihood = std::min(likelihood, has_option(option));
    if (likelihood == Likelihood::certain) matches_.certain.push_back(entry.rule);
    if (likelihood == Likelihood::possible) suspect(entry.rule);
  }

  void suspect(std::optional<RuleId> rule) {
    if (!matches_.possible) matches_.possible = rule;
  }

  const std::vector<Node>& nodes_;
  const CommandUse& command_;
  CommandMatches& matches_;
  States active_;
  States next_;
  States reached_;
  std::set<std::string> options_;
  std::set<std::string> own_options_;  // Less the global ones, and each in one spelling.
  std::set<std::string> computed_values_;
  bool has_computed_option_ = false;
};

CommandIndex::CommandIndex(const RulePool& pool, std::string_view home) : pool_(pool) {
  for (RuleId id = 0; id < pool.rules().size(); ++id) {
    const Rule& rule = pool[id];
    if (!rule.holds_for(EffectKind::exec, "")) continue;
    const std::vector<Step> steps = with_home(rule.pattern->steps, home);
    if ((rule.verdict() == Verdict::allow) != rule.pattern->negated) {
      loosening_.attach(loosening_.extend(PatternIndex::root, steps), id);
    } else {
      add_tightening(id, steps);
    }
  }
}

void CommandIndex::add_tightening(RuleId id, std::span<const Step> steps) {
  std::vector<ShellArgument> words;
  for (const Step& step : steps) words.push_back({step.text});
  const std::size_t operands_from = words.empty() ? 0 : global_words(words);
  const std::string program(words.empty() ? "" : base_name(words.front().text));

  Entry entry{.rule = id, .forbids_more = pool_[id].pattern->reach == PathReach::entry};
  NodeId node = 0;
  for (std::size_t at = 0; at < steps.size(); ++at) {
    const Step& step = steps[at];
    if (at == 0 || (!is_option_word(step.text) && at >= operands_from)) {
      node = extend(node, at == 0 ? Step{step.kind, program} : step);
      if (!nodes_[node].at_or_below) nodes_[node].at_or_below = id;
    } else if (is_option_word(step.text) && step.text != "--") {
      const std::vector<std::string> group = grouped_options(step.text);
      if (group.size() + 1 < step.text.size() || !groups_short_options(program)) {
        entry.options.push_back(step);
        continue;
      }
      for (const std::string& option : group) entry.options.push_back({Step::Kind::name, option});
    }
  }
  std::string key;
  for (const Step& option : entry.options) {
    if (option.kind == Step::Kind::name && option.text.size() > key.size()) key = option.text;
  }
  if (!entry.options.empty() && !nodes_[node].with_options) nodes_[node].with_options = id;
  nodes_[node].entries.emplace(std::move(key), std::move(entry));
}

CommandIndex::NodeId CommandIndex::extend(NodeId from, const Step& step) {
  Node& parent = nodes_[from];
  NodeId& child = step.kind == Step::Kind::any_depth ? parent.any_words
                  : step.kind == Step::Kind::glob    ? parent.by_glob[step.text]
                                                     : parent.named[step.text];
  if (child != 0) return child;
  const NodeId added = child = static_cast<NodeId>(nodes_.size());
  if (step.kind == Step::Kind::glob) {
    if (!parent.globs) parent.globs = std::make_unique<GlobIndex>();
    parent.globs->add(step.text, added);
  }
  nodes_.push_back({.takes_any_word = step.kind == Step::Kind::any_depth});
  return added;
}

void CommandIndex::match_written(ShellArguments words, std::vector<RuleId>& matches) const {
  // No pattern holds a NUL, so only a wildcard matches what is computed.
  std::vector<std::string> texts;
  texts.reserve(words.size());
  for (const ShellArgument& word : words) {
    const bool splits = word.is_many && word.computed_from == 0;
    texts.push_back(splits ? std::string() : std::string(word.lead()));
    if (word.is_computed()) texts.back() += '\0';
  }
  const std::vector<std::string_view> names(texts.begin(), texts.end());
  const bool may_be_more = std::ranges::any_of(words, &ShellArgument::is_many);
  std::vector<PatternIndex::Hit> hits;
  loosening_.match(names, hits);
  for (const auto [rule, whole] : hits) {
    if ((whole && !may_be_more) || pool_[rule].pattern->reach != PathReach::entry)
      matches.push_back(rule);
  }
}

CommandMatches CommandIndex::match(const CommandUse& command) const {
  CommandMatches matches;
  match_written(command.words, matches.certain);
  if (!command.shortened.empty()) match_written(command.shortened, matches.certain);
  Lookup(*this, command, matches).run();
  pool_.apply_negations(matches.certain);
  return matches;
}

}  // namespace toolgate::inline ruleset
