#pragma once

#include <memory>

namespace fabscope {

/// State that most flows never need. It reads as a default T, and takes memory only once it is written.
template <typename T>
class Lazy {
 public:
  explicit operator bool() const { return made_ != nullptr; }
  const T& operator*() const { return made_ != nullptr ? *made_ : kDefault; }
  const T* operator->() const { return &**this; }

  T& edit() {
    if (made_ == nullptr) made_ = std::make_unique<T>();
    return *made_;
  }
  void reset() { made_.reset(); }

 private:
  static const T kDefault;

  std::unique_ptr<T> made_;
};

template <typename T>
const T Lazy<T>::kDefault{};

}  // namespace fabscope
