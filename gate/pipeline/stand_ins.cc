#include "gate/pipeline/stand_ins.h"

#include <algorithm>

#include "base/invisible.h"
#include "base/os/files.h"
#include "base/text.h"
#include "mcp/tool_result.h"

namespace toolgate::gate {
namespace {

constexpr std::size_t max_searched_bytes = std::size_t{64} << 20U;

struct StandIn {
  std::string_view mark;
  std::string_view stands_for;
  bool (*is_needed)(std::string_view text, const Secrets& secrets);
};

constexpr StandIn stand_ins[] = {
    {mask_mark, "a secret",
     [](std::string_view text, const Secrets& secrets) { return secrets.occur_in(text); }},
    {"\uFFFD", "bytes that are not UTF-8",
     [](std::string_view text, const Secrets&) { return !is_utf8(text); }},
    {invisible_mark, "characters that do not show",
     [](std::string_view text, const Secrets&) {
       return with_invisible_marked(json_quote(text)).has_value();
     }},
    {line_cut_mark, "the rest of a long line",
     [](std::string_view text, const Secrets&) {
       return std::ranges::any_of(
           split(text, '\n'), [](std::string_view line) { return line.size() > shown_line_bytes; });
     }},
};

// A server's edit decodes the whole file, and so saves the mark without being sent one.
std::optional<Refusal> would_decode_lossily(const Call& call, const Decision& decision,
                                            const std::string& project) {
  if (call.identity.source() != Source::mcp || !call.arguments()["edits"].is_array())
    return std::nullopt;
  for (const JudgedEffect& effect : decision.effects) {
    if (!changes_path(effect) || is_utf8(text_or_empty(effect.target, max_searched_bytes)))
      continue;
    return Refusal{
        format("toolgate did not run {}: {} holds bytes that are not UTF-8, which this tool would "
               "replace, "
               "so the real text would be lost.\nChange it with the built-in edit, or a command.",
               call.identity.text(), visible(relative_path(effect.target, project)))};
  }
  return std::nullopt;
}

// The gate cannot look at what a server would replace with it.
std::optional<Refusal> would_send_mark(const Call& call) {
  if (call.identity.source() != Source::mcp || !call.arguments_text.contains(invisible_mark))
    return std::nullopt;
  return Refusal{format(
      "toolgate did not run {}: its text holds \"{}\", which starts the gate's mark for characters "
      "that do not show, so the real text would be lost.\nLeave each such mark out.",
      call.identity.text(), invisible_mark)};
}

}  // namespace

void mask_reply(rpc::Reply& reply, const Decision& decision, const Secrets& secrets) {
  std::string& answer = reply ? *reply : reply.error().json;
  if (auto marked = with_invisible_marked(answer)) answer = std::move(*marked);
  auto masked = secrets.masked_json(answer);
  if (!masked) return;
  answer = std::move(*masked);
  const bool may_show_file = std::ranges::any_of(decision.effects, [](const JudgedEffect& effect) {
    return effect.kind == EffectKind::read || effect.kind == EffectKind::exec;
  });
  if (!reply || !may_show_file || !Json::trusted(answer)["content"].is_array()) return;
  answer = mcp::with_text(
      answer, format("toolgate: {} stands for a secret here, so this differs from the real text. "
                     "Do not write that mark to a file.",
                     mask_mark));
}

std::optional<Refusal> would_save_stand_in(const Call& call, const Decision& decision,
                                           const Secrets& secrets, const std::string& project) {
  if (std::ranges::count(decision.effects, EffectKind::write, &JudgedEffect::kind) == 0)
    return would_send_mark(call);
  if (auto lossy = would_decode_lossily(call, decision, project)) return lossy;
  const std::string& raw = call.arguments_text;
  const std::string unescaped = raw.contains("\\u") ? canonical_json(call.arguments()) : "";
  for (const auto& [mark, stands_for, is_needed] : stand_ins) {
    if (!raw.contains(mark) && !unescaped.contains(mark)) continue;
    for (const JudgedEffect& effect : decision.effects) {
      if (effect.kind != EffectKind::write || !effect.target.starts_with('/') ||
          !is_needed(text_or_empty(effect.target, max_searched_bytes), secrets))
        continue;
      return Refusal{format(
          "toolgate did not run {}: its text holds \"{}\", which in {} stands for {}, so the real "
          "text would be lost.\nChange only the text beside that mark, with an edit or a command.",
          call.identity.text(), mark, visible(relative_path(effect.target, project)), stands_for)};
    }
  }
  return std::nullopt;
}

}  // namespace toolgate::gate
