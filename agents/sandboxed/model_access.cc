#include "agents/sandboxed/model_access.h"

#include <algorithm>

#include "agents/sandboxed/agent_presets.h"
#include "base/net/url.h"
#include "base/text.h"

namespace toolgate {
namespace {

class ModelFinder {
 public:
  ModelFinder(const std::vector<SettingsFile>& settings, Json login, const Environment& environment)
      : settings_(settings), login_(login), environment_(environment) {}

  Result<ModelAccess> find(Agent agent) {
    const std::vector<ModelProvider>& providers = preset_of(agent).providers;
    const ModelProvider& usual = providers.front();
    if (agent == Agent::opencode) {
      TOOLGATE_CHECK(add_opencodes(providers));
    } else if (agent == Agent::codex) {
      TOOLGATE_CHECK(add_codexs(usual));
    } else {
      const std::string url =
          agent == Agent::claude ? setting({"env", std::string(usual.url_variable)}) : "";
      TOOLGATE_CHECK(add(usual, url, !login_.is_missing()));
    }
    return std::move(found_);
  }

 private:
  std::string setting(const KeyPath& key) const {
    std::string value;
    for (const SettingsFile& file : settings_) value = file.at(key).string().value_or(value);
    return value;
  }

  bool is_set(std::string_view name) const {
    const auto value = environment_.find(name);
    return value != environment_.end() && !value->second.empty();
  }

  // Returns its value.
  std::string pass(std::string_view name) {
    if (!is_set(name)) return "";
    return found_.variables.insert(*environment_.find(name)).first->second;
  }

  // opencode writes a variable as {env:NAME}.
  std::string passing_references(std::string_view text) {
    constexpr std::string_view opening = "{env:";
    std::string filled;
    for (std::size_t start = 0; (start = text.find(opening)) != std::string_view::npos;) {
      const std::size_t end = text.find('}', start);
      if (end == std::string_view::npos) break;
      const std::size_t name = start + opening.size();
      filled.append(text.substr(0, start)).append(pass(text.substr(name, end - name)));
      text.remove_prefix(end + 1);
    }
    return filled.append(text);
  }

  Result<> add_url(const std::string& url) {
    const auto host = parse_web_url(url);
    if (!host) return fail("the agent's base URL is refused: {}", host.error().message);
    found_.hosts.insert(host->text());
    return {};
  }

  Result<> add(const ModelProvider& provider, std::string url, bool has_login) {
    for (const std::string_view name : provider.key_variables) pass(name);
    if (url.empty()) url = pass(provider.url_variable);
    if (has_login) {
      for (const std::string_view host : provider.login_hosts)
        found_.hosts.insert(format("{}:443", host));
    }
    if (url.empty() && provider.host.empty()) return {};
    return add_url(url.empty() ? format("https://{}", provider.host) : url);
  }

  Result<> add_codexs(const ModelProvider& usual) {
    const std::string id = setting({"model_provider"});
    const bool has_login = login_["tokens"].is_object();
    if (id.empty() || id == usual.id) return add(usual, setting({"openai_base_url"}), has_login);
    const std::string key = setting({"model_providers", id, "env_key"});
    return add({.key_variables = {key}}, setting({"model_providers", id, "base_url"}), false);
  }

  // Those with a table, a key or a login. With none, its maker's own.
  Result<> add_opencodes(const std::vector<ModelProvider>& known) {
    std::set<std::string> ids;
    for (const SettingsFile& file : settings_) {
      for (const JsonMember& table : file.at({"provider"}).members()) ids.insert(table.key);
    }
    for (const ModelProvider& provider : known) {
      if (!login_[provider.id].is_missing() ||
          std::ranges::any_of(provider.key_variables, [&](auto name) { return is_set(name); }))
        ids.emplace(provider.id);
    }
    const std::string model = setting({"model"});
    if (model.contains('/')) ids.insert(model.substr(0, model.find('/')));
    if (ids.empty()) ids.emplace(known.front().id);
    for (const std::string& id : ids) {
      const auto provider = std::ranges::find(known, id, &ModelProvider::id);
      passing_references(setting({"provider", id, "options", "apiKey"}));
      TOOLGATE_CHECK(add(provider == known.end() ? ModelProvider() : *provider,
                         passing_references(setting({"provider", id, "options", "baseURL"})),
                         login_[id]["type"].string() == "oauth"));
    }
    return {};
  }

  const std::vector<SettingsFile>& settings_;
  Json login_;
  const Environment& environment_;
  ModelAccess found_;
};

}  // namespace

Result<ModelAccess> model_access(Agent agent, const std::vector<SettingsFile>& settings, Json login,
                                 const Environment& environment) {
  return ModelFinder(settings, login, environment).find(agent);
}

}  // namespace toolgate
