#include "agents/wiring/plan_checks.h"

#include <algorithm>

#include "base/os/files.h"
#include "base/text.h"

namespace toolgate::agents {

void add_once(std::vector<std::string>& lines, std::string line) {
  if (std::ranges::count(lines, line) == 0) lines.push_back(std::move(line));
}

std::string why_kept(std::string_view name, bool is_user_wide) {
  return format("git tracks {}; {}", name,
                is_user_wide ? "`toolgate init --shared` in your home folder changes it"
                             : "--shared changes it for everyone who has it");
}

bool fits_its_file(WiringChange change, const WiringRequest& request, WiringPlan& plan) {
  if (request.keeps(change.file)) {
    add_once(plan.problems, why_kept(change.file, change.project.empty()));
    return false;
  }
  std::vector<KeyPath> made;
  auto text = read_file(change.file, max_agent_settings_bytes);
  const Result<std::string> changed = text
                                          ? with_change(std::move(*text).value_or(""), change, made)
                                          : std::unexpected(text.error());
  if (!changed) add_once(plan.problems, changed.error().message);
  return changed.has_value();
}

SettingsFile policy_as_settings(const std::optional<std::string>& text) {
  return SettingsFile::parse(std::string(policy_file_name), text.value_or(""))
      .value_or(SettingsFile());
}

}  // namespace toolgate::agents
