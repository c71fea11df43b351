#include "agents/hook/search_results.h"

#include <algorithm>
#include <map>

#include <re2/re2.h>

#include "base/text.h"

namespace toolgate::agents {
namespace {

constexpr std::size_t longest_name = 4096;

class ClosedNames {
 public:
  explicit ClosedNames(const std::function<bool(std::string_view)>& is_closed)
      : is_closed_(is_closed) {}

  // A name is the whole line, or is followed by `:` or by `-`, as in ripgrep's lines.
  bool start(std::string_view line) {
    constexpr std::string_view label = "File: ";
    if (line.starts_with(label) && has(line.substr(label.size()))) return true;
    for (std::size_t end = 0; (end = line.find_first_of(":-", end + 1)) < longest_name;) {
      if (has(line.substr(0, end))) return true;
    }
    return has(line);
  }

 private:
  bool has(std::string_view name) {
    if (name.empty() || name.size() > longest_name) return false;
    const auto [known, is_new] = known_.try_emplace(name);
    if (is_new) known->second = is_closed_(name);
    return known->second;
  }

  const std::function<bool(std::string_view)>& is_closed_;
  std::map<std::string_view, bool> known_;
};

}  // namespace

std::string without_closed_files(std::string_view text,
                                 const std::function<bool(std::string_view name)>& is_closed) {
  static const RE2 below_name(R"(^(L\d+[:-]|  Line \d+:))");
  static const RE2 count(R"(^Found \d+ )");
  ClosedNames closed(is_closed);
  const std::vector<std::string_view> lines = split(text, '\n');
  std::vector<std::string_view> kept;
  bool is_in_closed = false;
  for (const std::string_view line : lines) {
    const bool names_closed = closed.start(line);
    if (!RE2::PartialMatch(line, below_name)) is_in_closed = names_closed;
    if (!is_in_closed && !names_closed) kept.push_back(line);
  }
  if (kept.size() == lines.size()) return std::string(text);

  // The counts and the separators would tell how much is missing.
  std::erase_if(kept, [](std::string_view line) { return RE2::PartialMatch(line, count); });
  const auto is_separator = [](std::string_view line) {
    return line.find_first_not_of('-') == std::string_view::npos;
  };
  const auto both = [&](std::string_view a, std::string_view b) {
    return is_separator(a) && is_separator(b);
  };
  kept.erase(std::ranges::unique(kept, both).begin(), kept.end());
  if (!kept.empty() && is_separator(kept.back())) kept.pop_back();
  if (!kept.empty() && is_separator(kept.front())) kept.erase(kept.begin());
  return join(kept, "\n");
}

}  // namespace toolgate::agents
