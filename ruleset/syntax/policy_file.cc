#include "ruleset/syntax/policy_file.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "ruleset/syntax/flow_reader.h"
#include "ruleset/syntax/gateway_reader.h"
#include "ruleset/syntax/rule_reader.h"
#include "ruleset/syntax/sandbox_reader.h"
#include "ruleset/syntax/server_reader.h"
#include "ruleset/syntax/tool_reader.h"

namespace toolgate::inline ruleset {
namespace {

constexpr std::size_t max_problems_shown = 20;

constexpr std::string_view top_keys[] = {
    "version",  "ask_timeout", "tools",  "read",  "write", "delete",  "net",
    "rule",     "servers",     "agents", "hooks", "level", "sandbox", "credentials",
    "builtins", "plugins",     "exec",   "audit", "undo",  "push",    "flow",
    "limit",    "gateway",     "users",  "groups"};
constexpr std::string_view undo_keys[] = {"enabled", "keep", "size"};
constexpr std::string_view audit_keys[] = {"size"};
constexpr std::string_view agent_keys[] = {"tools", "read", "write", "delete",
                                           "net",   "exec", "push",  "rule"};
constexpr std::string_view hook_stages[] = {"before", "after"};
constexpr std::string_view hook_keys[] = {"tool", "command", "timeout"};

class FileReader {
 public:
  explicit FileReader(PolicyFile& file) : file_(file) {}

  std::vector<Problem> read(const Value& document) {
    for (const Value& member : document.children) {
      if (member.key == "version") {
        read_version(member);
      } else if (member.key == "ask_timeout") {
        file_.ask_timeout = reader_.duration(member);
      } else if (member.key == "audit") {
        read_audit(member);
      } else if (member.key == "undo") {
        read_undo(member);
      } else if (member.key == "flow") {
        read_flow(reader_, member, file_);
      } else if (member.key == "limit") {
        read_call_limits(reader_, member, file_);
      } else if (member.key == "level") {
        read_level(reader_, member, file_.sandbox);
      } else if (member.key == "sandbox") {
        read_sandbox(reader_, member, file_.sandbox);
      } else if (member.key == "credentials") {
        read_credentials(reader_, member, file_.sandbox);
      } else if (member.key == "builtins") {
        read_builtins(reader_, member, file_);
      } else if (member.key == "plugins") {
        read_plugins(reader_, member, file_);
      } else if (member.key == "servers") {
        for (const Value& server : reader_.members(member)) {
          check_name(server);
          read_server(reader_, server, file_);
        }
      } else if (member.key == "agents") {
        read_callers(member, &Scope::agent, file_.agents);
      } else if (member.key == "users") {
        read_callers(member, &Scope::user, file_.users);
      } else if (member.key == "groups") {
        read_callers(member, &Scope::group, file_.groups);
      } else if (member.key == "gateway") {
        file_.gateway = read_gateway(reader_, member);
      } else if (member.key == "hooks") {
        for (const Value& stage : reader_.members(member)) read_hooks(stage);
      } else {
        read_rules_or_refuse(member, {}, top_keys);
      }
    }
    std::ranges::stable_sort(file_.lists, {},
                             [](const RuleList& list) { return list.patterns.front().line; });
    return reader_.take_problems();
  }

 private:
  void read_version(const Value& version) {
    if (version.type != Value::Type::integer) {
      reader_.wrong_type(version, "a whole number", "1");
    } else if (version.integer != 1) {
      reader_.report(version.at, format("version {} is not known; write version = 1, or use a "
                                        "newer toolgate",
                                        version.integer));
    }
  }

  void read_audit(const Value& table) {
    for (const Value& member : reader_.members(table)) {
      if (member.key == "size") {
        file_.audit_bytes = reader_.size(member);
      } else {
        reader_.unknown_key(member, audit_keys);
      }
    }
  }

  void read_undo(const Value& table) {
    for (const Value& member : reader_.members(table)) {
      if (member.key == "enabled") {
        file_.undo_is_enabled = reader_.boolean(member);
      } else if (member.key == "keep") {
        file_.undo_keep = reader_.duration(member, Span::days);
      } else if (member.key == "size") {
        file_.undo_bytes = reader_.size(member);
      } else {
        reader_.unknown_key(member, undo_keys);
      }
    }
  }

  void read_rules_or_refuse(const Value& member, const Scope& scope, Words known) {
    if (const auto kind = section_named(member.key)) {
      read_section(reader_, member, *kind, scope, file_);
    } else if (member.key == "rule") {
      read_rules(reader_, member, scope, file_);
    } else {
      reader_.unknown_key(member, known);
    }
  }

  // An empty name in a scope would stand for everyone.
  void check_name(const Value& table) {
    if (table.key.empty()) reader_.report(table.key_at, "the name is empty; give it one");
  }

  void read_callers(const Value& tables, std::string Scope::* kind,
                    std::vector<std::string>& names) {
    for (const Value& table : reader_.members(tables)) {
      check_name(table);
      Scope scope;
      scope.*kind = names.emplace_back(table.key);
      for (const Value& member : reader_.members(table))
        read_rules_or_refuse(member, scope, agent_keys);
    }
  }

  void read_hooks(const Value& stage) {
    if (stage.key != "before" && stage.key != "after") {
      reader_.unknown_key(stage, hook_stages);
      return;
    }
    for (const Value* table : reader_.tables(stage)) {
      read_hook(*table, stage.key == "before" ? HookStage::before : HookStage::after);
    }
  }

  void read_hook(const Value& table, HookStage stage) {
    WrittenHook hook{.stage = stage, .tools = {*parse_pattern(EffectKind::tool, "*")}};
    hook.settings.declared_at = format("{}:{}", file_.name, table.at.line);
    if (const Value* command = reader_.required(table, "command", R"(["./check"])")) {
      hook.settings.command = reader_.texts(*command);
      if (hook.settings.command.empty() || hook.settings.command.front().empty()) {
        reader_.report(command->at, R"("command" names no program; put one first in the list)");
      }
    }
    for (const Value& member : table.children) {
      if (member.key == "tool") {
        hook.tools = read_patterns(reader_, member, EffectKind::tool, Verdict::ask);
      } else if (member.key == "timeout") {
        hook.settings.timeout = reader_.duration(member).value_or(hook.settings.timeout);
      } else if (member.key != "command") {
        reader_.unknown_key(member, hook_keys);
      }
    }
    file_.hooks.push_back(std::move(hook));
  }

  PolicyFile& file_;
  Reader reader_;
};

std::unexpected<Error> refuse(std::string_view name, std::vector<Problem> problems) {
  std::ranges::stable_sort(problems, {}, &Problem::at);
  if (problems.size() > max_problems_shown + 1) {
    problems[max_problems_shown].message =
        format("{} more problems from here on; fix those above first",
               problems.size() - max_problems_shown);
    problems.resize(max_problems_shown + 1);
  }
  std::vector<std::string> lines;
  lines.reserve(problems.size());
  for (const auto& [at, message] : problems) {
    lines.push_back(format("{}:{}:{}: {}", name, at.line, at.column, message));
  }
  return fail("{}", join(lines, "\n"));
}

}  // namespace

Result<std::shared_ptr<const PolicyFile>> parse_policy(std::string name, std::string_view text) {
  if (text.size() > max_policy_bytes) {
    return refuse(name, {{.message = format("the file is past the limit of {} MiB; cover more "
                                            "with fewer patterns",
                                            max_policy_bytes >> 20U)}});
  }
  const auto document = parse_document(text);
  if (!document) return refuse(name, {document.error()});
  auto file = std::make_shared<PolicyFile>();
  file->name = std::move(name);
  std::vector<Problem> problems = FileReader(*file).read(*document);
  if (!problems.empty()) return refuse(file->name, std::move(problems));
  return file;
}

}  // namespace toolgate::inline ruleset
