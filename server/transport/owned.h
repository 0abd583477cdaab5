// Owners for what the C libraries and the kernel hand out.
#pragma once

#include <unistd.h>

#include <memory>
#include <utility>

namespace adrank {

template <auto Free>
struct Freer {
  void operator()(auto* object) const { Free(object); }
};

// For example, Owned<SSL, SSL_free>.
template <typename Object, auto Free>
using Owned = std::unique_ptr<Object, Freer<Free>>;

// A file descriptor, or -1 for none.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.Release()) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int get() const { return number_; }
  int Release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

}  // namespace adrank
