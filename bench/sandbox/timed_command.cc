#include "bench/sandbox/timed_command.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <fstream>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "base/format.h"

namespace toolgate {
namespace {

constexpr double mb_per_kib = 1024 / 1e6;

// With no terminal on any stream, as an agent would start it.
pid_t start(Words& words, int output, const std::string& input_file) {
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, input_file.c_str(), O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
  pid_t process = -1;
  const int error =
      posix_spawnp(&process, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), words[0]);
  return process;
}

}  // namespace

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string output_of(Words words, const std::string& input_file, Cost* cost) {
  const auto before = std::chrono::steady_clock::now();
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw std::system_error(errno, std::generic_category(), "pipe");
  }
  const pid_t process = start(words, ends[1], input_file);
  close(ends[1]);
  std::string output;
  std::array<char, 4096> chunk;
  for (ssize_t size = 0; (size = read(ends[0], chunk.data(), chunk.size())) > 0;) {
    output.append(chunk.data(), static_cast<std::size_t>(size));
  }
  close(ends[0]);

  int status = 0;
  rusage usage{};
  if (wait4(process, &status, 0, &usage) != process || status != 0) {
    throw std::runtime_error(format("{} failed: {}", words[0], output));
  }
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - before;
  if (cost != nullptr) *cost = {time.count(), static_cast<double>(usage.ru_maxrss) * mb_per_kib};
  return output;
}

double memory_mb_of(pid_t process, std::string_view field) {
  std::ifstream status(format("/proc/{}/status", process));
  for (std::string word; status >> word;) {
    if (double kib = 0; word == format("{}:", field) && status >> kib) return kib * mb_per_kib;
  }
  throw std::runtime_error(format("cannot read a process's {}", field));
}

BackgroundCommand::BackgroundCommand(Words words) {
  Pipe pipe = make_pipe().value();
  id_ = start(words, pipe.write.get(), "/dev/null");
  output_ = std::move(pipe.read);
}

BackgroundCommand::~BackgroundCommand() {
  kill(id_, SIGTERM);
  waitpid(id_, nullptr, 0);
}

std::string BackgroundCommand::text_after(std::string_view marker) {
  std::string text;
  for (char next = 0; read(output_.get(), &next, 1) == 1; text += next) {
    if (next == '\n' && text.contains(marker))
      return text.substr(text.find(marker) + marker.size());
  }
  throw std::runtime_error(format("expected \"{}\", but got: {}", marker, text));
}

TimedCommand::TimedCommand(std::string name, Words words, std::string input_file)
    : Timings(std::move(name)), words_(std::move(words)), input_file_(std::move(input_file)) {}

void TimedCommand::time_once() {
  Words words = words_;
  const auto before = std::chrono::steady_clock::now();
  output_of(std::move(words), input_file_);
  add_since(before);
}

Timings::Timings(std::string name) : name_(std::move(name)) {}

void Timings::add_since(std::chrono::steady_clock::time_point start) {
  times_.emplace_back(std::chrono::steady_clock::now() - start);
}

double Timings::percentile(std::size_t percent) {
  const auto nth = times_.begin() + static_cast<std::ptrdiff_t>(times_.size() * percent / 100);
  std::ranges::nth_element(times_, nth);
  return nth->count();
}

std::string Timings::summary() {
  return format("  {:<22}{:>8.2f} ms{:>8.2f} ms\n", name_, percentile(50), percentile(90));
}

}  // namespace toolgate
