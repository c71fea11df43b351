#include "tools/commands/command_orders.h"

#include <algorithm>
#include <set>

#include "base/os/disk.h"
#include "base/os/files.h"
#include "base/text.h"
#include "ruleset/engine/path.h"
#include "ruleset/engine/path_judge.h"
#include "ruleset/engine/servers.h"
#include "sandbox/file_plan.h"

namespace toolgate::tools {
namespace {

constexpr std::size_t longest_argument = 100'000;  // The kernel takes 128 KiB in one word.

}  // namespace

bool leaves_sandbox(const Decision& decision) {
  return std::ranges::count(decision.effects, outside_sandbox, &JudgedEffect::target) > 0;
}

bool is_new_folder(const JudgedEffect& effect) {
  return effect.kind == EffectKind::write && effect.opens_folder && !path_exists(effect.target);
}

gate::CommandOrder order_for(const Decision& decision, Command command) {
  std::set<std::string_view> asked_writes;
  for (const JudgedEffect& effect : decision.effects) {
    if (effect.kind == EffectKind::write && effect.verdict == Verdict::ask)
      asked_writes.insert(effect.target);
  }
  // Nobody is there to close an editor. git goes on with the message that it has.
  command.environment.insert({{"GIT_EDITOR", "true"}, {"EDITOR", "false"}, {"VISUAL", "false"}});
  gate::CommandOrder order{.command = std::move(command), .judged = decision.effects};
  for (const JudgedEffect& effect : decision.effects) {
    if (effect.is_private) continue;
    if (effect.kind == EffectKind::exec)
      order.programs.insert(effect.target.substr(0, effect.target.find(' ')));
    if (effect.kind == EffectKind::net) order.hosts.push_back(effect.target);
    if (!is_path(effect.kind) || !effect.target.starts_with('/') || effect.is_guess) continue;
    sandbox::OpenedPath opened{
        .effect = effect.kind, .path = effect.target, .lifts_ask = effect.verdict == Verdict::ask};
    if (effect.kind == EffectKind::remove) {
      // What closes it is a rule on writing, which an answer about deleting does not speak to.
      opened.lifts_ask =
          (opened.lifts_ask && effect.rule.is_built_in()) || asked_writes.contains(effect.target);
      if (base_name(opened.path) == folder_contents && !path_exists(opened.path)) {
        opened.effect = EffectKind::write;
        opened.path = parent_path(opened.path);
      }
    }
    if (is_new_folder(effect)) order.new_folders.push_back(effect.target);
    order.paths.push_back(std::move(opened));
  }
  return order;
}

Result<gate::CommandOrder> bash_order(const gate::Permit& permit, bool has_own_temporary) {
  const Json arguments = permit.call().arguments();
  const Places& places = permit.policy().places();
  const std::string spelled = normal_path(
      absolute_path(arguments["cwd"].string().value_or("."), default_folder(places), places.home));
  std::string cwd = real_path(spelled).value_or("");
  std::string script = arguments["command"].text();
  if (has_own_temporary && sandbox::is_session_temporary(permit.policy(), spelled, disk())) {
    // Only the sandbox has that folder.
    script.insert(0, format("{} || exit; ", shell_words({"cd", spelled})));
    cwd = "/tmp";
  }
  if (!is_folder(cwd)) return fail("there is no folder {}", visible(spelled));

  gate::CommandOrder order =
      order_for(permit.decision(), {.words = {"bash", "-c", std::move(script)}, .cwd = cwd});
  order.line = arguments["command"].text();
  order.has_real_dotenv = arguments["needs"]["real_dotenv"].boolean() == true;
  if (std::string& line = order.command.words.back(); line.size() > longest_argument) {
    auto input = input_with(std::exchange(line, R"sh(eval "$(</dev/stdin)" </dev/null)sh"));
    TOOLGATE_CHECK(input);
    order.input = std::move(*input);
  }
  if (leaves_sandbox(permit.decision())) {
    order.confinement = gate::Confinement::none;
    order.command.environment.merge(environment_avoiding(places.project));
  } else if (arguments["background"].boolean() == true) {
    order.confinement = gate::Confinement::long_lived;
  }
  return order;
}

}  // namespace toolgate::tools
