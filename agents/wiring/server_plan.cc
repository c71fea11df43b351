#include "agents/wiring/server_plan.h"

#include <algorithm>

#include "agents/adapter.h"
#include "agents/wiring/plan_checks.h"
#include "agents/wiring/starter_policy.h"
#include "agents/wiring/tracked_files.h"
#include "base/os/files.h"
#include "base/text.h"
#include "ruleset/syntax/toml_text.h"

namespace toolgate::agents {
namespace {

// What a wrapped entry gets beside its command.
std::string further_settings(const std::vector<SettingsEdit>& edits) {
  std::string text;
  for (const SettingsEdit& edit : edits) {
    const std::string& key = edit.key.front();
    if (edit.kind == SettingsEdit::Kind::set && edit.key.size() == 1 && key != "command" &&
        key != "args" && key != "type") {
      text += format("{}{} = {}", text.empty() ? "\n  and set " : ", ", key, edit.values.front());
    }
  }
  return text;
}

class ServerPlanner {
 public:
  ServerPlanner(const WiringRequest& request, const std::vector<state::PolicySource>& sources,
                const state::Workspace& workspace)
      : request_(request), workspace_(workspace) {
    bool has_policy = workspace.project.root.empty();
    for (const state::PolicySource& source : sources) {
      const state::PolicyLocation& location = source.location();
      if (location.role != state::PolicyLocation::Role::usual) continue;
      if (location.kind == LayerKind::user) {
        user_path_ = location.path;
        user_policy_ = policy_as_settings(source.disk_text());
      } else if (location.kind == LayerKind::project && !location.only_tightens) {
        has_policy = has_policy || source.is_there() || path_exists(location.path) ||
                     git_tracks(location.path);
      }
    }
    if (has_policy) {
      offer_newer_starter();
    } else {
      starter_ = starter_policy(workspace.places());
    }
  }

  WiringPlan plan() {
    for (const McpClient* client : request_.clients) collect(*client);
    for (const ConfiguredServer& server : chosen_) wrap(server);
    plan_.has_builtins = user_policy_.at({"builtins"}).boolean() == true;
    if (request_.host && !plan_.has_builtins) {
      plan_.has_builtins = add_to_user_policy("turn the gate's built-in tools on",
                                              {SettingsEdit::Kind::set, {"builtins"}, {"true"}});
    }
    if (starter_) {
      plan_.starter = {.file = starter_path(),
                       .summary = plan_.earlier_starter
                                      ? "bring the starter policy up to date, and trust it"
                                      : "write a starter policy, and trust it",
                       .project = workspace_.project.root,
                       .content = starter_};
    }
    return std::move(plan_);
  }

 private:
  std::string starter_path() const { return join_path(workspace_.project.root, policy_file_name); }

  void offer_newer_starter() {
    const std::string old = text_or_empty(starter_path(), max_policy_bytes);
    auto newer = newer_starter(starter_path(), old, workspace_);
    if (!newer) return;
    if (request_.keeps(starter_path())) {
      plan_.notes.push_back(
          format("there is a newer starter policy, but {}", why_kept(policy_file_name, false)));
      return;
    }
    starter_ = std::move(newer);
    plan_.earlier_starter = old;
  }

  void leave(const ConfiguredServer& server, std::string_view why) {
    plan_.notes.push_back(
        format("{}: \"{}\" is left unwrapped: {}", server.client->name, server.name, why));
  }

  std::string why_outside(const std::string& file) const {
    const std::string& root = workspace_.project.root;
    if (!is_within(file, root)) return format("{} is outside the project", file);
    return format("{} is a link that leads out of the project", relative_path(file, root));
  }

  bool needs_override(const ConfiguredServer& server) const { return request_.keeps(server.file); }

  void collect(const McpClient& client) {
    const DeclaredServers declared = declared_servers(client, workspace_);
    for (const std::string& problem : declared.problems) add_once(plan_.problems, problem);
    const auto is_same_entry = [](const ConfiguredServer& a, const ConfiguredServer& b) {
      return a.file == b.file && a.key == b.key;
    };
    for (const ConfiguredServer& server : declared.all) {
      // Several clients read .mcp.json.
      const auto is_this = [&](const ConfiguredServer& one) { return is_same_entry(one, server); };
      if (!server.enabled || server.is_gated() ||
          (std::ranges::any_of(chosen_, is_this) && !needs_override(server))) {
        continue;
      }
      const auto used = std::ranges::find(declared.in_use, server.name, &ConfiguredServer::name);
      const bool is_named = used != declared.in_use.end();
      if (needs_override(server) && !(is_named && is_same_entry(*used, server))) continue;
      const bool is_pieced =
          is_named && std::ranges::any_of(declared.all, [&](const ConfiguredServer& one) {
            return is_same_entry(one, *used) && one.command != used->command;
          });
      const std::string name = relative_path(server.file, workspace_.project.root);
      if (is_pieced) {
        leave(server, "its command is put together from several files");
      } else if (server.scope == ConfigScope::project &&
                 !is_within(real_path(server.file).value_or(""), workspace_.project.root)) {
        leave(server, why_outside(server.file));
      } else if (needs_override(server) &&
                 (!client.local_file(workspace_) || server.scope != ConfigScope::project)) {
        leave(server, why_kept(name, server.scope == ConfigScope::user));
      } else {
        chosen_.push_back(server);
      }
    }
  }

  bool add_to_user_policy(std::string summary, SettingsEdit edit) {
    WiringChange change{
        .file = user_path_, .summary = std::move(summary), .edits = {std::move(edit)}};
    if (!fits_its_file(change, request_, plan_)) return false;
    plan_.policies.push_back(std::move(change));
    return true;
  }

  // A table holds for every server of its name, and a project's own policy is never changed.
  bool rules_fit_a_policy(const ConfiguredServer& server, const ServerNeeds& needs) const {
    const bool is_ambiguous = std::ranges::any_of(chosen_, [&](const ConfiguredServer& other) {
      return other.name == server.name && needs_here(other) != needs;
    });
    if (is_ambiguous || server.scope == ConfigScope::local) return false;
    if (server.scope == ConfigScope::project) return starter_.has_value();
    const Json written = user_policy_.at({"servers", server.name});
    return !request_.keeps(user_path_) &&
           (written.is_missing() ||
            canonical_json(written) == canonical_json(Json::trusted(needs.table())));
  }

  ServerNeeds needs_here(const ConfiguredServer& server) const {
    ServerNeeds needs = needs_of(server, workspace_);
    // A server's default would go before the user's own.
    if (!user_policy_.at({"tools", "default"}).is_missing()) needs.preset.clear();
    if (is_distrusted(server)) {
      needs.read = needs.hosts = {};
      std::erase_if(needs.write, [&](const std::string& path) {
        return !is_within(path, workspace_.project.root);
      });
    }
    return needs;
  }

  bool is_distrusted(const ConfiguredServer& server) const {
    return server.scope == ConfigScope::project && !request_.trusts_project;
  }

  void write_rules(const ConfiguredServer& server, const ServerNeeds& needs) {
    const bool is_projects = server.scope == ConfigScope::project;
    const SettingsEdit edit{SettingsEdit::Kind::set,
                            {"servers", server.name},
                            {needs.table(is_projects ? workspace_.project.root : "")}};
    if (edit.values.front() == "{}" || !written_.emplace(server.scope, server.name).second) return;
    if (is_projects && starter_) {
      starter_ = edited_toml(*starter_, edit);
    } else if (user_policy_.at(edit.key).is_missing()) {
      const std::string table = edited_toml("", edit);
      add_to_user_policy("add " + replace_all(table.substr(0, table.size() - 1), "\n", "\n    "),
                         edit);
    }
  }

  // The client prefers an entry for this project in the user's own file.
  Result<> override_locally(WiringChange& change, const ConfiguredServer& server) const {
    std::string entry = server.entry;
    for (const SettingsEdit& edit : change.edits) {
      auto edited = edited_settings(server.file, entry, edit);
      TOOLGATE_CHECK(edited);
      entry = std::move(*edited);
    }
    const ConfigFile local = server.client->local_file(workspace_).value();
    change.file = local.path;
    change.edits = {{SettingsEdit::Kind::set, key_below(local.key, server.name), {entry}}};
    return {};
  }

  GateProgram gate_for(const ConfiguredServer& server) {
    if (!request_.shared || server.scope != ConfigScope::project) return request_.gate;
    if (!is_program_there("toolgate"))
      add_once(plan_.notes, "a shared file runs `toolgate` by name, so put it on your PATH");
    return {.path = "toolgate"};
  }

  void wrap(const ConfiguredServer& server) {
    const ServerNeeds needs = needs_here(server);
    if (is_distrusted(server)) {
      if (const std::string why = why_it_takes_trust(server, workspace_); !why.empty()) {
        leave(server, format("the project declares it, and {}; that takes --trust", why));
        return;
      }
      if (const ServerNeeds all = needs_of(server, workspace_);
          all.hosts != needs.hosts || all.read != needs.read || all.write != needs.write) {
        add_once(plan_.notes,
                 format("without --trust, \"{}\" gets none of the hosts and paths that "
                        "the project names for it",
                        visible(server.name)));
      }
    }
    const bool in_policy = rules_fit_a_policy(server, needs);
    auto wrapping =
        wrap_server(server, gate_for(server), needs, in_policy ? KeyPath() : needs.flags());
    if (!wrapping) {
      leave(server, wrapping.error().message);
      return;
    }
    std::vector<std::string>& words = wrapping->wrapped.command;
    const std::string shown =
        visible(without_secrets(server, shell_words({words.begin() + 1, words.end()})));
    WiringChange change{
        .file = server.file,
        .summary = format("wrap \"{}\": toolgate {}{}", visible(server.name), shown,
                          further_settings(wrapping->edits)),
        .client = std::string(server.client->name),
        .project = server.scope == ConfigScope::user ? "" : workspace_.project.root,
        .edits = std::move(wrapping->edits),
        .is_indivisible = !server.url.empty() || server.entry.contains("\"envFile\"")};
    if (needs_override(server)) {
      if (const auto made = override_locally(change, server); !made) {
        leave(server, made.error().message);
        return;
      }
      change.summary = format("override \"{}\" of the tracked {}, for you alone: toolgate {}",
                              visible(server.name), base_name(server.file), shown);
    } else {
      for (SettingsEdit& edit : change.edits)
        edit.key.insert(edit.key.begin(), server.key.begin(), server.key.end());
    }
    if (!fits_its_file(change, request_, plan_)) return;
    if (in_policy) write_rules(server, needs);
    if (needs.is_container) {
      add_once(plan_.notes, format("\"{}\" starts a container, so it gets sandbox = false: its "
                                   "calls are checked, but it is not confined",
                                   server.name));
    }
    words.front() = request_.gate.path;  // For the trial.
    plan_.servers.push_back({server, std::move(wrapping->wrapped), std::move(change)});
  }

  const WiringRequest& request_;
  const state::Workspace& workspace_;
  std::string user_path_;
  SettingsFile user_policy_;
  std::optional<std::string> starter_;
  std::vector<ConfiguredServer> chosen_;
  std::set<std::pair<ConfigScope, std::string>> written_;
  WiringPlan plan_;
};

}  // namespace

WiringPlan plan_servers(const WiringRequest& request,
                        const std::vector<state::PolicySource>& sources,
                        const state::Workspace& workspace) {
  return ServerPlanner(request, sources, workspace).plan();
}

}  // namespace toolgate::agents
