// The commands for MCP servers.
#include "base/os/process.h"
#include "cli/options/declarations.h"

namespace toolgate::cli {

void CommandLine::add_serve() {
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

void CommandLine::add_server_options(CLI::App& command) {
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
void CommandLine::add_variable_options(CLI::App& command) {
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

void CommandLine::add_listen_options(CLI::App& command) {
  ListenOptions& options = serve_.listen;
  CLI::Option* listen = add_text(command, "--listen", "HOST:PORT", options.address,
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

void CommandLine::add_tools() {
  CLI::App& command =
      add(app_, "tools", "List the policy's tools, or those of the server after --, with verdicts",
          "toolgate tools --agent codex", Output::report, [this] {
            serve_.server.command = program_;
            return tools_command(common_, serve_.server);
          });
  add_server_options(command);
  add_person(command);
  add_sandbox_options(command, Launches::yes);
}

void CommandLine::add_call() {
  CLI::App& command = add(app_, "call", "Make one call through the gate, asking on the terminal",
                          R"(toolgate call mcp:fs:list_directory '{"path": "."}')", Output::report,
                          [this] { return call_command(common_, call_); });
  add_call_words(command, call_)->required();
  add_sandbox_options(command, Launches::yes);
}

void CommandLine::add_login() {
  CLI::App& command = add(
      app_, "login", "Log in to a remote server with OAuth; exit 1 if that fails",
      "toolgate login linear", Output::plain, [this] { return login_command(common_, login_); });
  add_text(command, "SERVER", "", login_.server,
           "Its name in the policy or in an agent's settings, or its URL")
      ->required();
  command.add_flag("--logout", login_.logout, "Forget its tokens");
  command.add_flag("--no-browser", login_.no_browser, "Only print the URL to open")
      ->excludes("--logout");
  add_store_with_key(command);
}

void CommandLine::add_pins() {
  CLI::App& pins = add(app_, "pins", "List the pinned tools, and how any has changed",
                       "toolgate pins", Output::report, [this] { return pins_command(common_); });
  add_store(pins);
  CLI::App& accept =
      add(pins, "accept", "Let changed tools run again", "toolgate pins accept github",
          Output::report, [this] { return accept_pins_command(common_, pins_); });
  accept.add_option("NAME", pins_, "Servers or identities; by default all")->type_name("");
  add_store(accept);
}

}  // namespace toolgate::cli
