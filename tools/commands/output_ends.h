// Keeps the start and the end of a command's output, however long it gets.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace toolgate::tools {

class OutputEnds {
 public:
  explicit OutputEnds(std::size_t bytes_of_each) : limit_(bytes_of_each) {}

  void add(std::string_view bytes);
  std::size_t total() const { return total_; }
  // With a mark in place of the middle. It is cut between lines, where there are any.
  std::string text() const;

 private:
  std::size_t limit_;
  std::size_t total_ = 0;
  std::string head_;
  std::string tail_;
};

}  // namespace toolgate::tools
