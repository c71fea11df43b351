#include "ruleset/shell/line_judge.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/net/address.h"
#include "base/text.h"
#include "ruleset/engine/path.h"
#include "ruleset/shell/file_commands.h"
#include "ruleset/syntax/reader.h"

namespace toolgate::inline ruleset {
namespace {

constexpr std::string_view need_keys[] = {"read", "write", "net", "real_dotenv", "unsandboxed"};

Result<std::string> text_argument(Json value, std::string_view name) {
  auto text = value.string();
  if (!text) return fail(R"("{}" is missing, or is not a string)", name);
  if (text->contains('\0')) return fail(R"("{}" holds a NUL character)", name);
  if (name != "command" && text->size() > max_operand_bytes)
    return fail(R"("{}" is past the limit of {} bytes)", name, max_operand_bytes);
  return std::move(*text);
}

bool is_left_out(Json value) {
  return value.is_missing() || value.type() == Json::Type::null;
}

}  // namespace

std::string LineJudge::enter(std::string_view folder) {
  const ResolvedPath place = resolve_path(context_.files, folder);
  part_ = format("(in {})", place.path);
  const bool is_usual = place.path == default_folder(context_.places);
  if (!place.certain) {
    judge(Doubt{"the gate cannot tell in which folder it runs"});
  } else if (!is_usual && !is_within(place.path, context_.places.project)) {
    judge(OutsideFolder{place.path});
  }
  return place.path;
}

Result<> LineJudge::judge_bash(Json arguments) {
  const Places& places = context_.places;
  for (const std::string_view key : {"command", "cwd", "needs"})
    TOOLGATE_CHECK(arguments.unambiguous(key));
  std::string folder = default_folder(places);
  if (const Json cwd = arguments["cwd"]; !is_left_out(cwd)) {
    const auto path = text_argument(cwd, "cwd");
    TOOLGATE_CHECK(path);
    folder = enter(absolute_path(*path, folder, places.home));
  }
  actor_.folder = folder;
  if (const auto line = arguments["command"].string()) {
    TOOLGATE_CHECK(judge_line(*line, {folder, ShellKind::bash}));
  } else {
    part_ = "(argument command)";
    effects_.push_back(built_in_effect(EffectKind::exec, part_, Verdict::ask,
                                       R"("command" is missing, or is not a string)"));
  }
  actor_.folder = folder;
  const Json needs = arguments["needs"];
  return is_left_out(needs) ? Result<>() : judge_needs(needs, folder);
}

Result<> LineJudge::judge_needs(Json needs, const std::string& folder) {
  if (!needs.is_object()) return fail(R"("needs" is not an object)");
  for (const auto& [key, value] : needs.members()) {
    if (std::ranges::count(need_keys, key) == 0)
      return fail(R"("needs" has no {}; {})", in_quotes(key), suggest(key, need_keys));
    if (is_left_out(value)) continue;
    if (key == "real_dotenv") continue;
    if (key == "unsandboxed") {
      if (!value.boolean()) return fail(R"("needs.unsandboxed" is neither true nor false)");
      if (!*value.boolean()) continue;
      effects_.push_back(built_in_effect(EffectKind::exec, std::string(outside_sandbox),
                                         Verdict::ask,
                                         "it asks to run with all the user's rights"));
      continue;
    }
    for (const Json entry : value.is_array() ? value.elements() : std::vector{value}) {
      const auto text = text_argument(entry, "needs." + key);
      TOOLGATE_CHECK(text);
      if (key == "net") {
        judge_needed_host(*text);
      } else {
        judge(FileUse{*effect_kind_named(key), absolute_path(*text, folder, context_.places.home)});
      }
    }
  }
  return {};
}

// As the broker would judge the connection.
void LineJudge::judge_needed_host(const std::string& text) {
  const auto host = text.contains("://") ? parse_web_url(text) : parse_endpoint(text);
  if (!host) {
    judge(HostUse{host, text});
    return;
  }
  using Ports = std::vector<std::uint16_t>;
  for (const std::uint16_t port : host->port == 0 ? Ports{443, 80} : Ports{host->port})
    effects_.push_back(context_.rules.judge_host({host->host, port}, Reach::dialled, actor_));
}

Result<> LineJudge::judge_line(std::string_view line, const LineStart& start) {
  auto actions = analyse_line(line, {start.folder, start.shell, is_supervised()}, context_.places,
                              context_.files);
  TOOLGATE_CHECK(actions);
  const std::size_t first = effects_.size();
  for (LineAction& action : *actions) {
    const std::size_t known = effects_.size();
    part_ = std::move(action.part);
    std::visit([&](const auto& what) { judge(what); }, action.what);
    if (std::holds_alternative<FileUse>(action.what)) leave_unclear_paths(known);
    for (JudgedEffect& effect : std::span(effects_).subspan(known)) {
      effect.part = part_;
      // A line cannot pass for the request to leave the sandbox.
      if (effect.target == outside_sandbox) effect.target = in_quotes(effect.target);
    }
  }
  drop_repeats(first);
  return {};
}

void LineJudge::leave_unclear_paths(std::size_t from) {
  const auto asks = [](const JudgedEffect& effect) { return effect.verdict == Verdict::ask; };
  if (std::ranges::none_of(std::span(effects_).subspan(from), asks) || !is_supervised()) return;
  const auto is_unclear = [&](const JudgedEffect& effect) {
    return asks(effect) && (!is_path(effect.kind) || !effect.target.starts_with('/'));
  };
  effects_.erase(std::remove_if(effects_.begin() + static_cast<std::ptrdiff_t>(from),
                                effects_.end(), is_unclear),
                 effects_.end());
}

// So that the sandbox opens the folder that holds it.
void LineJudge::note_nearby(const std::string& path) {
  if (!context_.rules.is_nearby(path)) return;
  JudgedEffect read = context_.rules.judge_path(EffectKind::read, {.resolved = path}, actor_);
  if (read.verdict == Verdict::allow) effects_.push_back(std::move(read));
}

void LineJudge::drop_repeats(std::size_t from) {
  std::set<std::tuple<EffectKind, Verdict, bool, std::string, std::string, std::string>> seen;
  const auto repeats = std::ranges::remove_if(
      effects_.begin() + static_cast<std::ptrdiff_t>(from), effects_.end(),
      [&](const JudgedEffect& effect) {
        return !seen.emplace(effect.kind, effect.verdict, effect.rememberable, effect.target,
                             effect.cause, effect.prefix)
                    .second;
      });
  effects_.erase(repeats.begin(), repeats.end());
}

void LineJudge::judge(const CommandUse& command) {
  if (!command.folder.empty() && command.folder != actor_.folder)
    actor_.folder = resolve_path(context_.files, command.folder).path;
  if (const std::string& program = command.words.front().text; program.starts_with('/'))
    note_nearby(resolve_path(context_.files, program).path);
  effects_.push_back(context_.rules.judge_command(command, actor_));
}

void LineJudge::judge(const FileUse& file) {
  if (file.is_computed) {
    judge_computed(file);
    return;
  }
  const std::size_t first = effects_.size();
  const Readings path = readings_of(context_.files, file.path, PathDialect::unknown);
  const bool spares_folder =
      file.spares_folder && path.size() == 1 && path.front().subject.kind == FileKind::folder;
  const std::string contents = join_path(path.front().subject.resolved, folder_contents);
  if (spares_folder) {
    PathSubject any{.resolved = contents, .kind = FileKind::file};
    for (const std::string& spelling : path.front().subject.spellings)
      any.spellings.push_back(join_path(spelling, folder_contents));
    paths_.judge(file.kind, {{.subject = std::move(any), .certain = path.front().certain}});
  } else {
    paths_.judge(file.kind, path);
    const bool is_read_folder =
        file.kind == EffectKind::read && path.front().subject.kind == FileKind::folder;
    effects_[first].opens_folder = actor_.server.empty() && (is_read_folder || file.is_new_folder);
  }
  const std::size_t inside = effects_.size();
  if (file.contents != FileUse::Contents::none) {
    std::vector<Readings> destinations;
    if (!file.destination.empty()) {
      destinations.push_back(readings_of(context_.files, file.destination, PathDialect::unknown));
      // It is the new name already, and not a folder to put the source in.
      for (Reading& reading : destinations.back()) reading.subject.kind = FileKind::unknown;
    }
    paths_.judge_contents(file.kind, path, destinations);
  }
  for (JudgedEffect& effect : std::span(effects_).subspan(inside)) {
    if (spares_folder && effect.verdict == Verdict::ask) effect.target = contents;
    if (file.contents != FileUse::Contents::some || effect.verdict != Verdict::deny) continue;
    effect = built_in_effect(EffectKind::exec, part_, Verdict::ask,
                             format("it might delete {} ({})", effect.target, effect.reason));
  }
  for (JudgedEffect& effect : std::span(effects_).subspan(first)) {
    if (file.is_routine && effect.verdict == Verdict::ask && effect.cause.empty() &&
        effect.rememberable)
      effect = built_in_effect(effect.kind, effect.target, Verdict::allow, "it is git's work tree");
  }
  if (std::ranges::all_of(path, &Reading::certain)) return;
  for (JudgedEffect& effect : std::span(effects_).subspan(first)) {
    if (is_path(effect.kind)) effect.target.insert(0, "(unresolved) ");
  }
}

// What is written of it may be enough for a rule to deny it, as in `$folder/.env`.
void LineJudge::judge_computed(const FileUse& file) {
  const std::string guess = normal_path(join_path("/(computed)", file.path));
  JudgedEffect effect = context_.rules.judge_path(file.kind, {.resolved = guess}, actor_);
  if (effect.cause.empty()) effect.verdict = Verdict::ask;
  effect.target = "(computed) " + file.path;
  raise_to_ask(effect, "the gate cannot tell which file it is");
  effect.is_unreadable =
      file.kind == EffectKind::write && paths_.is_unreadable({.resolved = guess});
  effects_.push_back(std::move(effect));
}

void LineJudge::judge(const FilteredSearch& search) {
  paths_.judge_filter(search.folder, search.filter);
}

void LineJudge::judge(const HostUse& host) {
  effects_.push_back(host.host
                         ? context_.rules.judge_host(*host.host, Reach::named, actor_)
                         : built_in_effect(EffectKind::net, cut(host.written, 200), Verdict::deny,
                                           format("it is refused: {}", host.host.error().message)));
  JudgedEffect& effect = effects_.back();
  if (effect.verdict == Verdict::ask && !effect.names_host &&
      (actor_.hold.has_own_places || actor_.hold.has_broker) &&
      locality_of(host.host->host) == Locality::loopback)
    keep_private(effect, "it is the session's own loopback");
  // In a sandbox, the broker sees each request.
  if (effect.is_inspected && !actor_.hold.is_sandboxed)
    effects_.push_back(context_.rules.judge_request(*host.host, {}, Reach::named, actor_));
}

// The ask is the command's, so that approving it opens no denied path.
void LineJudge::judge(const PossiblePath& operand) {
  for (const Reading& reading : readings_of(context_.files, operand.path, PathDialect::unknown)) {
    note_nearby(reading.subject.resolved);
    const JudgedEffect read = context_.rules.judge_path(EffectKind::read, reading.subject, actor_);
    if (read.verdict != Verdict::deny ||
        (read.cause.empty() && reading.subject.kind == FileKind::missing))
      continue;
    judge(Doubt{format("it might read {} ({})", read.target, read.reason)});
    return;
  }
}

void LineJudge::judge(const VariableUse& variable) {
  if (context_.rules.allows_variable(variable.name) || is_supervised()) return;
  constexpr std::size_t longest_name = 100;
  judge(
      Doubt{format("it sets {}, which exec.env does not list", cut(variable.name, longest_name))});
  if (variable.name.size() > longest_name || steers_programs(variable.name)) return;
  effects_.back().rememberable = true;
  effects_.back().prefix = variable.name + '=';
}

// The ask is about reading the folder, so that an answer opens it and can be remembered.
void LineJudge::judge(const OutsideFolder& folder) {
  const std::string& path = folder.path;
  const Places& places = context_.places;
  if (is_within(places.home, path) && path != "/tmp") {
    judge(Doubt{format("it runs outside the project, in {}", path)});
    return;
  }
  JudgedEffect read = context_.rules.judge_path(
      EffectKind::read, {.resolved = path, .kind = FileKind::folder}, actor_);
  read.opens_folder = true;
  if (read.verdict != Verdict::deny && !is_supervised() &&
      std::ranges::none_of(places.worktrees, std::bind_front(is_within, path))) {
    JudgedEffect& there = effects_.emplace_back(read);
    raise_to_ask(there, "a command runs there, outside the project");
    there.rememberable = there.opens_folder = true;
    there.cause = "(as a working folder)";
  }
  effects_.push_back(std::move(read));
}

void LineJudge::judge(const Doubt& doubt) {
  if (is_supervised()) return;
  if (doubt.is_moot_if_all_may_run) {
    const CommandUse unnamed{.words = {{"(any program)"}}};
    if (context_.rules.judge_command(unnamed, actor_).verdict == Verdict::allow) return;
  }
  effects_.push_back(built_in_effect(EffectKind::exec, part_, Verdict::ask, doubt.reason));
}

}  // namespace toolgate::inline ruleset
