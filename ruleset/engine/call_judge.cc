#include "ruleset/engine/call_judge.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "base/net/web_url.h"
#include "base/text.h"
#include "ruleset/engine/act_judge.h"
#include "ruleset/engine/agent_tools.h"
#include "ruleset/engine/arguments.h"
#include "ruleset/engine/broker_judge.h"
#include "ruleset/engine/path.h"
#include "ruleset/engine/path_judge.h"
#include "ruleset/engine/session_temporary.h"
#include "ruleset/shell/line_judge.h"

namespace toolgate::inline ruleset {
namespace {

constexpr std::string_view structured_output = "host::StructuredOutput";
constexpr std::string_view program_act = "host::act";
constexpr std::string_view signing = "host::sign";

JudgedEffect always_allowed(const Identity& identity) {
  return built_in_effect(EffectKind::tool, identity.text(), Verdict::allow,
                         "an agent may always return its answer");
}

const Mapping* find_mapping(const ToolMappings& mappings, std::string_view tool) {
  const auto found = mappings.find(tool);
  return found == mappings.end() ? nullptr : &found->second;
}

class CallJudge {
 public:
  CallJudge(const CallContext& context, const Identity& identity, Json arguments)
      : context_(context),
        identity_(identity),
        arguments_(arguments),
        actor_{.logs = context.logs, .hold = context.hold},
        paths_(context.rules, context.files, actor_, effects_) {}

  Decision decide() {
    if (const auto judged = judge(); !judged) {
      effects_.push_back(built_in_effect(EffectKind::tool, identity_.text(), Verdict::deny,
                                         judged.error().message));
    }
    Decision decision{.verdict = Verdict::allow};
    for (JudgedEffect& effect : effects_) {
      if (is_in_own_temporary(effect)) keep_private(effect, "it is in the session's own /tmp");
      if (is_own_device(effect)) keep_private(effect, "the sandbox has its own");
      decision.verdict = std::max(decision.verdict, effect.verdict);
      effect.rememberable = effect.rememberable && remember_;
    }
    decision.effects = std::move(effects_);
    decision.arguments = edits_.edited();
    return decision;
  }

 private:
  // An error denies the call.
  Result<> judge() {
    if (!arguments_.is_missing() && !arguments_.is_object()) {
      return fail("the arguments are not an object");
    }
    if (identity_.text() == resource_identity || identity_.text() == sampling_identity)
      return judge_operation();

    if (identity_.text() == signing) {
      use_tool(Verdict::allow);
      return {};
    }
    if (identity_.text() == program_act || is_brokers_call(identity_)) {
      named_server_ = arguments_["server"].text();
      act_for(named_server_);
      return identity_.text() == program_act
                 ? judge_act(context_, actor_, arguments_, effects_)
                 : judge_brokers_call(context_.rules, identity_, actor_, arguments_, effects_);
    }

    if (!context_.folder.empty())
      actor_.folder = resolve_path(context_.files, context_.folder).path;
    if (is_known_agent_tool(identity_)) return judge_agent_tool();

    const bool builtin = identity_.source() == Source::builtin;
    if (identity_.source() == Source::mcp) act_for(identity_.origin());
    if (const auto plugin = context_.plugins.find(identity_.text());
        plugin != context_.plugins.end())
      server_ = &plugin->second;
    if (!use_tool(builtin ? std::optional(Verdict::allow) : std::nullopt)) return {};
    if (identity_.text() == shell_identity || identity_.source() == Source::plugin)
      paths_.count_deletes_as_writes();
    if (identity_.text() == shell_identity) {
      if (arguments_["needs"]["unsandboxed"].boolean() == true)
        actor_.hold = {.is_sandboxed = false};
      TOOLGATE_CHECK(lines().judge_bash(arguments_));
      if (arguments_["needs"]["real_dotenv"].boolean() == true) ask_for_real_dotenv();
      return {};
    }

    const ToolMappings* mappings = builtin   ? &builtin_mappings()
                                   : server_ ? &server_->mappings
                                             : nullptr;
    if (const Mapping* mapping = mappings ? find_mapping(*mappings, identity_.name()) : nullptr) {
      return judge_mapped(*mapping);
    }
    if (builtin) raise_to_ask(effects_.front(), "the gate does not know what this tool does");
    TOOLGATE_CHECK(judge_named_effects());
    return screen_telling_arguments();
  }

  // An answer covers just that line.
  void ask_for_real_dotenv() {
    const std::string line = arguments_["command"].text();
    JudgedEffect& effect = effects_.emplace_back(
        built_in_effect(EffectKind::exec, line + std::string(with_real_dotenv), Verdict::ask,
                        "its programs could then reveal them"));
    effect.prefix = effect.target + " $";
    effect.rememberable = true;
  }

  LineJudge lines() { return {context_, actor_, paths_, effects_}; }

  void act_for(std::string_view server) {
    actor_.server = server;
    if (const auto found = context_.servers.find(server); found != context_.servers.end()) {
      server_ = &found->second;
      actor_.own_paths = server_->own_paths;
    }
    // A server may well pass a line on to another machine, so none counts as supervised.
    actor_.hold = {.is_sandboxed = context_.hold.is_sandboxed && server_ != nullptr &&
                                   server_->settings.sandboxed && !server_->settings.is_remote()};
  }

  bool is_in_own_temporary(const JudgedEffect& effect) const {
    const auto allows = [this](EffectKind kind, const std::string& path) {
      return context_.rules.judge_path(kind, {.resolved = path, .kind = FileKind::file}, actor_)
                 .verdict == Verdict::allow;
    };
    return actor_.hold.has_own_places && effect.verdict == Verdict::ask && is_path(effect.kind) &&
           is_session_temporary(effect.target, context_.files, allows);
  }

  bool is_own_device(const JudgedEffect& effect) const {
    constexpr std::string_view sources[] = {"/dev/random", "/dev/urandom", "/dev/zero"};
    return actor_.hold.has_own_places && effect.kind == EffectKind::read &&
           effect.rule.is_unspoken() && std::ranges::count(sources, effect.target) > 0;
  }

  // False if the call is denied already.
  bool use_tool(std::optional<Verdict> unmatched) {
    effects_.push_back(context_.rules.judge_tool(identity_, {arguments_, unmatched}, actor_));
    remember_ = effects_.back().rememberable;
    return effects_.back().verdict != Verdict::deny;
  }

  Result<> judge_operation() {
    auto server = arguments_.unambiguous("server");
    TOOLGATE_CHECK(server);
    named_server_ = server->text();
    act_for(named_server_);
    if (identity_.text() == sampling_identity) {
      use_tool(std::nullopt);
      return {};
    }

    auto argument = arguments_.unambiguous("uri");
    TOOLGATE_CHECK(argument);
    const auto uri = argument->string();
    const Scheme scheme = uri ? scheme_of(*uri) : Scheme::other;
    if (!use_tool(scheme == Scheme::file ? std::optional(Verdict::allow) : std::nullopt)) return {};
    if (!uri) add_unknown(EffectKind::read, "uri");
    if (scheme == Scheme::web) screen_url(*uri);
    if (scheme != Scheme::file) return {};
    const FileUri file = parse_file_uri(*uri);
    for (const std::string& path : file.paths) {
      auto readings = locate(EffectKind::read, path, folder(), PathDialect::unknown);
      if (!readings) continue;
      if (!file.certain) readings->front().certain = false;
      paths_.judge(EffectKind::read, *readings);
    }
    return {};
  }

  Result<> judge_agent_tool() {
    return use_tool(Verdict::allow) ? judge_named_effects() : Result<>();
  }

  Result<> judge_named_effects() {
    const auto named = agent_tool_effects(identity_, arguments_);
    TOOLGATE_CHECK(named);
    for (const auto& [kind, argument, text, own_folder, must_exist, is_filter, is_mention] :
         *named) {
      if (own_folder.contains('\0')) return fail("the folder holds a NUL character");
      if (std::max(own_folder.size(), text && is_path(kind) ? text->size() : 0) > max_path_bytes)
        return fail("a path is past the limit of {} bytes", max_path_bytes);
      const std::string start = absolute_path(own_folder, folder(), context_.places.home);
      if (!text) {
        add_unknown(kind, argument, "the gate cannot tell what it names");
      } else if (is_filter) {
        paths_.judge_filter(start, *text);
      } else if (is_mention) {
        judge_mention(*text, start);
      } else if (kind == EffectKind::net) {
        judge_url(*text, effects_);
      } else if (kind == EffectKind::exec) {
        const ShellKind shell = runs_lines_in_bash(identity_) ? ShellKind::bash : ShellKind::other;
        TOOLGATE_CHECK(lines().judge_line(*text, {lines().enter(start), shell}));
      } else if (const auto readings = locate(kind, *text, start, PathDialect::unknown)) {
        judge_agents_path(kind, *readings, must_exist);
      }
    }
    return {};
  }

  // A word that names no file, such as `@types/node`, only meets the rules that deny it.
  void judge_mention(const std::string& path, const std::string& start) {
    std::string top = start;
    while (mentions_start_at_top(identity_) && top.size() > 1 && !path.starts_with('/') &&
           !path.starts_with("~/") && context_.files.kind_of(top + "/.git") == FileKind::missing)
      top = parent_path(top);
    for (const std::string& from : std::set{start, top}) {
      const auto readings = locate(EffectKind::read, path, from, PathDialect::unknown);
      if (!readings) return;
      const bool is_there = std::ranges::any_of(
          *readings, [](const Reading& one) { return one.subject.kind != FileKind::missing; });
      const auto known = std::ssize(effects_);
      if (is_there || from == start) paths_.judge(EffectKind::read, *readings);
      const auto is_moot = [&](const JudgedEffect& effect) {
        return !is_there && (effect.verdict != Verdict::deny || effect.cause.empty());
      };
      effects_.erase(std::remove_if(effects_.begin() + known, effects_.end(), is_moot),
                     effects_.end());
    }
  }

  void judge_agents_path(EffectKind kind, const Readings& path, bool must_exist) {
    const PathSubject& file = path.front().subject;
    if (kind == EffectKind::write && path.size() == 1) {
      actor_.lifted_guard =
          guard_around_own_notes(identity_, file.resolved, context_.places, context_.files);
    }
    paths_.judge(kind, path);
    actor_.lifted_guard = {};
    if (must_exist && file.kind == FileKind::missing)
      raise_to_ask(effects_.back(), "there is no such file, so the tool may pick another");
  }

  Result<> judge_mapped(const Mapping& mapping) {
    std::vector<Readings> deleted;
    std::vector<Readings> written;
    for (const MappedArgument& mapped : mapping) {
      auto paths = judge_argument(mapped);
      TOOLGATE_CHECK(paths);
      if (mapped.kind == EffectKind::read) continue;
      std::ranges::move(*paths,
                        std::back_inserter(mapped.kind == EffectKind::remove ? deleted : written));
    }
    for (const Readings& source : deleted)
      paths_.judge_contents(EffectKind::remove, source, written);
    return {};
  }

  // Returns the paths that the argument names.
  Result<std::vector<Readings>> judge_argument(const MappedArgument& mapped) {
    auto argument = arguments_.unambiguous(mapped.name);
    TOOLGATE_CHECK(argument);
    std::vector<Readings> paths;
    if (argument->is_missing() && mapped.if_absent == IfAbsent::no_effect) return paths;
    if (argument->is_missing() && mapped.if_absent == IfAbsent::working_folder) {
      argument = Json::trusted(R"(".")");
    }
    auto texts = argument_texts(*argument);
    TOOLGATE_CHECK(texts);
    if (!texts->only_strings) add_unknown(mapped.kind, mapped.name);
    if (mapped.kind == EffectKind::exec && texts->strings.size() > 1) {
      // The list may be lines, or the words of one command.
      std::vector<std::string> words;
      for (const ArgumentText& text : texts->strings) words.push_back(text.value);
      TOOLGATE_CHECK(lines().judge_line(shell_words(words), {line_folder(), ShellKind::other}));
    }

    std::string start(folder());
    if (!mapped.relative_to.empty()) {
      const std::string base = arguments_[mapped.relative_to].text();
      start = absolute_path(base, start, context_.places.home);
    }
    const PathDialect dialect = server_ ? server_->dialect : PathDialect::unknown;
    for (const ArgumentText& text : texts->strings) {
      if (mapped.kind == EffectKind::net) {
        judge_url(text.value, effects_);
      } else if (mapped.kind == EffectKind::exec) {
        TOOLGATE_CHECK(lines().judge_line(text.value, {line_folder(), ShellKind::other}));
      } else if (std::max(text.value.size(), start.size()) > max_path_bytes) {
        return fail("a path is past the limit of {} bytes", max_path_bytes);
      } else if (auto readings = locate(mapped.kind, text.value, start, dialect)) {
        paths_.judge(mapped.kind, *readings);
        if (dialect == PathDialect::filesystem_server) pin(text, start);
        paths.push_back(std::move(*readings));
      }
    }
    return paths;
  }

  Result<> screen_telling_arguments() {
    const auto texts = telling_texts(arguments_);
    TOOLGATE_CHECK(texts);
    for (const ArgumentText& text : *texts) screen(text.value, text.is_named_as_url);
    return {};
  }

  void screen(const std::string& text, bool named_as_url) {
    const Scheme scheme = scheme_of(text);
    if (scheme == Scheme::file) {
      for (const std::string& path : parse_file_uri(text).paths) screen_path(path);
    } else if (scheme == Scheme::web || named_as_url) {
      screen_url(text);
    }
    if (!named_as_url) screen_path(text);
  }

  void screen_path(const std::string& path) {
    const auto readings = locate(EffectKind::read, path, folder(), PathDialect::unknown);
    if (readings) paths_.screen(*readings);
  }

  void screen_url(const std::string& url) {
    std::vector<JudgedEffect> found;
    if (scheme_of(url) == Scheme::web) {
      judge_url(url, found);
    } else if (const auto endpoint = guess_endpoint(url)) {
      found.push_back(context_.rules.judge_host(*endpoint, Reach::named, actor_));
    }
    std::ranges::copy_if(found, std::back_inserter(effects_), [](const JudgedEffect& effect) {
      return effect.verdict == Verdict::deny;
    });
  }

  // A sandboxed server's requests are left to its broker, which knows their methods.
  void judge_url(const std::string& url, std::vector<JudgedEffect>& found) const {
    const auto endpoint = parse_web_url(url);
    if (!endpoint) {
      found.push_back(built_in_effect(EffectKind::net, cut(url, 200), Verdict::deny,
                                      format("the URL is refused: {}", endpoint.error().message)));
      return;
    }
    found.push_back(context_.rules.judge_host(*endpoint, Reach::named, actor_));
    if (!found.back().is_inspected || (server_ != nullptr && actor_.hold.is_sandboxed)) return;
    const bool fetches = server_ == nullptr && identity_.source() != Source::mcp &&
                         ascii_lower(identity_.name()).contains("fetch");
    const WebRequest request{fetches ? "GET" : "", WebUrl::parse(url).value_or(WebUrl()).path()};
    found.push_back(context_.rules.judge_request(*endpoint, request, Reach::named, actor_));
  }

  std::string_view folder() const {
    if (!context_.folder.empty() && identity_.source() == Source::host) return context_.folder;
    const bool known = server_ && !server_->settings.cwd.contains("${");
    return known ? server_->start_folder : default_folder(context_.places);
  }

  // Empty if it is not known.
  std::string line_folder() const {
    if (server_ && server_->settings.cwd.contains("${")) return "";
    const auto named = folder_named_in(arguments_);
    return named ? absolute_path(*named, folder(), context_.places.home) : "";
  }

  // Empty after denying a path that no file can have.
  std::optional<Readings> locate(EffectKind kind, const std::string& path, std::string_view start,
                                 PathDialect dialect) {
    const std::string absolute = absolute_path(path, start, context_.places.home);
    if (absolute.contains('\0')) {
      effects_.push_back(built_in_effect(kind, visible(cut(absolute, 200)), Verdict::deny,
                                         "the path holds a NUL character"));
      return std::nullopt;
    }
    Readings readings = readings_of(context_.files, absolute, dialect);
    if (server_ && server_->settings.cwd.contains("${") && !path.starts_with('/')) {
      readings.front().certain = false;
    }
    return readings;
  }

  void add_unknown(EffectKind kind, std::string_view argument,
                   std::string_view problem = "is not a string or a list of strings") {
    effects_.push_back(built_in_effect(kind, format("(argument {})", argument), Verdict::ask,
                                       format(R"("{}" is missing, or {})", argument, problem)));
  }

  // Leaves the server nothing to interpret in a path.
  void pin(const ArgumentText& path, std::string_view start) {
    if (path.value.starts_with('/') && !climbs(path.value)) return;
    edits_.replace(path.json, normal_path(absolute_path(path.value, start, context_.places.home)));
  }

  const CallContext& context_;
  const Identity& identity_;
  Json arguments_;
  std::string named_server_;
  const Server* server_ = nullptr;
  Actor actor_;
  bool remember_ = true;
  std::vector<JudgedEffect> effects_;
  ArgumentEdits edits_{arguments_};
  PathJudge paths_;
};

}  // namespace

Decision judge_call(const CallContext& context, const Identity& identity, Json arguments) {
  if (identity.text() == structured_output) return {Verdict::allow, {always_allowed(identity)}};
  return CallJudge(context, identity, arguments).decide();
}

JudgedEffect judge_without_arguments(const Rulebook& rules, const Identity& identity) {
  if (identity.text() == structured_output) return always_allowed(identity);
  ToolUse use;
  if (identity.source() == Source::builtin) {
    const bool is_known =
        identity.text() == shell_identity || builtin_mappings().contains(identity.name());
    use.unmatched = is_known ? Verdict::allow : Verdict::ask;
  } else if (is_known_agent_tool(identity) || identity.text() == signing) {
    use.unmatched = Verdict::allow;
  } else if (identity.text() == resource_identity || identity.text() == sampling_identity) {
    use.unmatched = Verdict::ask;  // Which default applies depends on the arguments.
  }
  const bool has_server = identity.source() == Source::mcp;
  return rules.judge_tool(identity, use, {has_server ? identity.origin() : std::string_view()});
}

}  // namespace toolgate::inline ruleset
