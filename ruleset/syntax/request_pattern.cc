#include "ruleset/syntax/request_pattern.h"

#include <algorithm>
#include <cctype>

#include "base/net/request_path.h"
#include "base/net/web_url.h"
#include "base/text.h"
#include "ruleset/engine/path.h"
#include "ruleset/syntax/glob.h"
#include "ruleset/syntax/reader.h"

namespace toolgate::inline ruleset {
namespace {

constexpr std::string_view http_methods[] = {"GET",   "HEAD",   "POST",    "PUT",
                                             "PATCH", "DELETE", "OPTIONS", "QUERY"};

Result<std::vector<std::string>> parse_methods(std::string_view text) {
  std::vector<std::string> methods;
  for (const std::string list = replace_all(text, " ", ","); const auto word : split(list, ',')) {
    if (word.empty()) continue;
    const auto* known = std::ranges::find_if(
        http_methods, [&](std::string_view method) { return equal_ignoring_case(method, word); });
    if (known == std::end(http_methods))
      return fail("{} is no method; {}", in_quotes(word), suggest(word, http_methods));
    methods.emplace_back(*known);
  }
  return methods;
}

Result<std::vector<Step>> parse_request_path(std::string_view text) {
  if (text.contains('#') || (text.contains('?') && text.contains('=')))
    return fail("a query or a fragment is not judged; leave it out");
  if (climbs(text)) return fail(R"(no request holds ".."; write the path without it)");
  std::vector<Step> steps;
  for (const std::string_view name : path_names(text)) {
    TOOLGATE_CHECK(check_glob(name));
    const std::string decoded = percent_decode(name);
    if (name == "**") {
      steps.push_back({Step::Kind::any_depth});
    } else if (glob_literals(name).size() == 1) {
      steps.push_back({Step::Kind::glob, escape_glob(percent_decode(glob_literals(name).front()))});
    } else {
      steps.push_back({Step::Kind::glob, check_glob(decoded) ? decoded : std::string(name)});
    }
  }
  return steps;
}

bool starts_with_steps(const PathNames& names, const std::vector<Step>& steps, bool ignores_case) {
  const auto folded = [&](const std::string& text) {
    return ignores_case ? ascii_lower(text) : text;
  };
  std::vector<bool> reached(names.size() + 1, false);  // By how many names are used up.
  reached.front() = true;
  for (const Step& step : steps) {
    std::vector<bool> next(reached.size(), false);
    for (std::size_t at = 0; at < reached.size(); ++at) {
      if (step.kind == Step::Kind::any_depth) {
        next[at] = reached[at] || (at > 0 && next[at - 1]);
      } else if (at > 0 && reached[at - 1]) {
        next[at] = glob_matches(step.text, names[at - 1]) ||
                   glob_matches(folded(step.text), folded(names[at - 1]));
      }
    }
    reached = std::move(next);
  }
  return std::ranges::count(reached, true) > 0;
}

}  // namespace

HostPatternParts parts_of_host_pattern(std::string_view text) {
  const std::size_t slash = std::min(text.find('/'), text.size());
  const std::size_t space = text.substr(0, slash).rfind(' ');
  const std::size_t start = space == std::string_view::npos ? 0 : space + 1;
  return {text.substr(0, start), text.substr(start, slash - start), text.substr(slash)};
}

Result<std::shared_ptr<const RequestPattern>> parse_request_pattern(const HostPatternParts& parts) {
  if (parts.methods.empty() && parts.path.empty()) return nullptr;
  const bool is_mask = parts.methods.empty() && is_address(parts.host) && parts.path.size() > 1 &&
                       parts.path.find_first_not_of("0123456789", 1) == std::string_view::npos;
  if (parts.host.ends_with(':') || is_mask)
    return fail("a host has no scheme or mask; write it as in example.org");
  auto methods = parse_methods(parts.methods);
  TOOLGATE_CHECK(methods);
  if (methods->empty() && !parts.methods.empty()) return fail("it starts with a space; remove it");
  auto path = parse_request_path(parts.path);
  TOOLGATE_CHECK(path);
  return std::make_shared<const RequestPattern>(std::move(*methods), std::move(*path));
}

std::optional<bool> fits(const RequestPattern& pattern, const WebRequest& request, bool loosens) {
  const auto lists = [&](std::string_view method) {
    return std::ranges::any_of(pattern.methods, [&](const std::string& each) {
      return loosens ? each == method : equal_ignoring_case(each, method);
    });
  };
  const bool knows_method = pattern.methods.empty() || !request.method.empty();
  if (!pattern.methods.empty() && knows_method && !lists(request.method) &&
      !(request.only_reads && lists("GET")))
    return false;
  if (!pattern.path.empty()) {
    if (request.path.empty()) return std::nullopt;
    const auto readings = readings_of_path(request.path);
    if (!readings) return !loosens;
    const auto fitting = std::ranges::count_if(*readings, [&](const PathNames& names) {
      return starts_with_steps(names, pattern.path, !loosens);
    });
    if (fitting < (loosens ? std::ssize(*readings) : 1)) return false;
  }
  return knows_method ? std::optional(true) : std::nullopt;
}

}  // namespace toolgate::inline ruleset
