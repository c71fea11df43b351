#include "ruleset/engine/servers.h"

#include <algorithm>
#include <span>
#include <string_view>
#include <utility>

#include "ruleset/engine/guards.h"
#include "ruleset/engine/launchers.h"
#include "ruleset/engine/path.h"
#include "ruleset/syntax/policy_file.h"

namespace toolgate::inline ruleset {
namespace {

// Headers and secrets that were meant for one URL never go to another.
void lead_to(const std::string& url, ServerSettings& settings) {
  if (settings.is_remote() && settings.url != url) {
    settings.headers.clear();
    settings.oauth = {};
  }
  settings.url = url;
  if (url.empty()) return;
  settings.command.clear();
  settings.args.clear();
}

void apply(const WrittenServer& written, const Layer& layer, const Places& places, Server& server) {
  ServerSettings& settings = server.settings;
  if (written.command || written.url || settings.declared_at.empty()) {
    settings.declared_at = format("{}:{}", layer.trusted->name, written.line);
  }
  if (written.command) {
    settings.command = *written.command;
    settings.args.clear();  // They were meant for another program.
  }
  if (written.command || written.url) lead_to(written.url.value_or(""), settings);
  if (written.args) settings.args = *written.args;
  for (const auto& [name, value] : written.headers) settings.headers[name] = value;
  settings.oauth = written.oauth.value_or(settings.oauth);
  settings.pin = written.pin.value_or(settings.pin);
  settings.start_timeout = written.start_timeout.value_or(settings.start_timeout);
  settings.call_timeout = written.call_timeout.value_or(settings.call_timeout);
  for (const auto& [name, value] : written.env) settings.env[name] = value;
  if (written.cwd) {
    const std::string& cwd = *written.cwd;
    settings.cwd =
        cwd.starts_with("${") ? cwd : absolute_path(cwd, folder_of(layer, places), places.home);
    if (!climbs(settings.cwd) && !cwd.contains("${")) settings.cwd = normal_path(settings.cwd);
  }
  settings.prefix = written.prefix.value_or(settings.prefix);
  settings.sandboxed = written.sandboxed.value_or(settings.sandboxed);
  if (written.install_net) settings.install_net = written.install_net;
  if (written.preset) server.preset = written.preset;
  for (const auto& [tool, mapping] : written.effects) server.mappings[tool] = mapping;
}

void wrap(const WrappedServer& wrapped, const Places& places, ServerSettings& settings) {
  if (!wrapped.command.empty()) {
    settings.command = wrapped.command.front();
    settings.args.assign(wrapped.command.begin() + 1, wrapped.command.end());
  }
  lead_to(wrapped.url, settings);
  settings.prefix = false;
  if (settings.declared_at.empty()) settings.declared_at = "the command line";
  // The command means what it would mean without the gate in front of it.
  if (settings.cwd.empty()) settings.cwd = places.working_folder;
}

std::vector<std::string> paths_in_arguments(const ServerSettings& settings, const Places& places,
                                            const Filesystem& files) {
  std::vector<std::string> words = settings.args;
  words.insert(words.begin(), settings.command);
  std::vector<std::string> paths;
  for (const std::string& word : std::span(words).subspan(launching_words(words))) {
    if (word.empty() || settings.cwd.contains("${")) continue;
    const std::string spelled = absolute_path(word, settings.cwd, places.home);
    ResolvedPath path = resolve_path(files, spelled);
    // A sandbox, or a clone, could have put the symlink there.
    const bool leads_out =
        is_within(normal_path(spelled), places.project) && !is_within(path.path, places.project);
    if (path.certain && path.missing_names == 0 && !leads_out)
      paths.push_back(std::move(path.path));
  }
  return paths;
}

// The filesystem server serves nothing outside its folders, so it starts at the first of them.
std::string start_of_relative_paths(const Server& server) {
  const ServerSettings& settings = server.settings;
  const auto holds_cwd = [&](const std::string& path) { return is_within(settings.cwd, path); };
  const bool serves_elsewhere = server.dialect == PathDialect::filesystem_server &&
                                !settings.named_paths.empty() &&
                                std::ranges::none_of(settings.named_paths, holds_cwd);
  return serves_elsewhere ? settings.named_paths.front() : settings.cwd;
}

Server finish(const std::string& name, Server server, const PolicyInputs& inputs,
              const Filesystem& files) {
  const Places& places = inputs.places;
  ServerSettings& settings = server.settings;
  settings.name = name;
  if (settings.cwd.empty()) settings.cwd = default_folder(places);
  if (!server.preset) server.preset = preset_for_command({&settings.command, 1});
  if (!server.preset) server.preset = preset_for_command(settings.args);
  if (!server.preset) server.preset = preset_for_command({&settings.url, 1});
  if (server.preset) {
    server.mappings.merge(mappings_of(*server.preset));  // Keeps what the policy maps itself.
    server.dialect = server.preset->dialect;
  }
  for (const auto& [tool, mapping] : server.mappings) {
    std::set<EffectKind>& kinds = settings.effects[tool];
    for (const MappedArgument& argument : mapping) kinds.insert(argument.kind);
  }
  settings.named_paths = paths_in_arguments(settings, places, files);
  if (inputs.wrapped) server.own_paths = settings.named_paths;
  server.start_folder = start_of_relative_paths(server);
  return server;
}

}  // namespace

const std::string& default_folder(const Places& places) {
  return places.project.empty() ? places.working_folder : places.project;
}

Servers merge_servers(const PolicyInputs& inputs, const Filesystem& files) {
  std::map<std::string, Server> drafts;
  for (const Layer& layer : inputs.layers) {
    if (!layer.trusted) continue;
    for (const WrittenServer& written : layer.trusted->servers) {
      if (inputs.wrapped && inputs.wrapped->name != written.name) continue;
      apply(written, layer, inputs.places, drafts[written.name]);
    }
  }
  if (inputs.wrapped) {
    wrap(*inputs.wrapped, inputs.places, drafts[inputs.wrapped->name].settings);
  }
  Servers servers;
  for (auto& [name, draft] : drafts) servers[name] = finish(name, std::move(draft), inputs, files);
  return servers;
}

}  // namespace toolgate::inline ruleset
