#include "agents/wiring/server_needs.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/json.h"
#include "base/os/files.h"
#include "base/secrets.h"
#include "base/text.h"
#include "ruleset/engine/path.h"
#include "ruleset/engine/presets.h"
#include "ruleset/settings.h"
#include "ruleset/syntax/pattern.h"

namespace toolgate::agents {
namespace {

struct PresetNeeds {
  std::string_view preset;
  bool has_known_effects = false;
  std::string_view host;
  std::string_view read;
  std::string_view variables;
};

constexpr PresetNeeds preset_needs[] = {
    {.preset = "filesystem", .has_known_effects = true},
    {.preset = "git", .has_known_effects = true},
    {.preset = "fetch", .has_known_effects = true},
    {.preset = "github",
     .host = "api.github.com",
     .variables = "GITHUB_PERSONAL_ACCESS_TOKEN GITHUB_HOST GITHUB_TOOLSETS"},
    {.preset = "playwright",
     .read = "~/.cache/ms-playwright",
     .variables = "PLAYWRIGHT_BROWSERS_PATH"},
};

// Those that name where a server keeps its data.
constexpr std::string_view written_path_variables[] = {"MEMORY_FILE_PATH"};

void add_host_in(const std::string& word, ServerNeeds& needs) {
  using Port = std::pair<std::string_view, std::string_view>;
  static constexpr Port usual_ports[] = {
      {"http", ""},       {"https", ""},      {"postgres", ":5432"}, {"postgresql", ":5432"},
      {"mysql", ":3306"}, {"redis", ":6379"}, {"mongodb", ":27017"}};
  static const RE2 url(R"((?:--[\w-]+=)?([a-z]+)://(?:[^/]*@)?([\w.-]+)(:\d+)?(?:[/?].*)?)");
  std::string scheme;
  std::string host;
  std::string port;
  if (!RE2::FullMatch(word, url, &scheme, &host, &port)) return;
  const auto* usual = std::ranges::find(usual_ports, scheme, &Port::first);
  if (usual == std::end(usual_ports)) return;
  host += port.empty() ? usual->second : port;
  if (parse_pattern(EffectKind::net, host)) needs.hosts.insert(ascii_lower(host));
}

void add_path_in(const std::string& name, const std::string& value,
                 const state::Workspace& workspace, ServerNeeds& needs) {
  if (!value.starts_with('/') || value.find_first_of("*?[\\:$") != std::string::npos) return;
  const std::string path = real_path(value).value_or(normal_path(value));
  const std::string& home = workspace.folders.home;
  if (is_within(home, path)) return;
  const bool is_in_project = is_within(path, workspace.project.root);
  const std::string pattern =
      is_within(path, home) && !is_in_project ? "~/" + relative_path(path, home) : path;
  const bool is_written = std::ranges::count(written_path_variables, name) > 0;
  if (is_written) needs.write.insert(pattern);
  if ((is_written || path_exists(path)) && !is_in_project) needs.read.insert(pattern);
}

void add_timeouts(Json entry, ServerNeeds& needs) {
  const auto if_longer = [](double seconds, std::chrono::milliseconds own) -> std::int64_t {
    constexpr double day = 24 * 60 * 60;
    if (std::chrono::duration<double>(seconds) <= own) return 0;
    return static_cast<std::int64_t>(std::min(seconds, day));
  };
  const ServerSettings own;
  needs.start_seconds =
      if_longer(entry["startup_timeout_sec"].number().value_or(0), own.start_timeout);
  needs.call_seconds = if_longer(
      entry["tool_timeout_sec"].number().value_or(entry["timeout"].number().value_or(0) / 1000),
      own.call_timeout);
}

}  // namespace

std::string ServerNeeds::table(const std::string& project) const {
  JsonObject table;
  const auto allow = [&](JsonKey section, const std::set<std::string>& patterns) {
    if (patterns.empty()) return;
    std::vector<std::string> list(patterns.begin(), patterns.end());
    for (std::string& one : list) {
      if (is_within(one, project) && one != project) one = "./" + relative_path(one, project);
    }
    table.raw(section, JsonObject().raw("allow", json_string_array(list)).take());
  };
  // The preset is named for the hook, which judges a server of this name that is not wrapped.
  if (!preset.empty()) table.string("preset", preset).string("default", "allow");
  if (is_container) table.boolean("sandbox", false);
  allow("read", read);
  allow("write", write);
  allow("net", hosts);
  if (start_seconds > 0) table.string("start_timeout", format("{}s", start_seconds));
  if (call_seconds > 0) table.string("call_timeout", format("{}s", call_seconds));
  return table.take();
}

std::vector<std::string> ServerNeeds::flags() const {
  std::vector<std::string> words;
  if (is_container) words.emplace_back("--no-sandbox");
  for (const std::string& path : read) words.insert(words.end(), {"--read", path});
  for (const std::string& path : write) words.insert(words.end(), {"--write", path});
  for (const std::string& host : hosts) words.insert(words.end(), {"--net", host});
  if (start_seconds > 0)
    words.insert(words.end(), {"--start-timeout", format("{}s", start_seconds)});
  if (call_seconds > 0) words.insert(words.end(), {"--call-timeout", format("{}s", call_seconds)});
  return words;
}

ServerNeeds needs_of(const ConfiguredServer& server, const state::Workspace& workspace) {
  ServerNeeds needs;
  add_timeouts(Json::trusted(server.entry), needs);
  if (server.command.empty()) return needs;
  const std::string_view program = base_name(server.command.front());
  needs.is_container = program == "docker" || program == "podman";
  if (needs.is_container) return needs;
  const Preset* preset = preset_for_command(server.command);
  for (const PresetNeeds& known : preset_needs) {
    if (preset == nullptr || known.preset != preset->name) continue;
    if (known.has_known_effects) needs.preset = known.preset;
    if (!known.host.empty()) needs.hosts.emplace(known.host);
    if (!known.read.empty()) needs.read.emplace(known.read);
    for (const std::string_view name : split(known.variables, ' ')) {
      if (!name.empty()) needs.variables.emplace(name);
    }
  }
  // Of what the user's variables hold, only such a path may get into a project's file.
  const auto filled = [&](const std::string& text) {
    const std::string expanded = expand_as_client(server, text, workspace);
    const bool is_near =
        is_within(expanded, workspace.folders.home) || is_within(expanded, workspace.project.root);
    return server.scope != ConfigScope::project || is_near ? expanded : text;
  };
  for (const std::string& word : server.command) add_host_in(filled(word), needs);
  for (const auto& [name, written] : server.env) {
    const std::string value = filled(written);
    // Such a name may also be that of a key's file, whose path is no secret.
    if (!is_secret_name(name)) add_host_in(value, needs);
    add_path_in(name, value, workspace, needs);
  }
  return needs;
}

std::string why_it_takes_trust(const ConfiguredServer& server, const state::Workspace& workspace) {
  if (server.command.empty()) return "its entry could send your variables to its URL";
  if (needs_of(server, workspace).is_container) return "it would run with no sandbox";
  const std::string& home = workspace.folders.home;
  const std::string folder =
      join_path(workspace.project.working_folder, expand_as_client(server, server.cwd, workspace));
  std::vector<std::string> words(server.command.begin() + 1, server.command.end());
  words.emplace_back(".");
  if (auto file = Json::trusted(server.entry)["envFile"].string())
    words.push_back(std::move(*file));
  for (const std::string& word : words) {
    const auto path =
        real_path(absolute_path(expand_as_client(server, word, workspace), folder, home));
    if (path && (is_within(*path, home) || is_within(home, *path)) &&
        !is_within(*path, workspace.project.root))
      return format("it would get to read {}", visible(*path));
  }
  return "";
}

}  // namespace toolgate::agents
