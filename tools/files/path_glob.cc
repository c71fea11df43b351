#include "tools/files/path_glob.h"

#include <algorithm>
#include <utility>

#include "base/os/files.h"
#include "base/text.h"
#include "ruleset/engine/path.h"
#include "ruleset/syntax/glob.h"

namespace toolgate::tools {
namespace {

constexpr std::size_t max_brace_choices = 256;

constexpr std::pair<std::string_view, std::string_view> named_glob_classes[] = {
    {"[:alnum:]", "a-zA-Z0-9"},  {"[:alpha:]", "a-zA-Z"}, {"[:blank:]", " \t"},
    {"[:cntrl:]", "\1-\37\177"}, {"[:digit:]", "0-9"},    {"[:graph:]", "\\!-~"},
    {"[:lower:]", "a-z"},        {"[:print:]", " -~"},    {"[:punct:]", ":-@!-/[-`{-~"},
    {"[:space:]", " \t-\r"},     {"[:upper:]", "A-Z"},    {"[:xdigit:]", "0-9a-fA-F"},
};

// Where the first group to close has its braces and commas. Empty if there is no group.
std::vector<std::size_t> innermost_braces(std::string_view text) {
  std::vector<std::vector<std::size_t>> open;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\\') {
      ++at;
    } else if (text[at] == '[') {
      at = std::min(text.find(']', at + 2), text.size());
    } else if (text[at] == '{') {
      open.push_back({at});
    } else if (!open.empty() && (text[at] == ',' || text[at] == '}')) {
      open.back().push_back(at);
      if (text[at] == '}') return open.back();
    }
  }
  return {};
}

Result<std::vector<std::string>> expand_braces(std::string_view text) {
  std::vector<std::string> choices{std::string(text)};
  for (std::size_t done = 0; done < choices.size();) {
    const std::string choice = choices[done];
    const std::vector<std::size_t> marks = innermost_braces(choice);
    if (marks.empty()) {
      ++done;
      continue;
    }
    choices.erase(choices.begin() + static_cast<std::ptrdiff_t>(done));
    for (std::size_t i = 1; i < marks.size(); ++i) {
      choices.push_back(choice.substr(0, marks.front()) +
                        choice.substr(marks[i - 1] + 1, marks[i] - marks[i - 1] - 1) +
                        choice.substr(marks.back() + 1));
    }
    if (choices.size() > max_brace_choices) {
      return fail("its braces give more than {} choices; use * instead", max_brace_choices);
    }
  }
  return choices;
}

}  // namespace

Result<PathGlob> PathGlob::parse(std::string_view text) {
  PathGlob parsed;
  parsed.anchored_ = text.contains('/');
  std::string spelled(text);
  if (text.contains("[:")) {
    for (const auto& [name, range] : named_glob_classes)
      spelled = replace_all(spelled, name, range);
  }
  for (const std::string_view name : path_names(spelled)) {
    TOOLGATE_CHECK(check_glob(name));
    const std::vector<std::string> literals = glob_literals(name);
    parsed.steps_.push_back(
        {.any_depth = name.size() > 1 && name.find_first_not_of('*') > name.size(),
         .glob = std::string(name),
         .prefix = literals.front(),
         .suffix = literals.back()});
  }
  if (parsed.steps_.empty()) return fail("it names no file; write * for all");
  // At the end, `**` stands for at least one name.
  if (parsed.steps_.back().any_depth) {
    parsed.steps_.push_back(parsed.steps_.back());
    parsed.steps_.back().any_depth = false;
  }
  return parsed;
}

bool PathGlob::Step::matches(std::string_view name) const {
  if (!suffix.empty() && !name.ends_with(suffix.back())) return false;
  if (!prefix.empty() && !name.starts_with(prefix.front())) return false;
  return name.ends_with(suffix) && name.starts_with(prefix) && glob_matches(glob, name);
}

bool PathGlob::matches(PathNames names) const {
  if (!steps_.back().matches(names.back())) return false;
  if (!anchored_) return true;
  // Only the latest `**` is ever retried: it can take up whatever an earlier one could.
  std::size_t step = 0;
  std::size_t retry_step = 0;
  std::size_t retry_name = 0;
  for (std::size_t name = 0; name < names.size();) {
    if (step < steps_.size() && steps_[step].any_depth) {
      retry_step = ++step;
      retry_name = name;
    } else if (step < steps_.size() && steps_[step].matches(names[name])) {
      ++step;
      ++name;
    } else if (retry_step == 0) {
      return false;
    } else {
      step = retry_step;
      name = ++retry_name;
    }
  }
  return step == steps_.size();
}

bool PathGlob::may_match_below(PathNames folder) const {
  for (std::size_t i = 0; anchored_ && i < folder.size() && !steps_[i].any_depth; ++i) {
    if (i + 1 == steps_.size() || !steps_[i].matches(folder[i])) return false;
  }
  return true;
}

Result<FileFilter> FileFilter::parse(std::string_view text, std::string_view folder,
                                     bool inverted) {
  const auto refuse = [&](std::string_view cause) {
    return fail(R"(Cannot use the glob "{}": {}.)", cut(visible(text), 200), cause);
  };
  const bool rebased = is_within(text, folder);
  auto choices = expand_braces(rebased ? "./" + relative_path(text, folder) : std::string(text));
  if (!choices) return refuse(choices.error().message);
  FileFilter filter;
  filter.inverted_ = inverted;
  for (std::string& choice : *choices) {
    if (choice.starts_with('/') || choice.starts_with("~/") || climbs(choice)) {
      return refuse(format("it leads out of {}; give the folder as path, and a glob relative to it",
                           visible(folder)));
    }
    if (choice.ends_with('/')) choice += "**";
    auto glob = PathGlob::parse(choice);
    if (!glob) return refuse(glob.error().message);
    filter.globs_.push_back(std::move(*glob));
  }
  return filter;
}

bool FileFilter::passes(PathNames file) const {
  const auto matches = [&](const PathGlob& glob) { return glob.matches(file); };
  return std::ranges::any_of(globs_, matches) != inverted_;
}

bool FileFilter::may_pass_below(PathNames folder) const {
  if (inverted_) return passes(folder);
  const auto may_match = [&](const PathGlob& glob) { return glob.may_match_below(folder); };
  return std::ranges::any_of(globs_, may_match);
}

}  // namespace toolgate::tools
