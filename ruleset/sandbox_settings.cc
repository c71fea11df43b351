#include "ruleset/sandbox_settings.h"

#include <algorithm>

namespace toolgate::inline ruleset {

bool Credential::is_for(std::string_view server) const {
  if (servers.empty() && commands.empty()) return true;
  return server.empty() ? !commands.empty() : std::ranges::count(servers, server) > 0;
}

void SandboxSettings::add(const SandboxSettings& later) {
  if (later.level) level = later.level;
  unsandboxed = unsandboxed && later.unsandboxed;
  env.insert(env.end(), later.env.begin(), later.env.end());
  real_dotenv.insert(real_dotenv.end(), later.real_dotenv.begin(), later.real_dotenv.end());
  allow_degraded.insert(later.allow_degraded.begin(), later.allow_degraded.end());
  if (later.gpu) gpu = later.gpu;
  publishes = publishes && later.publishes;
  if (later.publish) {
    if (!publish) publish.emplace();
    publish->insert(later.publish->begin(), later.publish->end());
  }
  if (!publishes) publish.emplace();
  for (const Credential& credential : later.credentials) {
    std::erase_if(credentials, [&](const Credential& earlier) {
      return earlier.url_env == credential.url_env &&
             (!credential.url_env.empty() ||
              (earlier.host == credential.host && earlier.header == credential.header &&
               earlier.servers == credential.servers && earlier.commands == credential.commands));
    });
    credentials.push_back(credential);
  }
  for (const auto& [limit, value] : later.limits) {
    std::uint64_t& lowest = limits.try_emplace(limit, value).first->second;
    lowest = std::min(lowest, value);
  }
}

Level SandboxSettings::level_in_force(std::optional<Level> chosen) const {
  return std::max(managed_level, chosen.value_or(level.value_or(Level::standard)));
}

}  // namespace toolgate::inline ruleset
