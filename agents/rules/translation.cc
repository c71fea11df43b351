#include "agents/rules/translation.h"

#include <algorithm>
#include <set>
#include <span>

#include "agents/adapter.h"
#include "agents/rules/draft.h"
#include "agents/rules/projection.h"
#include "base/text.h"
#include "gate/front/rule_summary.h"

namespace toolgate::agents {
namespace {

// Outside a code block, `@path` in a pattern would pull that file into the model's context.
std::string context_summary(const Policy& policy) {
  return format(
      "## Permissions\n\nEach call is allowed, put to the user, or denied. Do not retry a denied "
      "call or work around it.\n\n```text\n{}```\n",
      replace_all(gate::summary_of_rules(policy), "`", "'"));
}

}  // namespace

std::string Loss::text() const {
  return visible(
      format("{}{}{}{}", origin, origin.empty() ? "" : ": ", is_looser ? "LOOSER: " : "", message));
}

std::string commented_lines(std::string_view text) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  std::string lines;
  for (const std::string_view line : split(text, '\n'))
    lines += line.empty() ? "#\n" : format("# {}\n", visible(line));
  return lines;
}

std::string ExportedPolicy::main_file() const {
  std::string text = parts.front().text;
  if (!has_comments) return text;
  for (const ExportedPart& part : std::span(parts).subspan(1))
    text += format("\n# For {} (--part {}):\n{}", part.file, part.name, commented_lines(part.text));
  if (!losses.empty()) text += "\n# Not exported as it stands:\n";
  for (const Loss& loss : losses) text += commented_lines(loss.text());
  return text;
}

Result<ImportedPolicy> import_rules(Agent agent, const ImportedFile& file, std::string_view text) {
  Draft draft(agent, file);
  if (text.size() > max_imported_bytes) return draft.refuse(1, "the file is larger than 1 MiB");
  TOOLGATE_CHECK(adapter_of(agent).rules.read(text, draft));
  return draft.finish();
}

ExportedPolicy export_rules(Agent agent, const Policy& policy) {
  const RuleDialect& dialect = adapter_of(agent).rules;
  Projection projection(agent, policy);
  ExportedPolicy exported = dialect.write(projection);
  exported.parts.push_back({"summary", std::string(dialect.context_file), context_summary(policy)});
  std::set<Loss> seen;
  for (const Loss& loss : projection.losses()) {
    if (seen.insert(loss).second) exported.losses.push_back(loss);
  }
  if (!std::ranges::all_of(policy.rules(), &ListedRule::trusted)) {
    exported.losses.push_back(
        {"", "the summary leaves out the rules that are not trusted; run `toolgate trust` first"});
  }
  std::ranges::stable_sort(exported.losses, {}, &Loss::is_looser);
  return exported;
}

}  // namespace toolgate::agents
