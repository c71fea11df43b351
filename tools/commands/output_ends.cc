#include "tools/commands/output_ends.h"

#include "base/format.h"

namespace toolgate::tools {

void OutputEnds::add(std::string_view bytes) {
  total_ += bytes.size();
  const std::string_view for_head = bytes.substr(0, limit_ - head_.size());
  head_ += for_head;
  tail_ += bytes.substr(for_head.size());
  if (tail_.size() > 2 * limit_) tail_.erase(0, tail_.size() - limit_);
}

std::string OutputEnds::text() const {
  if (total_ <= 2 * limit_) return head_ + tail_;
  std::string_view head = head_;
  std::string_view tail = std::string_view(tail_).substr(tail_.size() - limit_);
  if (const std::size_t end = head.rfind('\n') + 1; end > limit_ / 2) head = head.substr(0, end);
  if (const std::size_t end = tail.find('\n'); end < limit_ / 2) tail.remove_prefix(end + 1);
  return format("{}{}[… {} bytes left out; send the output to a file to see it all …]\n{}", head,
                head.ends_with('\n') ? "" : "\n", total_ - head.size() - tail.size(), tail);
}

}  // namespace toolgate::tools
