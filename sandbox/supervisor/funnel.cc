#include "sandbox/supervisor/funnel.h"

#include <cerrno>

#include "base/text.h"
#include "sandbox/supervisor/file_text.h"

namespace toolgate::sandbox {

Tried<Fd> Funnels::open(std::function<void(const std::string&)> take) {
  constexpr std::size_t most_funnels = 64;
  if (open_.size() == most_funnels) return std::unexpected(ENFILE);
  auto pipe = make_pipe();
  if (!pipe || fcntl(pipe->read.get(), F_SETFL, O_NONBLOCK) != 0) return std::unexpected(errno);
  open_.push_back({std::move(pipe->read), std::move(take)});
  return std::move(pipe->write);
}

std::vector<int> Funnels::descriptors() const {
  return mapped(open_, [](const Funnel& funnel) { return funnel.pipe.get(); });
}

// Past the limit the pipe breaks, and nothing is taken.
void Funnels::drain() {
  std::erase_if(open_, [](Funnel& funnel) {
    errno = 0;
    funnel.text += read_to_end(funnel.pipe.get(), max_judged_text);
    if (funnel.text.size() > max_judged_text) return true;
    if (errno == EAGAIN) return false;
    funnel.take(funnel.text);
    return true;
  });
}

}  // namespace toolgate::sandbox
