#pragma once

#include <memory>
#include <utility>

namespace ltddm::intervals {

// A part that takes memory only while it exists, and is copied and saved with its owner.
template <class T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(Lazy&&) = default;
  Lazy(const Lazy& other) : held_(other ? std::make_unique<T>(*other) : nullptr) {}

  Lazy& operator=(Lazy other) {
    held_ = std::move(other.held_);
    return *this;
  }

  explicit operator bool() const { return held_ != nullptr; }
  T& operator*() { return *held_; }
  T* operator->() { return held_.get(); }
  const T& operator*() const { return *held_; }
  const T* operator->() const { return held_.get(); }

  void reset() { held_.reset(); }
  T& emplace(auto&&... arguments) { return *(held_ = std::make_unique<T>(arguments...)); }

  template <class Io>
  void fields(const char* name, Io& io, auto... more) {
    bool exists = held_ != nullptr;
    io(name, exists, 0, 1);
    if constexpr (Io::kReads) held_ = exists ? std::make_unique<T>() : nullptr;
    if (held_) held_->fields(io, more...);
  }

 private:
  std::unique_ptr<T> held_;
};

}  // namespace ltddm::intervals
