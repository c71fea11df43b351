// The only file that compiles CLI11, which is slow to compile. So all commands are declared here.
#include "cli/command_line.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include <CLI/CLI.hpp>

#include "agents/wiring/mcp_clients.h"
#include "base/os/process.h"
#include "base/text.h"
#include "cli/approve.h"
#include "cli/commands.h"
#include "cli/history/replay.h"
#include "cli/history/suggest.h"
#include "cli/hook.h"
#include "cli/init/init.h"
#include "cli/lsp.h"
#include "cli/shell.h"
#include "cli/translate.h"
#include "cli/undo/undo.h"

namespace toolgate::cli {
namespace {

class CommandLine {
 public:
  explicit CommandLine(std::string_view chosen) {
    app_.set_version_flag("--version", "toolgate " TOOLGATE_VERSION);
    app_.footer("`toolgate COMMAND --help` shows a command's options and an example.");
    app_.require_subcommand(0, 1);
    // Setting all of them up takes a millisecond, which a launch should not pay.
    using Entry = std::pair<std::string_view, void (CommandLine::*)()>;
    // clang-format off
    static constexpr Entry commands[] = {
        {"init", &CommandLine::add_init},
        {"serve", &CommandLine::add_serve},
        {"hook", &CommandLine::add_hook},
        {"shell", &CommandLine::add_shell},
        {"check", &CommandLine::add_check},
        {"tools", &CommandLine::add_tools},
        {"call", &CommandLine::add_call},
        {"run", &CommandLine::add_run},
        {"changes", &CommandLine::add_changes},
        {"undo", &CommandLine::add_undo},
        {"report", &CommandLine::add_report},
        {"approve", &CommandLine::add_approve},
        {"trust", &CommandLine::add_trust},
        {"grants", &CommandLine::add_grants},
        {"pins", &CommandLine::add_pins},
        {"login", &CommandLine::add_login},
        {"log", &CommandLine::add_log},
        {"doctor", &CommandLine::add_doctor},
        {"verify", &CommandLine::add_verify},
        {"explain", &CommandLine::add_explain},
        {"lint", &CommandLine::add_lint},
        {"suggest", &CommandLine::add_suggest},
        {"replay", &CommandLine::add_replay},
        {"import", &CommandLine::add_import},
        {"export", &CommandLine::add_export},
        {"lsp", &CommandLine::add_lsp},
        {"acp", &CommandLine::add_acp},
    };
    // clang-format on
    const bool is_known = std::ranges::count(commands, chosen, &Entry::first) > 0;
    for (const auto& [name, add_it] : commands) {
      if (!is_known || name == chosen) (this->*add_it)();
    }
  }

  Result<int> run(std::vector<std::string> words) {
    if (!words.empty()) serve_.words.assign(words.begin() + 1, words.end());
    // All after `--` belongs to another program, and is never parsed.
    const auto dashes = std::ranges::find(words, "--");
    const bool has_dashes = dashes != words.end();
    if (has_dashes) program_.assign(dashes + 1, words.end());
    std::vector<std::string> reversed(std::make_reverse_iterator(dashes), words.rend());
    try {
      app_.parse(reversed);
    } catch (const CLI::Success& help) {
      return app_.exit(help);
    } catch (const CLI::ParseError& error) {
      const auto parsed = app_.get_subcommands();
      if (parsed.empty() && !words.empty() && !words.front().starts_with('-'))
        return fail("there is no command \"{}\"; see `toolgate --help`", words.front());
      return fail("{}; see `toolgate {}--help`", error.what(),
                  parsed.empty() ? "" : parsed.front()->get_name() + " ");
    }
    if (!action_) return fail("a command is missing\n\n{}", app_.help());
    if (has_dashes && program_.empty()) return fail("a program must follow --");
    if (has_dashes && !take_program_.contains(app_.get_subcommands().front()))
      return fail("this command takes no program after --");
    return action_();
  }

  CommandHelp describe() const { return describe(app_, app_.get_name()); }

 private:
  enum class Output : std::uint8_t { plain, report };
  enum class Launches : std::uint8_t { no, yes };

  CommandHelp describe(const CLI::App& command, const std::string& path) const {
    CommandHelp help{.path = path,
                     .name = command.get_name(),
                     .summary = command.get_description(),
                     .example = examples_.contains(&command) ? examples_.at(&command) : "",
                     .takes_program = take_program_.contains(&command)};
    for (const CLI::Option* option : command.get_options()) {
      const bool takes_value = !option->get_positional() && option->get_type_size() > 0 &&
                               option->get_expected_max() > 0;
      help.options.push_back(
          {.name = option->get_name(),
           .value = takes_value ? option->get_type_name() : "",
           .about = option->get_description(),
           .choices = choices_.contains(option) ? choices_.at(option) : std::vector<std::string>(),
           .is_required = option->get_required(),
           .repeats = option->get_expected_max() > 1});
    }
    for (const CLI::App* below : command.get_subcommands({}))
      help.commands.push_back(describe(*below, format("{} {}", path, below->get_name())));
    return help;
  }

  // For the shells to complete.
  template <typename Words>
  void offer(const CLI::Option* option, const Words& words) {
    choices_[option].assign(words.begin(), words.end());
  }

  CLI::App& add(CLI::App& parent, const std::string& name, const std::string& summary,
                const std::string& example, Output output, std::function<Result<int>()> action) {
    CLI::App& command = *parent.add_subcommand(name, summary);
    command.footer("Example:\n  " + example + "\n");
    examples_[&command] = example;
    state::WorkspaceOptions& workspace = common_.workspace;
    add_text(command, "--policy", "FILE", workspace.policy,
             "Use this file, trusted as it stands, instead of the project's");
    add_text(command, "--project", "DIR", workspace.project, "The project's root");
    offer(add_text(command, "--agent", "NAME", workspace.agent, "Also apply [agents.NAME]"),
          agent_names.words);
    if (output == Output::report) command.add_flag("--json", common_.json, "Print JSON");
    command.preparse_callback(
        [this, action = std::move(action)](std::size_t) { action_ = action; });
    return command;
  }

  // An empty value is usually an unset shell variable, and must not pass for "not given".
  template <typename Text>
  static CLI::Option* add_text(CLI::App& command, const std::string& flag, const std::string& kind,
                               Text& into, const std::string& help) {
    const auto store = [&into, flag](const std::string& value) {
      if (value.empty()) throw CLI::ValidationError(flag, "the value is empty");
      into = value;
    };
    return command.add_option_function<std::string>(flag, store, help)->type_name(kind);
  }

  static CLI::Option* add_list(CLI::App& command, const std::string& flag, const std::string& kind,
                               std::vector<std::string>& into, const std::string& help) {
    return command.add_option(flag, into, help + "; can be repeated")
        ->type_name(kind)
        ->allow_extra_args(false)
        ->check([](const std::string& value) { return value.empty() ? "the value is empty" : ""; });
  }

  // `take` gets each word of a comma-separated list.
  template <typename Enum, std::size_t Count, typename Take>
  void add_words(CLI::App& command, const std::string& flag, const Names<Enum, Count>& names,
                 const std::string& help, Take take) {
    const std::string known = join(names.words, ", ");
    const auto read = [&names, flag, known, take](const std::vector<std::string>& words) {
      for (const std::string& word : words) {
        const auto value = names.find(ascii_lower(word));
        if (!value) throw CLI::ValidationError(flag, format("\"{}\" is none of {}", word, known));
        take(*value);
      }
    };
    CLI::Option* option = command.add_option_function<std::vector<std::string>>(
        flag, read, format("{}: {}", help, known));
    offer(option->type_name("NAME")->delimiter(',')->allow_extra_args(false), names.words);
  }

  void add_sandbox_options(CLI::App& command, Launches launches) {
    state::SandboxOptions& options = common_.workspace.sandbox;
    add_words(command, "--level", level_names, "In place of the policy's",
              [&](Level level) { options.level = level; });
    add_words(command, "--tier", sandbox::tier_names, "A lower one than the machine's",
              [&](sandbox::Tier tier) { options.tier = tier; });
    add_words(command, "--allow-degraded", capability_names, "Accept losing these",
              [&](Capability lost) { options.allow_degraded.insert(lost); });
    if (launches == Launches::yes)
      command.add_flag("--shadow-verify", options.shadow_verify,
                       "Only log it if the sandbox leaks");
  }

  CLI::Option* add_store(CLI::App& command) {
    return add_text(command, "--store", "URL", common_.store,
                    "A team's PostgreSQL, in place of this machine's state");
  }

  CLI::Option* add_store_with_key(CLI::App& command) {
    CLI::Option* store = add_store(command);
    add_text(command, "--store-key", "FILE", common_.store_key,
             "The secret that its replicas share; by default this machine's gate.key")
        ->needs(store);
    return store;
  }

  void add_person(CLI::App& command) {
    Person& person = common_.workspace.person;
    add_text(command, "--user", "NAME", person.name, "Also apply [users.NAME]");
    add_list(command, "--group", "NAME", person.groups, "Also apply [groups.NAME]");
  }

  static CLI::Option* add_call_words(CLI::App& command, CallOptions& call) {
    CLI::Option* identity =
        add_text(command, "identity", "", call.identity, "Such as mcp:SERVER:TOOL");
    add_text(command, "arguments", "", call.arguments, "A JSON object");
    return identity;
  }

  void add_agent_word(CLI::App& command) {
    const std::string known = join(agent_names.words, ", ");
    const auto store = [this, known](const std::string& word) {
      const auto agent = agent_names.find(word);
      if (!agent) throw CLI::ValidationError("AGENT", format("\"{}\" is none of {}", word, known));
      agent_ = *agent;
    };
    CLI::Option* option = command.add_option_function<std::string>("AGENT", store, known);
    offer(option->type_name("")->required(), agent_names.words);
  }

  void add_init() {
    CLI::App& command = add(app_, "init", "Write a starter policy, and put agents behind the gate",
                            "toolgate init claude --dry-run", Output::plain,
                            [this] { return init_command(common_, init_); });
    CLI::Option* agents =
        command.add_option("AGENT", init_.agents, "By default, all that are installed");
    offer(agents->type_name(""), agents::client_names());
    command.add_flag("--yes", init_.yes, "Do not ask first");
    command.add_flag("--trust", init_.trust, "Also trust the project's own policy and servers");
    command.add_flag("--dry-run", init_.dry_run, "Only show the change");
    command.add_flag("--host", init_.host, "Replace the agent's file, shell and web tools");
    command.add_flag("--shared", init_.shared, "Also change files that git tracks");
    command.add_flag("--undo", init_.undo, "Take back what init did")
        ->excludes("--host", "--shared", "--trust");
  }

  void add_hook() {
    CLI::App& command =
        add(app_, "hook", "Judge the call or the result that an agent's hook is sent",
            "toolgate hook codex --deadline 10m", Output::plain,
            [this] { return hook_command(common_, agent_, deadline_); });
    add_agent_word(command);
    add_text(command, "--deadline", "DURATION", deadline_,
             "Block the call after this long, 50s by default; the agent must wait longer");
  }

  void add_shell() {
    CLI::App& command =
        add(app_, "shell", "Run the shell after -- in the sandbox, in place of an agent's own",
            "toolgate shell gemini -- bash -c 'npm test'", Output::plain,
            [this] { return shell_command(common_, agent_, program_); });
    add_agent_word(command);
    take_program_.insert(&command);
  }

  void add_import() {
    CLI::App& command = add(app_, "import", "Print an agent's own rules as a policy",
                            "toolgate import claude .claude/settings.json", Output::report,
                            [this] { return import_command(common_, agent_, file_); });
    add_agent_word(command);
    add_text(command, "FILE", "", file_, "Its settings, rules or policy file")->required();
  }

  void add_export() {
    CLI::App& command = add(app_, "export", "Print the policy as an agent's own settings",
                            "toolgate export codex --part rules", Output::report,
                            [this] { return export_command(common_, agent_, part_); });
    add_agent_word(command);
    add_text(command, "--part", "NAME", part_, "Print only this one of its files");
  }

  void add_serve() {
    CLI::App& command =
        add(app_, "serve", "Be the MCP server for the policy's servers, or for the one after --",
            "toolgate serve --name fs -- npx -y @modelcontextprotocol/server-filesystem .",
            Output::plain, [this] {
              serve_.server.command = program_;
              return serve_command(common_, serve_);
            });
    add_server_options(command);
    add_listen_options(command);
    add_sandbox_options(command, Launches::yes);
  }

  void add_server_options(CLI::App& command) {
    WrapOptions& server = serve_.server;
    add_text(command, "--name", "NAME", server.name, "What the policy calls the server after --");
    CLI::Option* url =
        add_text(command, "--url", "URL", server.url, "A remote server, in place of one after --");
    add_text(command, "--url-from", "VARIABLE", server.url_variable,
             "The same, for a URL that holds a secret")
        ->excludes(url);
    add_list(command, "--header", "'NAME: VALUE'", server.headers, "Send the server this header");
    add_list(command, "--oauth", "KEY=VALUE", server.oauth, "Log in with this key of `oauth`");
    add_variable_options(command);
    add_list(command, "--env", "NAME", server.env, "Pass the server this variable");
    add_text(command, "--env-file", "FILE", server.env_file, "Pass it the variables in this file");
    add_list(command, "--read", "PATH", server.read, "Let the server read here");
    add_list(command, "--write", "PATH", server.write, "Let the server write here");
    add_list(command, "--net", "HOST", server.net, "Let the server reach this host");
    add_text(command, "--start-timeout", "DURATION", server.start_timeout,
             "Wait so long for the server to start");
    add_text(command, "--call-timeout", "DURATION", server.call_timeout, "Wait so long for a call");
    command.add_flag("--no-sandbox", server.no_sandbox,
                     "Check the server's calls, but do not confine it");
    take_program_.insert(&command);
  }

  // For an agent's configuration, where the agent itself would expand a ${NAME}.
  void add_variable_options(CLI::App& command) {
    const auto add_each = [&](const std::string& flag, const std::string& help, auto take) {
      const auto read = [take](const std::vector<std::string>& all) {
        std::ranges::for_each(all, take);
      };
      return command
          .add_option_function<std::vector<std::string>>(flag, read, help + "; can be repeated")
          ->allow_extra_args(false);
    };
    const auto add_header = [this](const std::string& pair) {
      const auto parts = split(pair, '=');
      if (parts.size() != 2) throw CLI::ValidationError("--header-from", "write NAME=VARIABLE");
      serve_.server.headers.push_back(format("{}: ${{{}}}", parts[0], parts[1]));
    };
    const auto add_oauth = [this](const std::string& pair) {
      const auto parts = split(pair, '=');
      if (parts.size() != 2) throw CLI::ValidationError("--oauth-from", "write KEY=VARIABLE");
      serve_.server.oauth.push_back(format("{}=${{{}}}", parts[0], parts[1]));
    };
    const auto add_variable = [this](const std::string& name) {
      if (own_environment().contains(name)) serve_.server.env.push_back(name);
    };
    add_each("--header-from", "Send the server this header, with a variable's value", add_header)
        ->type_name("NAME=VARIABLE");
    add_each("--oauth-from", "Log in with this key, with a variable's value", add_oauth)
        ->type_name("KEY=VARIABLE");
    add_each("--env-if-set", "Pass the server this variable, if it is set", add_variable)
        ->type_name("NAME");
  }

  void add_listen_options(CLI::App& command) {
    ListenOptions& options = serve_.listen;
    CLI::Option* listen =
        add_text(command, "--listen", "HOST:PORT", options.address,
                 "Serve HTTP at /mcp, to clients with a token from TOOLGATE_TOKEN");
    command.add_flag("--no-auth", options.no_auth, "On loopback, ask for no token")->needs(listen);
    add_list(command, "--allow-host", "NAME", options.allowed_hosts, "Also answer to this Host")
        ->needs(listen);
    CLI::Option* certificate = add_text(command, "--tls-cert", "FILE", options.tls_certificate,
                                        "Serve HTTPS with this chain");
    CLI::Option* key = add_text(command, "--tls-key", "FILE", options.tls_key, "And this key");
    certificate->needs(listen, key);
    key->needs(certificate);
    CLI::Option* store = add_store_with_key(command)->needs(listen);
    add_text(command, "--advertise", "URL", options.advertised,
             "Where the other replicas reach this one; by default where it listens")
        ->needs(store);
  }

  void add_pins() {
    CLI::App& pins = add(app_, "pins", "List the pinned tools, and how any has changed",
                         "toolgate pins", Output::report, [this] { return pins_command(common_); });
    add_store(pins);
    CLI::App& accept =
        add(pins, "accept", "Let changed tools run again", "toolgate pins accept github",
            Output::report, [this] { return accept_pins_command(common_, pins_); });
    accept.add_option("names", pins_, "Servers or identities; by default all")->type_name("");
    add_store(accept);
  }

  void add_run() {
    CLI::App& command = add(app_, "run", "Run the program after -- in the policy's sandbox",
                            "toolgate run -- npm test", Output::report, [this] {
                              run_.command = program_;
                              return run_command(common_, run_);
                            });
    add_sandbox_options(command, Launches::yes);
    add_list(command, "--env-from", "NAME=VARIABLE", run_.variables,
             "Set NAME inside to a variable's value");
    command.add_flag("--stage", run_.stage,
                     "Hold its writes to the project for `toolgate changes`");
    command.add_flag("--dry-run", run_.dry_run, "Only print the plan");
    command.add_flag("--yes", run_.yes, "Agree to an agent's preset without being asked");
    take_program_.insert(&command);
  }

  void add_changes() {
    CLI::App& command =
        add(app_, "changes", "List what staged runs wrote, or diff, apply or discard it",
            "toolgate changes apply", Output::report,
            [this] { return changes_command(common_, changes_action_); });
    const std::vector<std::string> actions{"diff", "apply", "discard"};
    CLI::Option* action = command.add_option("action", changes_action_, "diff, apply or discard");
    offer(action->check(CLI::IsMember(actions).description(""))->type_name(""), actions);
  }

  void add_undo() {
    CLI::App& command =
        add(app_, "undo", "Take back what agents changed, or just the paths after --",
            "toolgate undo --list", Output::report, [this] {
              undo_.paths = program_;
              return undo_command(common_, undo_);
            });
    add_text(command, "ID", "", undo_.id, "This step and all after it; by default the last step");
    CLI::Option* session =
        command.add_flag("--session", undo_.session, "The session ID, or else the latest");
    CLI::Option* list =
        command.add_flag("--list", undo_.list, "Only list the steps")->excludes(session);
    command.add_flag("--diff", undo_.diff, "Only show what the step changed")
        ->excludes(session, list);
    command.add_flag("--yes", undo_.yes, "Do not ask first");
    command.add_flag("--dry-run", undo_.dry_run, "Only show what it would do");
    command.add_flag("--force", undo_.force, "Also where somebody else has changed a file since");
    take_program_.insert(&command);
  }

  void add_report() {
    CLI::App& command =
        add(app_, "report", "Tell what a session did", "toolgate report --html session.html",
            Output::plain, [this] { return report_command(common_, report_); });
    add_text(command, "SESSION", "", report_.session, "By default the project's latest");
    add_text(command, "--html", "FILE", report_.html, "Write one page with a timeline and diffs");
  }

  void add_doctor() {
    add_sandbox_options(
        add(app_, "doctor", "Say what this machine can enforce, and what bypasses the gate",
            "toolgate doctor", Output::report, [this] { return doctor_command(common_); }),
        Launches::no);
  }

  void add_verify() {
    add_sandbox_options(
        add(app_, "verify", "Test the sandbox from inside a real one; exit 1 on a failure",
            "toolgate verify --tier landlock", Output::report,
            [this] { return verify_command(common_); }),
        Launches::no);
  }

  void add_explain() {
    add_sandbox_options(add(app_, "explain", "Show the rules in force, and what the kernel holds",
                            "toolgate explain --agent codex", Output::report,
                            [this] { return explain_command(common_); }),
                        Launches::no);
  }

  void add_lint() {
    add(app_, "lint", "Find dangerous and dead rules", "toolgate lint --strict", Output::report,
        [this] { return lint_command(common_, strict_); })
        .add_flag("--strict", strict_, "Exit 1 if / or home is opened");
  }

  void add_suggest() {
    CLI::App& command =
        add(app_, "suggest", "Propose rules that would have saved the prompts that were approved",
            "toolgate suggest --apply", Output::report,
            [this] { return suggest_command(common_, suggest_); });
    command.add_flag("--apply", suggest_.apply, "Merge them into the policy file");
    command.add_flag("--merged", suggest_.merged, "Print the policy file with them merged in")
        ->excludes("--apply", "--json");
    add_store(command);
  }

  void add_replay() {
    CLI::App& command =
        add(app_, "replay", "Show the recorded calls that another policy would decide otherwise",
            "toolgate replay draft.toml", Output::report,
            [this] { return replay_command(common_, file_); });
    add_text(command, "FILE", "", file_, "It takes the place of the project's files")->required();
    add_store(command);
  }

  void add_lsp() {
    add(app_, "lsp", "Be an editor's language server: prompts, and help with policy files",
        "toolgate lsp", Output::plain, [this] { return lsp_command(common_); })
        .add_flag("--stdio")
        ->description("Changes nothing; some editors pass it");
  }

  void add_acp() {
    take_program_.insert(&add(app_, "acp", "Stand between an ACP editor and the agent after --",
                              "toolgate acp -- opencode acp", Output::plain,
                              [this] { return acp_command(common_, program_); }));
  }

  void add_check() {
    CLI::App& command =
        add(app_, "check", "Say what the policy decides: exit 0 allow, 1 deny, 3 ask",
            R"(toolgate check mcp:fs:read_text_file '{"path": ".env"}')", Output::report,
            [this] { return check_command(common_, check_); });
    add_call_words(command, check_.call);
    add_text(command, "--read", "PATH", check_.read, "Check reading a path");
    add_text(command, "--write", "PATH", check_.write, "Check writing a path");
    add_text(command, "--delete", "PATH", check_.remove, "Check deleting a path");
    add_text(command, "--net", "URL", check_.net, "Check fetching a URL");
    add_text(command, "--exec", "LINE", check_.exec, "Check running a command line");
    add_person(command);
  }

  void add_tools() {
    CLI::App& command = add(
        app_, "tools", "List the policy's tools, or those of the server after --, with verdicts",
        "toolgate tools --agent codex", Output::report, [this] {
          serve_.server.command = program_;
          return tools_command(common_, serve_.server);
        });
    add_server_options(command);
    add_person(command);
    add_sandbox_options(command, Launches::yes);
  }

  void add_call() {
    CLI::App& command = add(app_, "call", "Make one call through the gate, asking on the terminal",
                            R"(toolgate call mcp:fs:list_directory '{"path": "."}')",
                            Output::report, [this] { return call_command(common_, call_); });
    add_call_words(command, call_)->required();
    add_sandbox_options(command, Launches::yes);
  }

  void add_approve() {
    CLI::App& command = add(app_, "approve", "Answer waiting prompts; --project narrows them",
                            "toolgate approve --project .", Output::report,
                            [this] { return approve_command(common_, approve_); });
    command.add_flag("--withdrawals", approve_.withdrawals, "Also print a line when a prompt goes")
        ->needs("--json");
    add_store(command)->excludes("--project");
  }

  void add_trust() {
    CLI::App& command = add(app_, "trust", "Put the project's toolgate.toml in force as it is now",
                            "toolgate trust --dry-run", Output::report,
                            [this] { return trust_command(common_, trust_); });
    command.add_flag("--dry-run", trust_.dry_run, "Only show what is not trusted yet");
    command.add_flag("--revoke", trust_.revoke, "Forget the trusted copy")->excludes("--dry-run");
  }

  void add_grants() {
    CLI::App& grants = add(app_, "grants", "List the project's `always` answers", "toolgate grants",
                           Output::report, [this] { return grants_command(common_); });
    CLI::App& revoke = add(grants, "revoke", "Take answers back", "toolgate grants revoke 3 4",
                           Output::report, [this] { return revoke_command(common_, revoke_); });
    revoke.add_option("ids", revoke_.ids, "As `toolgate grants` shows them")->type_name("");
    revoke.add_flag("--all", revoke_.all, "All of this project's");
    add_store(grants);
    add_store(revoke);
  }

  void add_login() {
    CLI::App& command = add(
        app_, "login", "Log in to a remote server with OAuth; exit 1 if that fails",
        "toolgate login linear", Output::plain, [this] { return login_command(common_, login_); });
    add_text(command, "server", "", login_.server,
             "Its name in the policy or in an agent's settings, or its URL")
        ->required();
    command.add_flag("--logout", login_.logout, "Forget its tokens");
    command.add_flag("--no-browser", login_.no_browser, "Only print the URL to open")
        ->excludes("--logout");
    add_store_with_key(command);
  }

  void add_log() {
    CLI::App& command = add(app_, "log", "Show the audit trail; --project and --agent narrow it",
                            "toolgate log --follow --project .", Output::report,
                            [this] { return log_command(common_, log_); });
    command.add_flag("--follow", log_.follow, "Go on showing calls as they end");
    command.add_flag("--verify", log_.verify, "Check the hash chains; exit 1 if one breaks")
        ->excludes("--follow");
    add_text(command, "--key", "FILE", log_.key,
             "Also check the signatures with this public key; exit 3 if records are unsigned")
        ->needs("--verify");
    command.add_flag("--public-key", log_.prints_key, "Only print the key that --key takes")
        ->excludes("--follow", "--verify");
    add_text(command, "--user", "NAME", common_.workspace.person.name, "Only this person's calls");
    add_text(command, "--folder", "DIR", log_.folder,
             "Read the copies here of a gate's audit/ and audit.checkpoints")
        ->excludes(add_store(command), "--public-key");
  }

  CLI::App app_{"One policy between AI agents and their tools.", "toolgate"};
  std::function<Result<int>()> action_;
  std::vector<std::string> program_;
  std::set<const CLI::App*> take_program_;
  std::map<const CLI::App*, std::string> examples_;
  std::map<const CLI::Option*, std::vector<std::string>> choices_;
  CommonOptions common_;
  UndoOptions undo_;
  ReportOptions report_;
  ServeOptions serve_;
  CheckOptions check_;
  CallOptions call_;
  ApproveOptions approve_;
  TrustOptions trust_;
  RevokeOptions revoke_;
  LoginOptions login_;
  LogOptions log_;
  RunOptions run_;
  std::vector<std::string> pins_;
  std::string changes_action_;
  SuggestOptions suggest_;
  std::string file_;
  InitOptions init_;
  Agent agent_ = Agent::claude;
  std::string part_;
  std::string deadline_ = "50s";
  bool strict_ = false;
};

}  // namespace

Result<int> run_command_line(std::vector<std::string> words) {
  CommandLine line(words.empty() ? "" : words.front());
  return line.run(std::move(words));
}

CommandHelp describe_command_line() {
  return CommandLine("").describe();
}

}  // namespace toolgate::cli
