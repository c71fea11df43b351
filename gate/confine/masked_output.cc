#include "gate/confine/masked_output.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/async/line_reader.h"

namespace toolgate::gate {

// What may be the start of a secret waits a moment for its rest.
Task<std::string> MaskedOutput::next() {
  constexpr Duration patience = std::chrono::milliseconds(20);
  bool is_late = false;
  if (!held_.empty()) is_late = !co_await within(patience, wait_for(stream_.readable()));
  if (!is_late) {
    const std::string_view bytes = co_await read_some(stream_);
    has_ended_ = bytes.empty();
    is_text_ = is_text_ && (binary_ == Binary::masked || !bytes.contains('\0'));
    read_ += bytes.size();
    held_ += bytes;
  }
  std::string text = is_text_ ? secrets_.mask(held_) : std::move(held_);
  const std::size_t open = is_text_ && !is_late && !has_ended_ ? secrets_.open_end(text) : 0;
  held_ = text.substr(text.size() - open);
  text.resize(text.size() - open);
  co_return text;
}

bool MaskedOutput::is_terminal() const {
  return isatty(stream_.fd()) == 1;
}

std::size_t MaskedOutput::written() const {
  int waiting = 0;
  ioctl(stream_.fd(), FIONREAD, &waiting);
  return read_ + static_cast<std::size_t>(waiting);
}

void keep_end(std::string& end, std::string_view more) {
  constexpr std::size_t kept_bytes = 8192;
  end += more.substr(more.size() - std::min(more.size(), kept_bytes));
  if (end.size() > kept_bytes) end.erase(0, end.size() - kept_bytes);
}

}  // namespace toolgate::gate
