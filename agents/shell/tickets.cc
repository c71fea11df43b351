#include "agents/shell/tickets.h"

#include <algorithm>

#include "base/os/files.h"
#include "base/text.h"
#include "tools/commands/obstacles.h"

namespace toolgate::agents {
namespace {

constexpr std::size_t most_tickets = 64;
constexpr std::size_t longest_ticket = 2000;

}  // namespace

std::string Tickets::keep(const std::vector<std::string>& words, gate::Call call,
                          std::string let_out) {
  const std::string line = "toolgate ask " + shell_words(mapped(words, visible));
  if (line.size() > longest_ticket) return "";
  if (tickets_.size() == most_tickets) tickets_.pop_back();
  tickets_.push_front({line, std::move(call), std::move(let_out)});
  ++offered_;
  return format("\nTo ask the user, run just this line, and then your command again:\n  {}", line);
}

std::string Tickets::offer(const gate::Call& refused, const Decision& decision,
                           const std::string& project) {
  std::vector<std::string> words;
  std::size_t count = 0;
  for (const JudgedEffect& effect : decision.effects) {
    if (effect.verdict != Verdict::ask || ++count > 3) continue;
    words.emplace_back(name_of(effect.kind));
    words.push_back(
        cut(is_path(effect.kind) ? relative_path(effect.target, project) : effect.target, 400));
  }
  if (count > 3) words.insert(words.end(), {"and", std::to_string(count - 3), "more"});
  std::string offered = keep(words, {refused.identity, refused.arguments_text});
  if (offered.empty() || refused.arguments()["checkout"].boolean() != true) return offered;
  return offered +
         "\nIf git has gone on without those files, `git checkout -- FILE` then brings them.";
}

std::string Tickets::offer(const gate::Obstacle& obstacle, const std::string& text,
                           const std::string& cwd, const Policy& policy) {
  if (obstacle.is_denied || obstacle.target.empty()) return "";
  const JudgedEffect needed{.kind = obstacle.effect, .target = obstacle.target};
  if (obstacle.effect == EffectKind::exec ||
      !tools::too_wide_folder_for(needed, policy.places()).empty()) {
    const SandboxSettings& settings = policy.settings().sandbox;
    if (!settings.unsandboxed || settings.level_in_force({}) == Level::lockdown) return "";
    JsonObject arguments;
    arguments.string("command", text).string("cwd", cwd).raw("needs", R"({"unsandboxed":true})");
    return keep({"unsandboxed", text}, {Identity(Source::builtin, "", "bash"), arguments.take()},
                text);
  }
  const std::string_view kind = name_of(obstacle.effect);
  const std::string path = obstacle.target + (is_folder(obstacle.target) ? "/" : "");
  JsonObject arguments;
  arguments.string("line", cut(text, longest_ticket)).raw(kind, json_string_array({path}));
  gate::Call call{Identity(Source::host, "", "act"), arguments.take()};
  if (policy.decide(call.identity, call.arguments()).verdict != Verdict::ask) return "";
  return keep({std::string(kind), relative_path(obstacle.target, policy.places().project)},
              std::move(call));
}

bool Tickets::looks_like_one(std::string_view line) {
  return without_spaces_around(line).starts_with("toolgate ask ");
}

std::optional<Ticket> Tickets::find(std::string_view line) const {
  const auto found = std::ranges::find(tickets_, without_spaces_around(line), &Ticket::line);
  return found == tickets_.end() ? std::nullopt : std::optional(*found);
}

}  // namespace toolgate::agents
