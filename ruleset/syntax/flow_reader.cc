#include "ruleset/syntax/flow_reader.h"

#include "base/text.h"
#include "ruleset/syntax/rule_reader.h"

namespace toolgate::inline ruleset {
namespace {

constexpr std::string_view flow_keys[] = {"check", "untrusted", "outward"};
constexpr std::string_view call_limit_keys[] = {"tool", "calls", "per", "verdict"};

void read_flow_check(Reader& reader, const Value& value, PolicyFile& file) {
  const auto word = reader.text(value);
  if (!word) return;
  if (const auto check = flow_check_names.find(ascii_lower(*word))) {
    file.flow.settings = {*check, {RuleRef::Kind::written, file.name, value.at.line}};
  } else {
    reader.report(value.at, format("{} is not a check; {}", in_quotes(*word),
                                   suggest(*word, flow_check_names.words)));
  }
}

void read_call_count(Reader& reader, const Value& value, CallLimit& limit) {
  if (value.type != Value::Type::integer) {
    reader.wrong_type(value, "a whole number", "20");
  } else if (value.integer < 1 || value.integer > most_limited_calls) {
    reader.report(value.at, format(R"("calls" takes 1 to {}; for none at all, use tools.deny)",
                                   most_limited_calls));
  } else {
    limit.calls = static_cast<std::uint32_t>(value.integer);
  }
}

void read_period(Reader& reader, const Value& value, CallLimit& limit) {
  const auto text = reader.text(value);
  if (!text || ascii_lower(*text) == "session") return;
  if (const auto period = parse_duration(*text, Span::days)) {
    limit.per = *period;
  } else {
    reader.report(value.at, period.error().message + R"(, as in "1h", or write "session")");
  }
}

WrittenLimit read_call_limit(Reader& reader, const Value& table, const std::string& file) {
  WrittenLimit written{.limit = {.rule = {RuleRef::Kind::written, file, table.at.line}}};
  CallLimit& limit = written.limit;
  if (const Value* tool = reader.required(table, "tool", R"("mcp:SERVER:TOOL")"))
    written.tools = read_patterns(reader, *tool, EffectKind::tool, Verdict::deny);
  limit.tools = join(
      mapped(written.tools, [](const Pattern& one) { return (one.negated ? "!" : "") + one.text; }),
      ", ");
  if (const Value* calls = reader.required(table, "calls", "20"))
    read_call_count(reader, *calls, limit);
  if (const Value* per = reader.required(table, "per", R"("1h")")) read_period(reader, *per, limit);
  for (const Value& member : table.children) {
    if (member.key == "verdict") {
      limit.verdict = reader.verdict(member).value_or(Verdict::deny);
      if (limit.verdict == Verdict::allow)
        reader.report(member.at, R"(a limit that allows does nothing; write "ask" or "deny")");
    } else if (std::ranges::count(call_limit_keys, member.key) == 0) {
      reader.unknown_key(member, call_limit_keys);
    }
  }
  return written;
}

}  // namespace

void read_flow(Reader& reader, const Value& table, PolicyFile& file) {
  for (const Value& member : reader.members(table)) {
    if (member.key == "check") {
      read_flow_check(reader, member, file);
    } else if (member.key == "untrusted") {
      file.flow.untrusted = read_patterns(reader, member, EffectKind::tool, Verdict::ask);
    } else if (member.key == "outward") {
      file.flow.outward = read_patterns(reader, member, EffectKind::tool, Verdict::ask);
    } else {
      reader.unknown_key(member, flow_keys);
    }
  }
}

void read_call_limits(Reader& reader, const Value& tables, PolicyFile& file) {
  for (const Value* table : reader.tables(tables))
    file.limits.push_back(read_call_limit(reader, *table, file.name));
}

}  // namespace toolgate::inline ruleset
