// How a session runs what its shell brings.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "agents/shell/command_streams.h"
#include "agents/shell/quoting.h"
#include "agents/shell/shell_session.h"
#include "base/digest.h"
#include "base/os/files.h"
#include "base/scope_exit.h"
#include "base/text.h"
#include "gate/confine/private_home.h"
#include "tools/commands/command_orders.h"

namespace toolgate::agents {

// What a command left running goes on, with its output and under its supervisor.
struct ShellSession::Job {
  static Task<> finish_when_empty(std::shared_ptr<Job> job, bool was_interrupted) {
    if (was_interrupted) {
      co_await within(std::chrono::seconds(1), job->command->until_empty());
    } else {
      co_await job->command->until_empty();
    }
    co_await job->command->finish();
  }

  static Task<> close_when_unused(std::shared_ptr<Job> job) {
    co_await job->streams.close_when_unused();
  }

  CommandStreams streams;
  std::unique_ptr<gate::RunningCommand> command;
};

gate::CommandOrder ShellSession::order_for(const Announced& announced, const ShellCaller& shell,
                                           const Surroundings& around) const {
  Command command{.words = shell.command.words, .cwd = shell.command.cwd};
  for (const std::string_view name : dialect_.variables) {
    if (const auto found = around.environment.find(name); found != around.environment.end())
      command.environment.insert(*found);
  }
  command.environment["SHELL"] = command.words.front();
  Decision decision{.effects = announced.cleared};
  std::ranges::copy_if(approved_, std::back_inserter(decision.effects),
                       [](const JudgedEffect& effect) { return effect.target != outside_sandbox; });
  gate::CommandOrder order = tools::order_for(decision, std::move(command));
  order.confinement = gate::Confinement::shared;
  order.outer = around.environment;
  order.line = announced.line.text;
  order.identity =
      Identity(Source::host, std::string(agent_names[agent_]), std::string(dialect_.tools.front()))
          .text();
  order.answered = approved_;
  if (dialect_.own_files != nullptr) order.own_files = dialect_.own_files(around);
  if (const std::string folder =
          dialect_.own_programs != nullptr ? dialect_.own_programs(around) : "";
      !folder.empty() && around.environment.contains("PATH")) {
    order.command.environment["PATH"] = around.environment.at("PATH") + ':' + folder;
    order.own_files.push_back(folder);
    order.own_files.push_back(real_path(around.process.in_proc("exe")).value_or(folder));
  }
  if (is_folder(scratch_folder_)) {
    for (const EffectKind kind : {EffectKind::read, EffectKind::write, EffectKind::remove})
      order.judged.push_back({.kind = kind, .target = scratch_folder_, .verdict = Verdict::ask});
    order.paths.push_back({EffectKind::write, scratch_folder_, true});
  }
  return order;
}

Task<Report> ShellSession::run(ShellCaller& shell, ShellLine line, const Surroundings& around) {
  const auto alive = shared_from_this();
  HookedLine arrived{line.text, shell.command.cwd};
  const auto announced = co_await take_announced(std::move(arrived));
  if (!announced) co_return Report{.text = announced.error().message};
  const std::string folder_file = first_word_unquoted(line.folder_file);
  if (const std::optional<Ticket>& ticket = announced->ticket) {
    std::ranges::copy(announced->cleared, std::back_inserter(approved_));
    let_out_ = ticket->let_out;
    write_all(shell.streams[STDOUT_FILENO].get(),
              "The user approved that. Run your command again.\n");
    if (!folder_file.empty()) std::ignore = write_file(folder_file, shell.command.cwd + '\n');
    co_return Report{Report::Kind::exited, "0"};
  }
  if (const std::string let_out = std::exchange(let_out_, ""); !let_out.empty()) {
    approved_.clear();
    if (announced->line.text == let_out) co_return Report{Report::Kind::left_outside};
  }

  gate::CommandOrder order = order_for(*announced, shell, around);
  if (line.runs_alone) order.command.words.back() = line.text;
  // The agent's own file lies among its sockets, so the line leaves its folder in the sandbox's
  // /tmp.
  const std::string name = ".toolgate-folder-" + random_hex(8);
  if (std::string& whole = order.command.words.back(); !folder_file.empty()) {
    const std::string folder =
        session_.hold().has_own_places ? "/tmp" : sandbox_.temporary_folder().value_or("/tmp");
    whole.replace(whole.rfind(line.folder_file), line.folder_file.size(),
                  shell_words({join_path(folder, name)}));
  }
  const std::size_t offered = tickets_.offered();
  const auto status = co_await run_job(std::move(order), shell);
  if (!status) co_return Report{.text = "cannot run the command: " + status.error().message};
  if (tickets_.offered() == offered) approved_.clear();
  if (!folder_file.empty()) hand_back_folder(name, folder_file);
  co_return status->signal != 0 ? Report{Report::Kind::signalled, std::to_string(status->signal)}
                                : Report{Report::Kind::exited, std::to_string(status->code)};
}

Task<Result<ExitStatus>> ShellSession::run_job(gate::CommandOrder order, ShellCaller& shell) {
  auto job = std::make_shared<Job>();
  CommandStreams& streams = job->streams;
  const Result<> connected = streams.connect(shell.streams, order, session_.gate.secrets());
  if (!connected) co_return std::unexpected(connected.error());
  const std::string text = order.line;
  // Its connections are calls of their own.
  const gate::Approved approved{.effects = order.judged};
  session_.running_approved.insert(&approved);
  const ScopeExit leave([&] {
    session_.running_approved.erase(&approved);
    shell.on_signal = nullptr;
  });
  auto started = co_await sandbox_.start(std::move(order));
  if (!started) co_return std::unexpected(started.error());
  knows_secrets_ = true;
  job->command = std::move(*started);
  gate::RunningCommand& command = *job->command;
  command.on_note([&streams, &secrets = session_.gate.secrets()](const std::string& note) {
    streams.say(secrets.mask(note));
  });
  bool was_interrupted = false;
  shell.on_signal = [&](int number) {
    was_interrupted = true;
    command.signal(number);
  };

  const ExitStatus status = co_await command.wait();
  co_await command.cut_step();
  co_await streams.until_drained();
  const std::shared_ptr<const Policy> policy = session_.gate.policy();
  for (const gate::Obstacle& obstacle :
       command.obstacles(streams.last_output(), !status.succeeded() && !was_interrupted))
    streams.say(obstacle.text + tickets_.offer(obstacle, text, shell.command.cwd, *policy));
  co_await streams.until_drained();
  lingering_.start(Job::finish_when_empty(job, was_interrupted));
  lingering_.start(Job::close_when_unused(job));
  co_return status;
}

void ShellSession::hand_back_folder(const std::string& name, const std::string& file) {
  const auto temporary = sandbox_.temporary_folder();
  const auto entry = temporary ? gate::HomeEntry::reach(*temporary, name) : fail("");
  if (!entry) return;
  if (const std::string folder = entry->text(); !folder.empty())
    std::ignore = write_file(file, folder);
  entry->remove();
}

}  // namespace toolgate::agents
