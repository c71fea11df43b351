#include "tests/ruleset/specification.h"

#include <fnmatch.h>

#include <algorithm>
#include <span>

#include "base/text.h"

namespace toolgate::specification {
namespace {

using Names = std::span<const std::string_view>;

bool fits(std::string_view glob, std::string_view name) {
  return fnmatch(std::string(glob).c_str(), std::string(name).c_str(), 0) == 0;
}

bool starts_with(Names names, Names globs) {
  if (globs.empty()) return true;
  if (globs[0] == "**") {
    return starts_with(names, globs.subspan(1)) ||
           (!names.empty() && starts_with(names.subspan(1), globs));
  }
  return !names.empty() && fits(globs[0], names[0]) &&
         starts_with(names.subspan(1), globs.subspan(1));
}

bool inside(const std::string& path, const std::string& folder) {
  return (path + "/").starts_with(folder + "/");
}

bool path_matches(std::string pattern, const std::string& path, bool grants, const Places& places) {
  if (pattern.starts_with("**/") || !pattern.contains('/')) {
    const bool in_project = inside(path, places.project);
    const std::string below = in_project ? path.substr(places.project.size()) : path;
    return (in_project || !grants) && !below.empty() &&
           starts_with(split(below.substr(1), '/'), split("**/" + pattern, '/'));
  }
  // The root holds only these two.
  const auto is_at_root = [&](const char* name) { return fits(split(pattern, '/')[1], name); };
  if (pattern.starts_with('/') && !grants && !is_at_root("home") && !is_at_root("work") &&
      path_matches("." + pattern, path, grants, places))
    return true;
  if (pattern.starts_with("./")) pattern.erase(0, 2);
  if (pattern.starts_with("~/")) pattern.replace(0, 1, places.home);
  if (!pattern.starts_with('/')) pattern = places.project + "/" + pattern;
  return starts_with(split(path, '/'), split(pattern, '/'));
}

bool host_matches(const std::string& pattern, const std::string& target, bool grants) {
  if (pattern.contains(':')) return fits(pattern, target);
  if (grants) return fits(pattern + ":80", target) || fits(pattern + ":443", target);
  return fits(pattern + ":*", target);
}

bool matches(const std::string& pattern, const Effect& effect, bool grants, const Places& places) {
  if (effect.kind == EffectKind::net) return host_matches(pattern, effect.target, grants);
  if (effect.kind != EffectKind::tool) return path_matches(pattern, effect.target, grants, places);
  return starts_with(split(effect.target, ':'), split(pattern, ':'));
}

bool applies(const Line& line, const Effect& effect, const Places& places) {
  const bool allows = line.verdict == Verdict::allow;
  if (!line.when.empty()) {
    const auto hits = std::ranges::count_if(effect.x, [&](auto& x) { return fits(line.when, x); });
    if (hits == 0 || (allows && hits < std::ssize(effect.x))) return false;
  }
  bool matched = false;
  for (const std::string& pattern : line.patterns) {
    if (!pattern.starts_with('!')) {
      matched = matched || matches(pattern, effect, allows, places);
    } else if (matches(pattern.substr(1), effect, false, places)) {
      return false;
    }
  }
  return matched;
}

Answer answer_of(const File& file, const Line& line) {
  return {line.verdict, format("{}:{}", file.name, line.number)};
}

std::optional<Answer> last_default(const std::vector<const File*>& files, const std::string& agent,
                                   const Effect& effect) {
  std::optional<Answer> last;
  for (const std::string& for_agent : {std::string(), agent}) {
    for (const File* file : files) {
      for (const std::string& for_server : {std::string(), effect.server}) {
        for (const Line& line : file->lines) {
          const bool in_scope = line.agent == for_agent && line.server == for_server;
          if (in_scope && line.kind == effect.kind && line.patterns.empty()) {
            last = answer_of(*file, line);
          }
        }
      }
    }
  }
  return last;
}

std::optional<Answer> strictest_rule(const std::vector<const File*>& files, const Places& places,
                                     const std::string& agent, const Effect& effect) {
  std::optional<Answer> strictest;
  for (const File* file : files) {
    for (const Line& line : file->lines) {
      const bool in_scope = (line.agent.empty() || line.agent == agent) &&
                            (line.server.empty() || line.server == effect.server);
      if (!in_scope || line.kind != effect.kind || !applies(line, effect, places)) continue;
      if (!strictest || line.verdict > strictest->verdict) strictest = answer_of(*file, line);
    }
  }
  return strictest;
}

Answer judge_once(const std::vector<Tier>& tiers, bool use_untrusted, const Places& places,
                  const std::string& agent, const Effect& effect) {
  std::vector<const File*> files;
  std::vector<const File*> managed;
  for (const Tier& tier : tiers) {
    const auto& file = use_untrusted && tier.untrusted ? tier.untrusted : tier.trusted;
    if (file) files.push_back(&*file);
    if (file && tier.kind == LayerKind::managed) managed.push_back(&*file);
  }
  if (const auto rule = strictest_rule(files, places, agent, effect)) return *rule;
  const auto last = last_default(files, agent, effect);
  const auto floor = last_default(managed, agent, effect);
  if (last) return floor && floor->verdict > last->verdict ? *floor : *last;
  const bool open = effect.kind == EffectKind::read && inside(effect.target, places.project);
  return {open ? Verdict::allow : Verdict::ask};
}

}  // namespace

Answer judge(const std::vector<Tier>& tiers, const Places& places, const std::string& agent,
             const Effect& effect) {
  const Answer trusted = judge_once(tiers, false, places, agent, effect);
  const Answer current = judge_once(tiers, true, places, agent, effect);
  const bool both_ask = trusted.verdict == Verdict::ask && current.verdict == Verdict::ask;
  const bool is_unwritten = trusted.rule == Answer().rule;
  return current.verdict > trusted.verdict || (both_ask && is_unwritten) ? current : trusted;
}

}  // namespace toolgate::specification
