#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <thread>

#include "gui/model/document_builder.h"
#include "gui/model/limits.h"
#include "gui/model/request.h"

namespace fabscope::gui {

/// A live interface or a pipe. A thread only reads frames into a bounded backlog; pump() analyses them on the
/// caller's thread, so the document needs no lock.
class Stream {
 public:
  explicit Stream(const Request& request, std::uint64_t kept_messages = limit.live_messages.cap);
  ~Stream();

  /// Analyses for about `budget`. Returns whether the document changed.
  bool pump(std::chrono::milliseconds budget);
  /// What was captured so far is still given to pump().
  void stop();
  /// Unless pump() is called, packets will soon be lost.
  bool backlog_half_full() const;
  bool ended() const { return ended_; }

  /// Null until the input has opened.
  std::shared_ptr<Document> document() const { return builder_ ? builder_->document() : nullptr; }
  /// Why the input did not open.
  const std::string& error() const { return error_; }

 private:
  struct Batch;
  class Backlog;

  static void read(const Request& request, Backlog& backlog);
  void analyse(Batch& batch);

  Request request_;
  std::uint64_t kept_messages_;
  std::shared_ptr<Backlog> backlog_;
  std::thread reader_;
  std::unique_ptr<DocumentBuilder> builder_;
  std::string error_;
  std::chrono::steady_clock::time_point next_publish_;
  bool ended_ = false;
};

}  // namespace fabscope::gui
