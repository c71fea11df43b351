// The command line: options, help and exit statuses. The only file that compiles CLI11.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <functional>

#include <CLI/CLI.hpp>

#include "gate/cli/commands.h"
#include "gate/cli/output.h"

namespace toolgate {
namespace {

constexpr int wrong_call = 2;

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "toolgate " TOOLGATE_VERSION);
    app_.footer("`toolgate COMMAND --help` shows a command's options and an example.");
    app_.require_subcommand(0, 1);
    add_serve();
    add_check();
    add_tools();
    add_call();
    add_trust();
    add_grants();
    add_log();
  }

  Result<int> run(std::vector<std::string> words) {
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
      const auto chosen = app_.get_subcommands();
      return fail("{}; see `toolgate {}--help`", error.what(),
                  chosen.empty() ? "" : chosen.front()->get_name() + " ");
    }
    if (!action_) return fail("a command is missing\n\n{}", app_.help());
    if (has_dashes && program_.empty()) return fail("a program must follow --");
    if (has_dashes && !takes_program_) return fail("this command takes no program after --");
    return action_();
  }

 private:
  enum class Output : std::uint8_t { plain, report };

  CLI::App& add(CLI::App& parent, const std::string& name, const std::string& summary,
                const std::string& example, Output output, std::function<Result<int>()> action) {
    CLI::App& command = *parent.add_subcommand(name, summary);
    command.footer("Example:\n  " + example + "\n");
    WorkspaceOptions& workspace = common_.workspace;
    add_text(command, "--policy", "FILE", workspace.policy,
             "Use this file, trusted as it stands, instead of the project's");
    add_text(command, "--project", "DIR", workspace.project, "The project's root");
    add_text(command, "--agent", "NAME", workspace.agent, "Also apply [agents.NAME]");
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

  static CLI::Option* add_call_words(CLI::App& command, CallOptions& call) {
    CLI::Option* identity =
        add_text(command, "identity", "", call.identity, "Such as mcp:SERVER:TOOL");
    add_text(command, "arguments", "", call.arguments, "A JSON object");
    return identity;
  }

  void add_serve() {
    CLI::App& command =
        add(app_, "serve", "Be the MCP server for the policy's servers, or for the one after --",
            "toolgate serve -- npx -y @modelcontextprotocol/server-filesystem .", Output::plain,
            [this] {
              serve_.command = program_;
              return serve_command(common_, serve_);
            });
    add_text(command, "--name", "NAME", serve_.name, "What the policy calls the server after --");
    command.callback([this] { takes_program_ = true; });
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
  }

  void add_tools() {
    add(app_, "tools", "List the servers' tools with their verdicts",
        "toolgate tools --agent codex", Output::report, [this] { return tools_command(common_); });
  }

  void add_call() {
    CLI::App& command = add(app_, "call", "Make one call through the gate, asking on the terminal",
                            R"(toolgate call mcp:fs:list_directory '{"path": "."}')",
                            Output::report, [this] { return call_command(common_, call_); });
    add_call_words(command, call_)->required();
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
  }

  void add_log() {
    CLI::App& command = add(app_, "log", "Show the audit trail; --project and --agent narrow it",
                            "toolgate log --follow --project .", Output::report,
                            [this] { return log_command(common_, log_); });
    command.add_flag("--follow", log_.follow, "Go on showing calls as they end");
    command.add_flag("--verify", log_.verify, "Check the hash chains; exit 1 if one breaks")
        ->excludes("--follow");
  }

  CLI::App app_{"One policy between AI agents and their tools.", "toolgate"};
  std::function<Result<int>()> action_;
  std::vector<std::string> program_;
  bool takes_program_ = false;
  CommonOptions common_;
  ServeOptions serve_;
  CheckOptions check_;
  CallOptions call_;
  TrustOptions trust_;
  RevokeOptions revoke_;
  LogOptions log_;
};

void prepare_process() {
  // A closed pipe or a full file is an error to handle, and children must be waitable.
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  std::ignore = std::signal(SIGXFSZ, SIG_IGN);
  std::ignore = std::signal(SIGCHLD, SIG_DFL);
  // With a standard descriptor closed, the next file opened would take its place.
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
}

}  // namespace
}  // namespace toolgate

int main(int argc, char** argv) try {
  toolgate::prepare_process();
  const auto status = toolgate::CommandLine().run({argv + std::min(argc, 1), argv + argc});
  if (!status) toolgate::warn(status.error().message);
  return status.value_or(toolgate::wrong_call);
} catch (const std::exception& error) {
  toolgate::warn(error.what());
  return toolgate::wrong_call;
}
