#include "ruleset/syntax/pattern.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/text.h"
#include "ruleset/engine/path.h"
#include "ruleset/engine/pattern_index.h"
#include "ruleset/settings.h"
#include "ruleset/shell/command_pattern.h"
#include "ruleset/syntax/glob.h"
#include "ruleset/syntax/request_pattern.h"

namespace toolgate::inline ruleset {
namespace {

constexpr std::array<std::string_view, 4> sources{"mcp", "builtin", "plugin", "host"};

Step step_for(std::string_view glob) {
  std::vector<std::string> literals = glob_literals(glob);
  if (literals.size() == 1) return {Step::Kind::name, std::move(literals.front())};
  return {Step::Kind::glob, std::string(glob)};
}

bool is_name(const Step& step, std::string_view name) {
  return step.kind == Step::Kind::name && step.text == name;
}

// Steps match the plain parts of an identity, so that `*` never matches half of an escape.
Result<Step> parse_tool_segment(std::string_view segment) {
  std::vector<std::string> literals;
  for (const std::string_view escaped : split(segment, '*')) {
    auto plain = unescape_segment(escaped);
    if (!plain) return fail("* is the only wildcard; {}", plain.error().message);
    literals.push_back(escape_glob(*plain));
  }
  return step_for(join(literals, "*"));
}

Result<> parse_tool(Pattern& pattern) {
  std::vector<Step>& steps = pattern.steps;
  for (const std::string_view segment : split(pattern.text, ':')) {
    auto step = parse_tool_segment(segment);
    TOOLGATE_CHECK(step);
    steps.push_back(std::move(*step));
  }
  const auto matches_any = [](const Step& step, const auto& names) {
    return std::ranges::any_of(names, [&](auto name) { return step_matches(step, name); });
  };
  if (steps.size() > 3) return fail("an identity has three parts; write %3A for a colon in a name");
  if (!matches_any(steps[0], sources)) {
    return fail("an identity starts with one of {}; write it as in mcp:SERVER:TOOL",
                join(sources, ", "));
  }
  if (steps.size() == 3 && is_name(steps[2], "")) {
    return fail("the tool's name is empty; leave out the last colon");
  }
  if (steps.size() == 1) return {};
  if ((is_name(steps[0], "mcp") || is_name(steps[0], "plugin")) && is_name(steps[1], "")) {
    return fail("the origin is empty; write its name, or * for any");
  }
  if (!is_name(steps[0], "builtin")) return {};
  if (!step_matches(steps[1], "")) {
    return fail("a built-in tool has no origin; write two colons, as in builtin::read");
  }
  if (steps.size() == 3 && !matches_any(steps[2], builtin_tools)) {
    return fail("no built-in tool has that name; use one of {}", join(builtin_tools, ", "));
  }
  return {};
}

// Habits from shells and from Windows that would otherwise be taken literally, and lose a deny.
Result<> check_path_spelling(std::string_view text) {
  if (text.contains('\0')) return fail("no path holds a NUL character; remove it");
  if (text.starts_with('~') && text != "~" && !text.starts_with("~/") && text.contains('/')) {
    return fail("only ~/ stands for a home folder; write the absolute path");
  }
  if (text.starts_with("$HOME") || text.contains("${")) {
    return fail("variables are not expanded in patterns; write ~/ or the absolute path");
  }
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\\') {
      ++at;
      if (at < text.size() && std::isalnum(static_cast<unsigned char>(text[at]))) {
        return fail("a backslash does not separate folders; write /");
      }
    } else if (text[at] == ' ' && (at == 0 || at + 1 == text.size())) {
      return fail("it starts or ends with a space; remove it, or put a backslash before it");
    } else if (text[at] == '{') {
      const std::size_t next = text.find_first_of("{},", at + 1);
      if (next != std::string_view::npos && text[next] == ',') {
        return fail("braces are not expanded; write one pattern for each choice");
      }
    }
  }
  return {};
}

PathStart start_of(std::string_view text) {
  if (text.starts_with('/')) return PathStart::root;
  if (text == "~" || text.starts_with("~/")) return PathStart::home;
  if (text.ends_with('/')) text.remove_suffix(1);
  if (text == "." || text == "..") return PathStart::anchor;
  return text.starts_with("**/") || !text.contains('/') ? PathStart::floating : PathStart::anchor;
}

Result<> parse_path(Pattern& pattern) {
  std::string_view text = pattern.text;
  TOOLGATE_CHECK(check_path_spelling(text));
  pattern.start = start_of(text);
  if (text.ends_with('/')) pattern.reach = PathReach::folder_tree;
  if (pattern.start == PathStart::home) text.remove_prefix(1);

  std::vector<Step>& steps = pattern.steps;
  bool wild = pattern.start == PathStart::floating;
  if (wild) steps.push_back({Step::Kind::any_depth});
  for (const std::string_view name : path_names(text)) {
    if (name == "**") {
      if (steps.empty() || steps.back().kind != Step::Kind::any_depth) {
        steps.push_back({Step::Kind::any_depth});
      }
    } else if (name == ".." && wild) {
      return fail(R"(".." follows a wildcard; write the path without it)");
    } else {
      TOOLGATE_CHECK(check_glob(name));
      steps.push_back(step_for(name));
    }
    wild = wild || steps.back().kind != Step::Kind::name;
  }
  if (pattern.start == PathStart::floating && steps.size() == 1) {
    steps.push_back({Step::Kind::glob, "*"});  // All that is below the root, but not the root.
  }
  if (!steps.empty() && steps.back().kind == Step::Kind::any_depth) steps.pop_back();
  return {};
}

void append_labels(std::string_view host, std::vector<std::string_view>& names) {
  if (is_address(host)) {
    names.push_back(host);
    return;
  }
  const auto labels = split(host, '.');
  names.insert(names.end(), labels.rbegin(), labels.rend());
}

Result<> parse_host(Pattern& pattern) {
  const HostPatternParts parts = parts_of_host_pattern(pattern.text);
  auto request = parse_request_pattern(parts);
  TOOLGATE_CHECK(request);
  pattern.request = std::move(*request);
  std::string_view text = parts.host;
  const bool any_host = text == "*" || text.starts_with("*:");
  const bool subdomains = text.starts_with("*.");
  if (subdomains) text.remove_prefix(2);
  if (text.substr(any_host ? 1 : 0).contains('*')) {
    return fail("* stands alone or for the subdomains; write it as in *.example.org");
  }

  std::uint16_t port = 0;
  if (!any_host) {
    const bool bare_ipv6 = !text.starts_with('[') && std::ranges::count(text, ':') > 1;
    auto endpoint = parse_endpoint(bare_ipv6 ? format("[{}]", text) : std::string(text));
    TOOLGATE_CHECK(endpoint);
    if (subdomains && is_address(endpoint->host)) {
      return fail(R"(an address has no subdomains; leave out "*.")");
    }
    std::vector<std::string_view> labels;
    append_labels(endpoint->host, labels);
    for (const auto label : labels) pattern.steps.push_back({Step::Kind::name, std::string(label)});
    port = endpoint->port;
  } else if (text != "*") {
    auto number = parse_port(text.substr(2));
    TOOLGATE_CHECK(number);
    port = *number;
  }
  if (subdomains) pattern.steps.push_back({Step::Kind::glob, "[!:]*"});
  if (subdomains || any_host) pattern.steps.push_back({Step::Kind::any_depth});
  pattern.steps.push_back(step_for(port == 0 ? ":*" : port_name(port)));
  return {};
}

// Its one step runs over the whole name, slashes too.
Result<> parse_branch(Pattern& pattern) {
  std::string_view text = pattern.text;
  if (text.find_first_of(" :~^+") != std::string_view::npos)
    return fail("no branch has such a name; write the name alone, as in main or release/*");
  if (constexpr std::string_view heads = "refs/heads/"; text.starts_with(heads))
    text.remove_prefix(heads.size());
  TOOLGATE_CHECK(check_glob(text));
  pattern.steps.push_back({Step::Kind::glob, std::string(text) + (text.ends_with('/') ? "*" : "")});
  return {};
}

}  // namespace

bool step_matches(const Step& step, std::string_view name) {
  return step.kind == Step::Kind::name ? step.text == name : glob_matches(step.text, name);
}

Result<Pattern> parse_pattern(EffectKind kind, std::string_view written) {
  const bool negated = written.starts_with('!');
  Pattern pattern{.text = std::string(written.substr(negated ? 1 : 0)), .negated = negated};
  if (pattern.text.empty()) return fail("it is empty; remove it");
  TOOLGATE_CHECK(kind == EffectKind::tool   ? parse_tool(pattern)
                 : kind == EffectKind::net  ? parse_host(pattern)
                 : kind == EffectKind::push ? parse_branch(pattern)
                 : kind == EffectKind::exec ? parse_command_pattern(pattern)
                                            : parse_path(pattern));
  return pattern;
}

Pattern literal_path_pattern(std::string_view path, PathReach reach) {
  Pattern pattern{.text = escape_glob(path), .reach = reach};
  for (const std::string_view name : path_names(path)) {
    pattern.steps.push_back({Step::Kind::name, std::string(name)});
  }
  return pattern;
}

std::string pattern_for_path(std::string_view path, std::string_view project) {
  const bool is_below = is_within(path, project) && path != project;
  return (is_below ? "./" : "") + escape_glob(relative_path(path, project));
}

std::array<std::string_view, 3> names_of(const Identity& identity) {
  return {name_of(identity.source()), identity.origin(), identity.name()};
}

std::vector<std::string_view> names_of(const Endpoint& endpoint, std::string_view port_name) {
  std::vector<std::string_view> names;
  append_labels(endpoint.host, names);
  names.push_back(port_name);
  return names;
}

std::string port_name(std::uint16_t port) {
  return ":" + std::to_string(port);
}

bool allows_host(std::string_view pattern, const Endpoint& host) {
  const auto parsed = parse_pattern(EffectKind::net, pattern);
  if (!parsed ||
      (parsed->steps.back().kind != Step::Kind::name && host.port != 80 && host.port != 443))
    return false;
  PatternIndex index;
  index.attach(index.extend(PatternIndex::root, parsed->steps), 0);
  std::vector<PatternIndex::Hit> hits;
  index.match(names_of(host, port_name(host.port)), hits);
  return !hits.empty();
}

bool matches_tool(const std::vector<Pattern>& patterns, const Identity& identity) {
  const auto names = names_of(identity);
  bool matched = false;
  for (const Pattern& pattern : patterns) {
    if (!std::equal(pattern.steps.begin(), pattern.steps.end(), names.begin(), step_matches)) {
      continue;
    }
    if (pattern.negated) return false;
    matched = true;
  }
  return matched;
}

}  // namespace toolgate::inline ruleset
