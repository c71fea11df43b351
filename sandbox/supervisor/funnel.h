// A pipe that stands in for a file which a program may write but must not hold: one that it could
// then read, or one whose text is judged first.
#pragma once

#include <functional>
#include <list>
#include <string>
#include <vector>

#include "sandbox/supervisor/paused.h"

namespace toolgate::sandbox {

class Funnels {
 public:
  // Gives the end to write to. `take` gets all that was written, once that end is closed.
  Tried<Fd> open(std::function<void(const std::string&)> take);

  std::vector<int> descriptors() const;
  // Never waits.
  void drain();

 private:
  struct Funnel {
    Fd pipe;
    std::function<void(const std::string&)> take;
    std::string text;
  };

  std::list<Funnel> open_;
};

}  // namespace toolgate::sandbox
