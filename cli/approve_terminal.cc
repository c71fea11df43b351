// toolgate approve on a terminal: one prompt at a time on the whole screen, and one key to answer.
#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <deque>
#include <ranges>

#include "base/async/line_reader.h"
#include "base/scope_exit.h"
#include "base/text.h"
#include "cli/approve.h"
#include "cli/approve_page.h"
#include "cli/output.h"
#include "gate/call/channel.h"
#include "state/prompts/board_files.h"

namespace toolgate::cli {
namespace {

// A prompt takes an answer only after it has been on the screen this long with no key pressed.
constexpr std::chrono::milliseconds quiet_before_answer{500};

// The other screen, no cursor, no wrapping by the terminal; and the reverse.
constexpr std::string_view enter_screen = "\x1b[?1049h\x1b[?25l\x1b[?7l";
constexpr std::string_view leave_screen = "\x1b[?7h\x1b[?25h\x1b[?1049l";

// One character, or one escape sequence.
std::string_view take_key(std::string_view& typed) {
  std::size_t length = std::max<std::size_t>(utf8_length(typed), 1);
  if (typed.starts_with("\x1b[") || typed.starts_with("\x1bO")) {
    length = std::min(typed.find_first_not_of("0123456789;", 2), typed.size() - 1) + 1;
  }
  return std::exchange(typed, typed.substr(length)).substr(0, length);
}

Task<int> status_for_signal(Signals& signals) {
  const int number = co_await signals.next();
  co_return 128 + number;
}

Task<int> status_when_known(Future<int> status) {
  co_return co_await status;
}

class ApprovalScreen {
 public:
  Result<> open(const ApproveScope& scope) {
    auto approver = scope.open({[this](const state::PostedPrompt& prompt) { add(prompt); },
                                [this](const std::string& id) { withdraw(id); },
                                [this](const state::PostedPrompt& prompt) { update(prompt); }});
    TOOLGATE_CHECK(approver);
    approver_ = std::move(*approver);
    watched_ = scope.watched;
    return {};
  }

  Task<int> run(Stream& keyboard) {
    keyboard_ = keyboard.fd();
    TaskSet meanwhile;
    meanwhile.start(follow_size());
    const ScopeExit stop([this] { arming_.cancel_all(); });
    while (!status_) {
      std::string_view typed = co_await read_some(keyboard);
      if (typed.empty()) co_return 128 + SIGHUP;
      // Pasted text comes in one piece.
      const bool is_alone = typed.size() == 1;
      if (!is_armed_) disarm();
      while (!typed.empty() && !status_) press(take_key(typed), is_alone);
      draw();
    }
    co_return *status_;
  }

 private:
  void add(const state::PostedPrompt& prompt) {
    prompts_.push_back(prompt);
    if (prompts_.size() == 1 || takes_the_screen(prompt)) show_next();
    draw();
  }

  void update(const state::PostedPrompt& prompt) {
    const auto known = std::ranges::find(prompts_, prompt.id, &state::PostedPrompt::id);
    if (known == prompts_.end()) return;
    known->is_awaited = prompt.is_awaited;
    if (takes_the_screen(prompt)) show_next();
    draw();
  }

  bool takes_the_screen(const state::PostedPrompt& prompt) const {
    return prompt.is_awaited && !prompts_.front().is_awaited && !note_;
  }

  void withdraw(const std::string& id) {
    const auto prompt = std::ranges::find(prompts_, id, &state::PostedPrompt::id);
    if (prompt == prompts_.end()) return;
    const bool was_shown = prompt == prompts_.begin();
    if (was_shown) last_ = format("{}: answered elsewhere or withdrawn", name_of_shown());
    // The rest of a note must not be taken for keys that answer the next prompt.
    if (was_shown && note_) {
      is_shown_gone_ = true;
    } else {
      prompts_.erase(prompt);
      if (was_shown) show_next();
    }
    draw();
  }

  std::string name_of_shown() const {
    const std::string& identity = prompts_.front().identity;
    return identity.empty() ? "the change" : visible(cut(identity, 60));
  }

  // Those that a call waits for come first.
  void show_next() {
    if (std::exchange(is_shown_gone_, false)) prompts_.pop_front();
    std::ranges::stable_partition(prompts_, &state::PostedPrompt::is_awaited);
    show_first();
  }

  void show_first() {
    is_whole_ = false;
    note_.reset();
    lay_out();
    disarm();
  }

  void lay_out() {
    top_ = 0;
    body_.clear();
    if (!prompts_.empty()) body_ = prompt_rows(prompts_.front(), is_whole_, columns_);
  }

  void disarm() {
    is_armed_ = false;
    arming_.cancel_all();
    if (!prompts_.empty()) arming_.start(arm());
  }

  Task<> arm() {
    co_await idle();  // The time counts from when it is drawn.
    co_await sleep_for(quiet_before_answer);
    tcflush(keyboard_, TCIFLUSH);
    is_armed_ = true;
    draw();
  }

  Task<> follow_size() {
    Signals resized({SIGWINCH});
    while (true) {
      winsize size{};
      if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
        columns_ = std::max<std::size_t>(size.ws_col, 12);
        height_ = size.ws_row;
      }
      lay_out();
      draw();
      co_await resized.next();
    }
  }

  void press(std::string_view key, bool is_alone) {
    if (key == "\x03" || key == "\x1c") {
      status_ = 128 + (key == "\x03" ? SIGINT : SIGQUIT);
    } else if (note_) {
      edit_note(*note_, key);
    } else if (is_alone && (key == "q" || key == "\x04")) {
      status_ = 0;
    } else if (!prompts_.empty() && !move_view(key) && is_armed_ && is_alone) {
      const std::size_t at = choice_keys(prompts_.front()).find(key);
      if (at != std::string::npos) answer(prompts_.front().choices.at(at).word, "");
      if (key == "n") note_.emplace();
    }
  }

  bool move_view(std::string_view key) {
    const auto page = static_cast<std::ptrdiff_t>(page_);
    const auto all = static_cast<std::ptrdiff_t>(body_.size());
    using Move = std::pair<std::string_view, std::ptrdiff_t>;
    const Move moves[] = {{"j", 1},     {"\x1b[B", 1},      {"k", -1},   {"\x1b[A", -1},
                          {" ", page},  {"\x1b[6~", page},  {"G", all},  {"\x1b[F", all},
                          {"b", -page}, {"\x1b[5~", -page}, {"g", -all}, {"\x1b[H", -all}};
    if (const auto* move = std::ranges::find(moves, key, &Move::first); move != std::end(moves)) {
      top_ = static_cast<std::size_t>(
          std::max<std::ptrdiff_t>(static_cast<std::ptrdiff_t>(top_) + move->second, 0));
    } else if (key == "v") {
      is_whole_ = !is_whole_;
      lay_out();
    } else if (key == "\t") {
      std::ranges::rotate(prompts_, prompts_.begin() + 1);
      show_first();
    } else {
      return false;
    }
    return true;
  }

  void edit_note(std::string& note, std::string_view key) {
    if (key == "\r" || key == "\n") {
      answer(state::deny_choice, note);
    } else if (key == "\x1b") {
      note_.reset();
      if (is_shown_gone_) show_next();
    } else if (key == "\x7f" || key == "\b") {
      while (!note.empty() && (static_cast<unsigned char>(note.back()) & 0xC0U) == 0x80)
        note.pop_back();
      if (!note.empty()) note.pop_back();
    } else if (visible(key) == key && note.size() + key.size() <= state::max_note_bytes) {
      note += key;
    }
  }

  void answer(std::string_view word, std::string_view note) {
    const auto answered = approver_->answer(prompts_.front().id, word, note);
    // If another was quicker, its withdrawal follows.
    last_ = answered ? format("{}: {}", name_of_shown(), word) : visible(answered.error().message);
    if (answered == state::Approver::AnswerGoes::to_retry) last_ += ", kept for a retry";
    if (answered) prompts_.pop_front();
    show_next();
  }

  std::vector<std::string> header() const {
    if (prompts_.empty()) return wrapped_rows(format("No prompt waits in {}.", watched_), columns_);
    const state::PostedPrompt& prompt = prompts_.front();
    std::string line = prompt.project.empty() ? "(no project)" : visible(prompt.project);
    if (!prompt.agent.empty()) line += format(", agent {}", visible(prompt.agent));
    const auto others = prompts_ | std::views::drop(1);
    const auto awaited = std::ranges::count_if(others, &state::PostedPrompt::is_awaited);
    const auto ended = std::ranges::ssize(others) - awaited;
    if (awaited > 0) line += format("  ({} more waiting)", awaited);
    if (ended > 0) line += format("  ({} more, for a retry)", ended);
    std::vector<std::string> rows = wrapped_rows(line, columns_);
    if (!prompt.is_awaited)
      std::ranges::move(wrapped_rows(state::ended_call_remark, columns_), std::back_inserter(rows));
    return rows;
  }

  std::vector<std::string> footer() const {
    if (prompts_.empty()) return {"[q] quit"};
    if (note_) {
      return {wrapped_rows(format("Note: {}_", *note_), columns_).back(),
              "[Enter] deny with this note  [Esc] back"};
    }
    const state::PostedPrompt& prompt = prompts_.front();
    const std::string keys = choice_keys(prompt);
    std::vector<std::string> hints;
    for (std::size_t i = 0; i < keys.size(); ++i) {
      hints.push_back(format("[{}] {}", keys[i], visible(prompt.choices[i].word)));
      if (i == 0) hints.emplace_back("[n] deny with a note");
    }
    std::vector<std::string> rows = hint_rows(hints, columns_);
    if (!is_armed_) std::ranges::fill(rows, "");
    hints = {is_whole_ ? "[v] summary" : "[v] whole values", "[j/k/Space/b] scroll", "[Tab] next",
             "[q] quit"};
    std::ranges::move(hint_rows(hints, columns_), std::back_inserter(rows));
    return rows;
  }

  void draw() {
    std::vector<std::string> rows = header();
    for (std::string& row : rows) row = coloured(row, Colour::yellow);
    const std::vector<std::string> keys = footer();
    const std::size_t frame = rows.size() + keys.size() + 2;
    page_ = std::max(height_, frame + 1) - frame;
    top_ = std::min(top_, std::max(body_.size(), page_) - page_);
    const std::size_t end = std::min(top_ + page_, body_.size());
    for (std::size_t i = top_; i < end; ++i) rows.push_back(body_[i]);
    std::string place;
    if (body_.size() > page_) {
      place = format("-- rows {}-{} of {}{} --", top_ + 1, end, body_.size(),
                     end < body_.size() ? ", more below" : "");
    }
    rows.push_back(coloured(place, Colour::yellow));
    rows.insert(rows.end(), keys.begin(), keys.end());
    rows.push_back(last_.empty() ? "" : "Last: " + last_);
    write_all(STDOUT_FILENO, format("\x1b[H\x1b[2K{}\x1b[J", join(rows, "\r\n\x1b[2K")));
  }

  std::string watched_;
  std::deque<state::PostedPrompt> prompts_;  // The first is on the screen.
  std::vector<std::string> body_;
  std::optional<std::string> note_;  // While one is being typed.
  std::string last_;                 // What became of the prompt before.
  std::optional<int> status_;
  std::size_t columns_ = 80;
  std::size_t height_ = 24;
  std::size_t page_ = 1;
  std::size_t top_ = 0;
  int keyboard_ = -1;
  bool is_whole_ = false;
  bool is_armed_ = false;
  bool is_shown_gone_ = false;  // It stays on the screen until its note is finished.
  std::unique_ptr<state::Approver> approver_;
  TaskSet arming_;
};

}  // namespace

Result<int> approve_on_terminal(const ApproveScope& scope) {
  ApprovalScreen screen;
  const char* name = isatty(STDOUT_FILENO) == 1 ? ttyname(STDIN_FILENO) : nullptr;
  // Opened anew, or the shell's own descriptor would stop blocking too.
  Fd terminal(name == nullptr ? -1 : open("/dev/tty", O_RDONLY | O_CLOEXEC));
  if (!terminal && name != nullptr) terminal = Fd(open(name, O_RDONLY | O_CLOEXEC | O_NOCTTY));
  TOOLGATE_CHECK(screen.open(scope));
  termios before{};
  if (!terminal || tcgetattr(terminal.get(), &before) != 0)
    return fail("approve needs a terminal; a program can answer through `toolgate approve --json`");

  Stream keyboard(std::move(terminal));
  // Caught from before the terminal is changed until it is restored.
  Signals endings({SIGINT, SIGTERM, SIGHUP, SIGQUIT});
  termios raw = before;
  cfmakeraw(&raw);
  tcsetattr(keyboard.fd(), TCSAFLUSH, &raw);
  write_all(STDOUT_FILENO, enter_screen);
  const ScopeExit restore([&] {
    write_all(STDOUT_FILENO, leave_screen);
    tcsetattr(keyboard.fd(), TCSAFLUSH, &before);
  });
  const Future<int> status;
  TaskSet tasks;
  tasks.start(deliver(screen.run(keyboard), status));
  tasks.start(deliver(status_for_signal(endings), status));
  return run_to_end(status_when_known(status));
}

}  // namespace toolgate::cli
