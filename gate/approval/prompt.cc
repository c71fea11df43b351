#include "gate/approval/prompt.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <optional>
#include <set>

#include "base/diff.h"
#include "base/os/files.h"
#include "base/text.h"
#include "gate/call/refusals.h"

namespace toolgate::gate {
namespace {

constexpr std::size_t max_value_bytes = 2000;
constexpr std::size_t max_shown_key_bytes = 100;
constexpr std::size_t max_listed = 40;

using KeyPair = std::pair<std::string_view, std::string_view>;
constexpr std::array<KeyPair, 2> edit_keys{{{"old_string", "new_string"}, {"oldText", "newText"}}};

std::string bounded_list(std::vector<std::string> lines) {
  if (lines.size() > max_listed) {
    const std::size_t left_out = lines.size() - max_listed;
    lines.resize(max_listed);
    lines.push_back(format("… [{} more]", left_out));
  }
  std::string text;
  for (const std::string& line : lines) text += format("  {}\n", line);
  return text;
}

// Indented below its heading, so that no line of a value can pass for a line of the prompt.
std::string diff_block(std::string_view before, std::string_view after) {
  std::string diff = fragment_diff(before, after);
  if (diff.ends_with('\n')) diff.pop_back();
  return "edit:\n    " + join(split(cut(diff, max_value_bytes), '\n'), "\n    ");
}

bool is_edit(Json value) {
  return std::ranges::any_of(edit_keys, [&](const KeyPair& keys) {
    return value[keys.first].type() == Json::Type::string &&
           value[keys.second].type() == Json::Type::string;
  });
}

void add_argument_lines(std::vector<std::string>& lines, Json object, const Secrets& secrets,
                        bool& is_cut) {
  std::vector<JsonMember> members = object.members();
  std::vector<std::string> diffs;
  for (const KeyPair& keys : edit_keys) {
    const auto before = object[keys.first].string();
    const auto after = object[keys.second].string();
    if (!before || !after) continue;
    diffs.push_back(diff_block(secrets.mask(*before), secrets.mask(*after)));
    is_cut = true;  // A diff leaves out unchanged lines.
    std::erase_if(members, [&](const JsonMember& member) {
      return member.key == keys.first || member.key == keys.second;
    });
  }
  for (const auto& [key, value] : members) {
    if (const auto edits = value.elements();
        !edits.empty() && std::ranges::all_of(edits, is_edit)) {
      for (const Json edit : edits) add_argument_lines(diffs, edit, secrets, is_cut);
      continue;
    }
    if (key == "commits" && !value.elements().empty() && value.raw().size() <= max_value_bytes) {
      std::string& listed = lines.emplace_back("commits:");
      for (const Json commit : value.elements())
        listed +=
            "\n    " + visible(secrets.mask(commit.string().value_or(std::string(commit.raw()))));
      continue;
    }
    const std::string text = secrets.mask(value.string().value_or(std::string(value.raw())));
    lines.push_back(format("{}: {}", visible(cut(key, max_shown_key_bytes)),
                           visible(cut(text, max_value_bytes))));
    if (key.size() > max_shown_key_bytes || text.size() > max_value_bytes) is_cut = true;
  }
  lines.insert(lines.end(), diffs.begin(), diffs.end());
}

std::string summarize_arguments(Json arguments, const Secrets& secrets, bool& is_cut) {
  std::vector<std::string> lines;
  add_argument_lines(lines, arguments, secrets, is_cut);
  if (lines.size() > max_listed) is_cut = true;
  return bounded_list(std::move(lines));
}

struct Scope {
  std::string suffix;  // Of its choices.
  std::string description;
  std::vector<Grant> grants;
};

bool is_of_flow(const Grant& grant) {
  return grant.kind == EffectKind::tool && grant.cause.starts_with(flow_cause);
}

std::string describe_grants(const std::vector<Grant>& grants, const std::string& project) {
  std::vector<std::string> parts;
  for (const Grant& grant : grants) {
    std::string target = is_path(grant.kind) ? relative_path(grant.target, project) : grant.target;
    if (grant.includes_below)
      target = target == "." ? "anywhere in the project" : format("{}/**", target);
    if (grant.kind == EffectKind::exec) {
      target = target.ends_with(" $") ? format("exactly {}", target.substr(0, target.size() - 2))
                                      : format("{} …", target);
    }
    std::string part = format("{} {}", is_of_flow(grant) ? "target" : name_of(grant.kind), target);
    if (parts.empty() || parts.back() != part) parts.push_back(std::move(part));
  }
  return visible(cut(join(parts, ", "), max_value_bytes));
}

std::optional<Scope> folder_scope(std::vector<Grant> grants, const Places& places) {
  bool widened = false;
  for (Grant& grant : grants) {
    if (!is_path(grant.kind)) continue;
    if (!grant.includes_below && !is_folder(grant.target)) grant.target = parent_path(grant.target);
    if (is_within(places.home, grant.target)) return std::nullopt;
    grant.includes_below = widened = true;
  }
  if (!widened) return std::nullopt;
  return Scope{"-folder", describe_grants(grants, places.project), std::move(grants)};
}

// One grant for each tool, so that each is void as soon as its own definition changes.
std::optional<Scope> server_scope(std::vector<Grant> grants, const Call& call,
                                  const KnownTools& tools) {
  const Grant own = grants.front();
  if (own.kind != EffectKind::tool || call.identity.source() != Source::mcp) return std::nullopt;
  const std::vector<std::string> identities = tools.identities_of(call.server);
  if (identities.empty()) return std::nullopt;
  for (const std::string& identity : identities) {
    if (identity == own.identity) continue;
    Grant& sibling = grants.emplace_back(own);
    sibling.target = sibling.identity = identity;
    sibling.binding = tools.binding(call.server, identity);
  }
  return Scope{"-server", format("also the other tools that {} has now", visible(call.server)),
               std::move(grants)};
}

std::optional<Scope> hosts_scope(std::vector<Grant> grants) {
  bool widened = false;
  for (Grant& grant : grants) {
    if (grant.kind != EffectKind::net || !is_public_host(grant.target)) continue;
    grant.target = any_public_host;
    widened = true;
  }
  if (!widened) return std::nullopt;
  return Scope{"-hosts", "also any other public host, for this server", std::move(grants)};
}

std::vector<Scope> scopes_for(const Call& call, const std::vector<JudgedEffect>& asks,
                              const PromptContext& context) {
  if (!std::ranges::all_of(asks, &JudgedEffect::rememberable)) return {};
  const std::string binding = context.tools.binding(call.server, call.identity.text());
  std::vector<Grant> exact;
  exact.reserve(asks.size());
  for (const JudgedEffect& effect : asks) {
    exact.push_back(
        {.kind = effect.kind,
         .target = effect.kind == EffectKind::exec ? effect.prefix : effect.target,
         .includes_below = effect.opens_folder && !is_within(context.places.home, effect.target),
         .cause = effect.cause,
         .server = call.server,
         .identity = call.identity.text(),
         .binding = binding});
  }
  std::vector<Scope> scopes{{"", describe_grants(exact, context.places.project), exact}};
  if (std::ranges::any_of(exact, is_of_flow)) return scopes;
  if (auto wider = folder_scope(exact, context.places)) scopes.push_back(std::move(*wider));
  if (auto wider = server_scope(exact, call, context.tools)) scopes.push_back(std::move(*wider));
  if (auto wider = hosts_scope(exact)) scopes.push_back(std::move(*wider));
  return scopes;
}

// The line around the part that asks, with that part between marks. Empty if it is all of the line.
std::string marked_part(const JudgedEffect& effect, std::string_view line) {
  constexpr std::size_t around = 40;
  if (effect.part.empty() || effect.part == line) return "";
  const std::size_t at = line.find(effect.part);
  std::string marked = format("«{}»", effect.part);
  // A part that stands twice might be marked at the wrong place.
  if (at == std::string_view::npos || line.find(effect.part, at + 1) != std::string_view::npos)
    return marked;
  // Whole words only, since a secret that is cut in two would not be masked.
  const std::size_t start = at > around ? std::min(line.find(' ', at - around), at) : 0;
  std::string_view after = line.substr(at + effect.part.size());
  const bool goes_on = after.size() > around;
  if (goes_on) after = after.substr(0, after.rfind(' ', around) + 1);
  return format("{}{}{}{}{}", start > 0 ? "…" : "", line.substr(start, at - start), marked, after,
                goes_on ? "…" : "");
}

// With no sandbox behind it, the person's reading is the only check on the line.
std::string show_whole_command(Json arguments, const Secrets& secrets, bool& is_cut) {
  JsonObject others;
  for (const auto& [key, value] : arguments.members()) {
    if (key != "command") others.raw(key, value.raw());
  }
  const std::string rest = others.take();
  const std::string command = secrets.mask(arguments["command"].text());
  std::string text = "  command:\n";
  for (const std::string_view line : split(command, '\n'))
    text += format("    {}\n", visible(line));
  return text + summarize_arguments(Json::trusted(rest), secrets, is_cut);
}

// What it would do is in the reasons.
std::string show_act(Json arguments, const Secrets& secrets, bool& is_cut) {
  constexpr std::size_t max_diff_bytes = std::size_t{16} << 10U;
  JsonObject origin;
  for (const char* key : {"server", "program", "line"}) {
    if (!arguments[key].is_missing()) origin.raw(std::string_view(key), arguments[key].raw());
  }
  const std::string shown = origin.take();
  std::string text = summarize_arguments(Json::trusted(shown), secrets, is_cut);
  std::string diff = secrets.mask(arguments["diff"].text());
  if (diff.empty()) return text;
  diff.pop_back();
  if (diff.size() > max_diff_bytes) is_cut = true;
  return format("{}  diff:\n    {}\n", text,
                join(split(cut(diff, max_diff_bytes), '\n'), "\n    "));
}

std::string covered_once(const Call& call, const std::vector<JudgedEffect>& asks) {
  if (!std::holds_alternative<FromProgram>(call.origin)) return "this call only";
  const auto stands_alone = [](const JudgedEffect& effect) {
    return effect.kind == EffectKind::exec ||
           (effect.rule.is_built_in() && effect.kind != EffectKind::remove);
  };
  return std::ranges::all_of(asks, stands_alone)
             ? "this act only"
             : "this act, and those under the same rule that follow it at once";
}

// An edit reads the file too, and shows what it changes.
std::string replaced_files(const Call& call, const Decision& decision, const std::string& project) {
  std::set<std::string_view> edited;
  const bool is_line =
      std::ranges::count(decision.effects, EffectKind::exec, &JudgedEffect::kind) > 0;
  for (const JudgedEffect& effect : decision.effects) {
    if (effect.kind == EffectKind::read && !is_line) edited.insert(effect.target);
  }
  std::vector<std::string> files;
  for (const JudgedEffect& effect : decision.effects) {
    struct stat status{};
    if (effect.kind != EffectKind::write || !effect.target.starts_with('/') ||
        !edited.insert(effect.target).second || stat(effect.target.c_str(), &status) != 0 ||
        !S_ISREG(status.st_mode))
      continue;
    files.push_back(
        format("{} ({} bytes)", visible(relative_path(effect.target, project)), status.st_size));
  }
  if (files.empty()) return "";
  const bool is_whole = !is_line && call.arguments()["content"].string();
  return format("It {} {}:\n{}", is_whole ? "replaces" : "changes or replaces",
                files.size() == 1 ? "an existing file" : "existing files", bounded_list(files));
}

}  // namespace

Prompt make_prompt(const Call& call, const Decision& decision,
                   const std::vector<JudgedEffect>& asks, const PromptContext& context) {
  std::vector<std::string> reasons;
  reasons.reserve(asks.size());
  const std::string line = call.arguments()["command"].text();
  for (const JudgedEffect& effect : asks) {
    reasons.push_back(describe_effect(effect, context.places.project));
    const std::string marked = reasons.size() > max_listed ? "" : marked_part(effect, line);
    if (!marked.empty()) reasons.back() += "\n    in: " + visible(context.secrets.mask(marked));
  }

  Prompt prompt{
      .question = {.choices = {std::string(state::deny_choice), std::string(state::once_choice)}},
      .is_cut = reasons.size() > max_listed};
  prompt.once = covered_once(call, asks);
  std::vector<std::string> answers{"once: " + prompt.once};
  for (const Scope& scope : scopes_for(call, asks, context)) {
    std::vector<std::string> choices;
    const auto offer = [&](std::string_view word, Lifetime lifetime) {
      choices.push_back(format("{}{}", word, scope.suffix));
      prompt.question.choices.push_back(choices.back());
      prompt.offers.push_back({choices.back(), lifetime, scope.grants, scope.description});
    };
    if (context.has_session) offer("session", Lifetime::session);
    // What a session has read ends with it.
    if (std::ranges::none_of(scope.grants, is_of_flow)) offer("always", Lifetime::always);
    if (choices.empty()) continue;
    answers.push_back(format("{}: {}", join(choices, ", "), scope.description));
  }
  const bool is_unconfined = std::ranges::count(asks, outside_sandbox, &JudgedEffect::target) > 0;
  const auto show = is_unconfined                                      ? show_whole_command
                    : std::holds_alternative<FromProgram>(call.origin) ? show_act
                                                                       : summarize_arguments;
  prompt.question.text = format(
      "toolgate: allow {}?\n{}{}It asks because of:\n{}An answer covers:\n{}",
      visible(call.identity.text()), show(call.arguments(), context.secrets, prompt.is_cut),
      context.secrets.mask(replaced_files(call, decision, context.places.project)),
      context.secrets.mask(bounded_list(reasons)), context.secrets.mask(bounded_list(answers)));
  prompt.question.text.pop_back();
  prompt.reasons = std::move(reasons);
  return prompt;
}

}  // namespace toolgate::gate
