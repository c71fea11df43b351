#include "gate/confine/closed_paths.h"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <optional>

#include <re2/re2.h>

#include "base/os/disk.h"
#include "base/os/files.h"
#include "base/text.h"
#include "gate/confine/dotenv.h"
#include "ruleset/engine/path.h"
#include "ruleset/syntax/pattern.h"

namespace toolgate::gate {
namespace {

constexpr std::size_t max_obstacles = 5;
constexpr std::size_t max_words = 2000;

constexpr std::string_view write_errors[] = {"read-only file", "erofs", "resource busy", "ebusy",
                                             "eisdir"};
constexpr std::string_view other_errors[] = {
    "permission denied", "eacces",    "not permitted", "eperm",
    "no such file",      "enoent",    "not found",     "cannot find",
    "nonexistent",       "not exist", "cannot access", "does not appear to be"};

// How programs say that they miss a socket, a key or a route that no sandbox has.
constexpr std::string_view signs_of_closed_socket =
    R"((?i)\.sock\b|docker daemon|authentication agent|ssh: |host key verification|\(publickey|)"
    R"(network is unreachable|connect.*(denied|eacces|no such file|enoent))";
constexpr std::string_view signs_of_browser_sandbox =
    "No usable sandbox|without --no-sandbox|SUID sandbox helper|Failed to move to new namespace";
constexpr std::string_view signs_of_closed_port =
    "(?i)connection refused|econnrefused|(failed to|couldn't) connect";

std::vector<std::string> words_in(std::string_view line) {
  const std::string text = replace_all(replace_all(line, "‘", "'"), "’", "'");
  std::vector<std::string> words;
  constexpr std::string_view separators = " \t\r\n'\"`():,;<>|&=[]{}";
  for (std::size_t start = 0;
       (start = text.find_first_not_of(separators, start)) != std::string::npos &&
       words.size() < max_words;) {
    const std::size_t end = std::min(text.find_first_of(separators, start), text.size());
    words.push_back(text.substr(start, end - start));
    start = end;
  }
  return words;
}

class Obstacles {
 public:
  Obstacles(const sandbox::Plan& plan, const sandbox::PathRules& rules)
      : plan_(plan), rules_(rules) {}

  void search_output(std::string_view output) {
    for (const std::string_view line : split(output, '\n')) {
      const std::string lowered = ascii_lower(line);
      const auto appears = [&](std::string_view phrase) { return lowered.contains(phrase); };
      // Landlock says "denied" of writes too.
      const bool is_of_writing = std::ranges::any_of(write_errors, appears) ||
                                 (plan_.tier() != sandbox::Tier::full && appears("denied"));
      if (is_of_writing || std::ranges::any_of(other_errors, appears)) search(line, is_of_writing);
      if (appears("not found") || appears("no such file") || appears("enoent"))
        search_programs(line);
    }
  }

  void search(std::string_view line, bool is_of_writing) {
    for (const std::string& word : words_in(line)) {
      const Places& places = rules_.policy().places();
      const ResolvedPath path =
          resolve_path(disk(), absolute_path(word, plan_.command.cwd, places.home));
      const bool looks_like_path =
          path.missing_names == 0 ||
          (is_of_writing && word.starts_with('/') && is_within(path.path, places.home)) ||
          (path.missing_names == 1 && word.find_first_of("/.") != std::string::npos);
      const bool is_rest_of_url = word.starts_with("//");
      const bool is_unexpanded =
          path.missing_names > 0 && word.find_first_of("$*?") != std::string::npos;
      if (!looks_like_path || is_rest_of_url || is_unexpanded ||
          is_within(places.home, path.path) || found_.size() == max_obstacles)
        continue;
      if (const auto effect = closed_effect(path, is_of_writing))
        found_.try_emplace(path.path, *effect);
    }
  }

  std::vector<Obstacle> sentences() const {
    std::vector<Obstacle> all;
    all.reserve(found_.size());
    for (const auto& [path, effect] : found_) {
      all.push_back({why_closed(plan_, rules_, effect, path),
                     rules_.judge(effect, path, disk().kind_of(path)).verdict == Verdict::deny,
                     effect, path});
    }
    return all;
  }

  bool empty() const { return found_.empty(); }

 private:
  // A link on the PATH may lead to a folder that is not there inside.
  void search_programs(std::string_view line) {
    Command command{.environment = plan_.command.environment, .cwd = plan_.command.cwd};
    for (const std::string& word : words_in(line)) {
      if (word.contains('/') || found_.size() == max_obstacles || !sought_.insert(word).second ||
          sought_.size() > max_words)
        continue;
      command.words = {word};
      const auto program = real_path(find_program(command).value_or(""));
      if (program && plan_.access_to(*program) == sandbox::Access::none)
        found_.try_emplace(*program, EffectKind::read);
    }
  }

  std::optional<EffectKind> closed_effect(const ResolvedPath& path, bool is_of_writing) const {
    if (is_within(path.path, "/dev") || is_within(path.path, "/proc") || path.path == "/tmp")
      return std::nullopt;
    const bool exists = path.missing_names == 0;
    const sandbox::Mount* mount = plan_.mount_of(path.path);
    if (mount != nullptr && mount->is_stand_in() && !is_of_writing) return std::nullopt;
    if (mount != nullptr && mount->kind == sandbox::Mount::Kind::home &&
        path_exists(join_path(mount->source, relative_path(path.path, mount->path))))
      return std::nullopt;
    const bool is_hidden = mount == nullptr || mount->access() == sandbox::Access::none;
    if (is_hidden && exists && !is_of_writing) return EffectKind::read;
    if (is_hidden && !exists) {
      const bool is_private = mount != nullptr && mount->path == parent_path(path.path) &&
                              mount->kind != sandbox::Mount::Kind::empty;
      return is_private ? std::nullopt : std::optional(EffectKind::write);
    }
    if (is_hidden)
      return mount != nullptr && mount->kind == sandbox::Mount::Kind::mask ? EffectKind::read
                                                                           : EffectKind::write;
    // Programs put their own name before an error.
    const bool is_program = path.kind == FileKind::file && !rules_.is_own(path.path) &&
                            access(path.path.c_str(), X_OK) == 0;
    if (is_of_writing && !is_program && plan_.access_to(path.path) != sandbox::Access::write)
      return EffectKind::write;
    return std::nullopt;
  }

  const sandbox::Plan& plan_;
  const sandbox::PathRules& rules_;
  std::map<std::string, EffectKind> found_;
  std::set<std::string> sought_;
};

}  // namespace

std::string why_closed(const sandbox::Plan& plan, const sandbox::PathRules& rules,
                       EffectKind effect, const std::string& path) {
  const std::string& project = rules.policy().places().project;
  const std::string closed =
      format("the sandbox closes {} for {}", visible(relative_path(path, project)),
             effect == EffectKind::read ? "reading" : "writing");
  const JudgedEffect judged = rules.judge(effect, path, disk().kind_of(path));
  const sandbox::Mount* mount = plan.mount_of(path);
  if (mount != nullptr && !mount->reason.empty() &&
      (judged.verdict == Verdict::allow || mount->kind == sandbox::Mount::Kind::mask)) {
    const bool may_be_given = effect == EffectKind::read && rules.server() == nullptr &&
                              is_dotenv(base_name(path)) && !mount->rule.is_built_in();
    return format(
        "{} ({}).{}", closed, visible(mount->why_closed()),
        may_be_given ? " A program gets it if sandbox.real_dotenv has the command line." : "");
  }
  if (plan.tier() == sandbox::Tier::landlock && !plan.is_supervised && mount != nullptr &&
      mount->access() == sandbox::Access::write) {
    return format(
        "{}: on the landlock tier with no supervisor, a folder that holds a closed path takes no "
        "new files.",
        closed);
  }
  if (const JudgedEffect read = rules.judge(EffectKind::read, parent_path(path), FileKind::folder);
      judged.verdict == Verdict::allow && read.verdict != Verdict::allow &&
      !read.rule.is_unspoken()) {
    return format("{}, since its folder is closed for reading ({}: {}).", closed, read.rule.text(),
                  visible(read.reason));
  }
  if (judged.verdict == Verdict::allow) {
    return format(
        "{}, since it opens whole folders and never home or /. Allow a smaller folder that exists.",
        closed);
  }
  if (!judged.cause.empty())
    return format("{} ({}: {}).", closed, judged.rule.text(), visible(judged.reason));
  const bool opens_folder = effect != EffectKind::read && !is_folder(path) &&
                            !is_within(rules.policy().places().home, parent_path(path));
  const std::string table =
      rules.server() == nullptr ? "" : format("servers.{}.", rules.server()->name);
  return format(
      "{} ({}: {}). To open it, add {} to {}{}.allow.", closed, judged.rule.text(), judged.reason,
      visible(json_quote(pattern_for_path(opens_folder ? parent_path(path) : path, project))),
      visible(table), section_of(effect));
}

std::vector<Obstacle> likely_obstacles(const sandbox::Plan& plan, const sandbox::PathRules& rules,
                                       std::string_view output, std::string_view line) {
  if (plan.tier() < sandbox::Tier::landlock) return {};
  Obstacles obstacles(plan, rules);
  obstacles.search_output(output);
  // After a `cd`, its paths start elsewhere.
  const bool moves = line.starts_with("cd ") || line.contains(" cd ");
  if (obstacles.empty() && !moves) obstacles.search(line, false);
  return obstacles.sentences();
}

void add_closed_sockets(std::string_view output, bool has_refusals, std::vector<Obstacle>& found) {
  const auto shows = [&](std::string_view signs) {
    return RE2::PartialMatch(output, RE2(std::string(signs), RE2::Latin1));
  };
  if (shows(signs_of_browser_sandbox)) {
    found.push_back(
        {"Chromium cannot start its own sandbox inside this one. Give it --no-sandbox."});
  } else if (shows(signs_of_closed_socket)) {
    found.push_back({.text = "the sandbox closes the host's sockets, ssh keys and direct routes.",
                     .effect = EffectKind::exec,
                     .target = std::string(outside_sandbox)});
  } else if (!has_refusals && shows(signs_of_closed_port)) {
    found.push_back(
        {"localhost is the sandbox's own. A port of the host's opens if net.allow names it, as in "
         "\"localhost:5432\"."});
  }
}

}  // namespace toolgate::gate
