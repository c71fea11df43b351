#include "agents/wiring/server_wrapping.h"

#include <algorithm>

#include <re2/re2.h>

#include "agents/wiring/entry_login.h"
#include "agents/wiring/wiring_journal.h"
#include "base/os/files.h"
#include "base/os/process.h"
#include "base/secrets.h"
#include "base/text.h"
#include "ruleset/engine/agent_facts.h"

namespace toolgate::agents {
namespace {

// Without these, a gate whose client clears the environment would miss its own folders, and those
// in which the agents keep their tokens.
std::vector<std::string> folder_variables() {
  std::vector<std::string> names{"XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_DATA_HOME"};
  for (const AgentFacts& agent : all_agent_facts()) {
    for (const Relocation& moved : agent.relocations) {
      const auto is_moved = [&](std::string_view path) {
        return is_within(path.substr(2), moved.usual);
      };
      if (std::ranges::any_of(agent.secrets, is_moved)) names.emplace_back(moved.variable);
    }
  }
  return names;
}

std::vector<std::string> gate_folder_variables() {
  std::vector<std::string> names = folder_variables();
  std::erase_if(names, [](const std::string& name) { return environment_variable(name).empty(); });
  return names;
}

Result<> check_remote_entry(const ConfiguredServer& server, Json entry) {
  const std::string scheme = ascii_lower(server.url.substr(0, server.url.find("://")));
  if (entry["type"].string() == "ws" ||
      std::ranges::count(split("ws wss unix pipe", ' '), scheme) > 0) {
    return fail(
        "it is reached by a socket that only {} knows how to use, as MCP defines stdio and HTTP "
        "alone; give its HTTP URL or its command to wrap it",
        server.client->name);
  }
  return {};
}

// Other users can see a command line.
bool may_hold_secret(const ConfiguredServer& server) {
  return server.url.find_first_of("?@${") != std::string::npos ||
         without_secrets(server, server.url) != server.url;
}

class EntryWrapper {
 public:
  EntryWrapper(const ConfiguredServer& server, std::vector<std::string> words)
      : server_(server),
        entry_(Json::trusted(server.entry)),
        words_(std::move(words)),
        result_{server} {}

  void wrap_command(const ServerNeeds& needs) {
    for (const auto& [name, value] : server_.env) words_.insert(words_.end(), {"--env", name});
    std::set<std::string> inherited = needs.variables;
    inherited.insert(server_.passed_variables.begin(), server_.passed_variables.end());
    for (const std::string& name : inherited) {
      if (!server_.env.contains(name)) words_.insert(words_.end(), {"--env-if-set", name});
    }
    // Or the client would give those variables to the gate itself.
    if (const auto file = entry_["envFile"].string()) {
      words_.insert(words_.end(), {"--env-file", *file});
      remove("envFile");
    }
    words_.emplace_back("--");
    if (entry_["command"].is_array()) {
      put_first("command", words_);
    } else {
      std::vector<std::string> args(words_.begin() + 1, words_.end());
      args.push_back(server_.command.front());
      set({"command"}, json_quote(words_.front()));
      put_first("args", args);
    }
    words_.insert(words_.end(), server_.command.begin(), server_.command.end());
  }

  void wrap_url(const std::map<std::string, std::string>& login) {
    if (may_hold_secret(server_)) {
      words_.insert(words_.end(), {"--url-from", keep_in("TOOLGATE_URL_TOKEN", server_.url)});
    } else {
      words_.insert(words_.end(), {"--url", server_.url});
    }
    move_headers();
    for (const auto& [key, value] : login) {
      const bool is_secret = key == "client_secret";
      words_.emplace_back(is_secret ? "--oauth-from" : "--oauth");
      words_.push_back(key + '=' + (is_secret ? keep_in("TOOLGATE_CLIENT_SECRET", value) : value));
    }
    for (const std::string_view key :
         {"url", "httpUrl", "headers", "http_headers", "env_http_headers", "bearer_token_env_var",
          "bearer_token", "envFile"})
      remove(key);
    for (const std::string_view key : login_keys) remove(key);
    result_.wrapped.url.clear();
    if (server_.client->has_command_lists) {
      set({"type"}, R"("local")");
      set({"command"}, json_string_array(words_));
      return;
    }
    if (!entry_["type"].is_missing()) set({"type"}, R"("stdio")");
    set({"command"}, json_quote(words_.front()));
    set({"args"}, json_string_array({words_.begin() + 1, words_.end()}));
  }

  Wrapping finish() {
    for (const auto& [key, value] : Json::trusted(server_.client->forced_keys).members()) {
      if (entry_[key].raw() != value.raw()) set({key}, std::string(value.raw()));
    }
    for (const auto& [key, value] : Json::trusted(server_.client->default_keys).members()) {
      if (entry_[key].is_missing()) set({key}, std::string(value.raw()));
    }
    if (server_.client->clears_environment) {
      for (const std::string& name : gate_folder_variables()) have_client_pass(name);
    }
    result_.wrapped.command = words_;
    return std::move(result_);
  }

 private:
  void set(KeyPath key, std::string value) {
    result_.edits.push_back({SettingsEdit::Kind::set, std::move(key), {std::move(value)}});
  }

  void remove(std::string_view key) {
    if (!entry_[key].is_missing())
      result_.edits.push_back({SettingsEdit::Kind::remove, {std::string(key)}});
  }

  // In a variable, which other users cannot see. The client expands it as it did before.
  std::string keep_in(std::string variable, const std::string& value) {
    set({std::string(server_.client->env_key()), variable}, json_quote(value));
    result_.wrapped.env[variable] = value;
    return variable;
  }

  void put_first(const std::string& key, const std::vector<std::string>& words) {
    result_.edits.push_back({SettingsEdit::Kind::insert, {key}, mapped(words, json_quote), 0});
  }

  void have_client_pass(const std::string& name) {
    std::vector<std::string>& passed = result_.wrapped.passed_variables;
    if (std::ranges::count(passed, name) > 0) return;
    passed.push_back(name);
    result_.edits.push_back({SettingsEdit::Kind::insert, {"env_vars"}, {json_quote(name)}});
  }

  void move_headers() {
    int count = 0;
    const auto move = [&](std::string_view header, const std::string& value) {
      const std::string name = keep_in(format("TOOLGATE_HEADER_{}_TOKEN", ++count), value);
      words_.insert(words_.end(), {"--header-from", format("{}={}", header, name)});
    };
    for (const std::string_view key : {"headers", "http_headers"}) {
      for (const auto& [header, value] : entry_[key].members())
        move(header, value.string().value_or(std::string(value.raw())));
    }
    if (const auto token = entry_["bearer_token"].string())
      move("Authorization", "Bearer " + *token);
    for (const auto& [header, value] : entry_["env_http_headers"].members()) {
      const std::string name = value.text();
      have_client_pass(name);
      words_.insert(words_.end(), {"--header-from", format("{}={}", header, name)});
    }
    if (const auto name = entry_["bearer_token_env_var"].string()) {
      have_client_pass(*name);
      words_.insert(words_.end(), {"--header", format("Authorization: Bearer ${{{}}}", *name)});
    }
  }

  const ConfiguredServer& server_;
  Json entry_;
  std::vector<std::string> words_;
  Wrapping result_;
};

bool was_wrapped_by_init(const ConfiguredServer& server, const state::Workspace& workspace) {
  const auto record = WiringJournal::look(workspace);
  if (!record || !record->files.contains(server.file)) return false;
  return std::ranges::any_of(record->files.at(server.file).changes, [&](const auto& change) {
    return !change.edits.empty() &&
           std::ranges::mismatch(server.key, change.edits.front().key).in1 == server.key.end();
  });
}

}  // namespace

bool is_program_there(const std::string& program) {
  const auto found = find_program({{program}, own_environment(), "/"});
  return found && real_path(*found);
}

Result<Wrapping> wrap_server(const ConfiguredServer& server, const GateProgram& gate,
                             const ServerNeeds& needs, const std::vector<std::string>& flags) {
  const Json entry = Json::trusted(server.entry);
  if (server.name.empty() || server.name.starts_with('-'))
    return fail("its name cannot be given to `serve --name`; rename it");
  if (!server.url.empty()) TOOLGATE_CHECK(check_remote_entry(server, entry));

  std::vector<std::string> words = gate.words({"serve", "--name", server.name});
  if (server.client->agent()) {
    words.insert(words.end(), {"--agent", std::string(server.client->name)});
  } else if (server.scope == ConfigScope::project && server.cwd.empty() &&
             !is_common_file(server.file) && !server.client->variable_spelling.empty()) {
    // An editor may start it in any folder.
    words.insert(words.end(), {"--project", "${workspaceFolder}"});
  }
  words.insert(words.end(), flags.begin(), flags.end());
  EntryWrapper wrapper(server, std::move(words));
  if (server.url.empty()) {
    wrapper.wrap_command(needs);
  } else {
    const auto login = login_of_entry(server);
    TOOLGATE_CHECK(login);
    wrapper.wrap_url(*login);
  }
  return wrapper.finish();
}

std::optional<LateVariables> late_variables(const ConfiguredServer& server,
                                            const state::Workspace& workspace) {
  const Json entry = Json::trusted(server.entry);
  const auto dashes = std::ranges::find(server.command, "--");
  if (!server.is_gated() || dashes == server.command.end()) return std::nullopt;
  const bool is_one_list = entry["command"].is_array();
  SettingsEdit edit{SettingsEdit::Kind::insert,
                    key_below(server.key, is_one_list ? "command" : "args"),
                    {},
                    is_one_list ? 2U : 1U};
  std::vector<std::string> names;
  const auto add = [&](std::string_view flag, const std::string& name) {
    const auto passes = [&](const std::string& option, const std::string& value) {
      return option.starts_with("--env") &&
             (value == name || value.starts_with(name + '=') || value.contains("${" + name + '}'));
    };
    if (std::adjacent_find(server.command.begin(), dashes, passes) != dashes ||
        std::ranges::count(names, name) > 0)
      return;
    names.push_back(name);
    edit.values.insert(edit.values.end(), {json_quote(flag), json_quote(name)});
  };
  for (const auto& [name, value] : entry[is_one_list ? "environment" : "env"].members()) {
    if (server.env.contains(name)) add("--env", name);
  }
  for (const std::string& name : json_strings(entry["env_vars"])) {
    // init itself has the client pass these, for the gate.
    if (std::ranges::count(folder_variables(), name) == 0) add("--env-if-set", name);
  }
  if (names.empty() || !was_wrapped_by_init(server, workspace)) return std::nullopt;
  const std::string listed = visible(join(names, ", "));
  return LateVariables{listed,
                       {.file = server.file,
                        .summary = format("pass {} on to \"{}\"", listed, visible(server.name)),
                        .client = std::string(server.client->name),
                        .project = server.scope == ConfigScope::user ? "" : workspace.project.root,
                        .edits = {std::move(edit)}}};
}

std::optional<WiringChange> by_way_of_launcher(const ConfiguredServer& server,
                                               const state::Workspace& workspace) {
  const std::string launcher = workspace.folders.launcher();
  const Json command = Json::trusted(server.entry)["command"];
  if (!server.is_gated() || !server.command.front().starts_with('/') ||
      server.command.front() == launcher || command.is_missing() ||
      !was_wrapped_by_init(server, workspace))
    return std::nullopt;
  const Json program = command.is_array() ? command.elements().front() : command;
  return WiringChange{
      .file = server.file,
      .summary = format("have \"{}\" find the gate wherever that moves", visible(server.name)),
      .client = std::string(server.client->name),
      .project = server.scope == ConfigScope::user ? "" : workspace.project.root,
      .edits = {{SettingsEdit::Kind::set,
                 key_below(server.key, "command"),
                 {command.replacing(program, json_quote(launcher))}}}};
}

std::string gate_entry(Agent agent, const GateProgram& gate) {
  const std::vector<std::string> words =
      gate.words({"serve", "--agent", std::string(agent_names[agent])});
  JsonObject entry;
  const McpClient& client = client_of(agent);
  if (client.has_command_lists)
    return entry.string("type", "local").raw("command", json_string_array(words)).take();
  entry.string("command", words.front())
      .raw("args", json_string_array({words.begin() + 1, words.end()}));
  for (const std::string_view keys : {client.forced_keys, client.default_keys}) {
    for (const auto& [key, value] : Json::trusted(keys).members()) entry.raw(key, value.raw());
  }
  if (const auto names = gate_folder_variables(); client.clears_environment && !names.empty())
    entry.raw("env_vars", json_string_array(names));
  return entry.take();
}

std::string without_secrets(const ConfiguredServer& server, std::string_view text) {
  // No pattern spans a space or a shell's operator, so that a mask never hides a command.
  static const RE2 named(
      R"((?i)((?:--?[\w-]*(?:token|secret|passw(?:or)?d|key|auth|pat)'? '?)|)"
      R"((?:(?:token|secret|passw(?:or)?d|key|auth|_pat)\\?"?(?:=|: ?)\\?"?)|bearer |basic ))"
      R"([\w.~+/=:@%!#*^-]+)");
  static const RE2 password(R"((://)[^/\s'$`;|]+(@))");
  static const RE2 long_word(R"(([\w-]{20,}))");
  static const RE2 random_run(R"([A-Za-z]\d+[A-Za-z]+\d+[A-Za-z]|\d{8})");
  Secrets secrets;
  secrets.learn_from(own_environment());
  secrets.learn_from({server.env.begin(), server.env.end()});
  std::string masked = secrets.mask(text);
  RE2::GlobalReplace(&masked, named, "\\1[masked]");
  RE2::GlobalReplace(&masked, password, "\\1[masked]\\2");
  const std::string rest = masked;
  re2::StringPiece unread(rest);
  for (std::string word; RE2::FindAndConsume(&unread, long_word, &word);) {
    if (RE2::PartialMatch(word, random_run)) masked = replace_all(masked, word, "[masked]");
  }
  return masked;
}

}  // namespace toolgate::agents
