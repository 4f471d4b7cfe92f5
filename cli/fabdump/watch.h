#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "capture/recorder/recorder.h"
#include "cli/fabdump/metrics.h"
#include "cli/fabdump/options.h"
#include "cli/fabdump/top.h"

namespace fabscope::cli {

/// What a long watch adds to a run: the flight recorder, metrics and the live table. It stands between the
/// analyzer and the printer, and only if one of them is wanted.
class Watch final : public Sink {
 public:
  Watch(const Options& options, const capture::Format& format, const capture::InputFiles& inputs,
        Sink& printer);

  /// Lets a recording be named for the cause that this analyzer sees.
  void follow(const Analyzer& analyzer);
  /// Call it after dropping privileges, which threads would keep. Gives text to add to "listening on".
  Result<std::string> start();
  /// After the analyzer has been fed.
  void end_frame() {
    if (analysed_) advance(*std::exchange(analysed_, std::nullopt));
  }
  void advance(Time stamp) {
    if (recorder_) recorder_->advance(stamp);
  }
  void flush() {
    if (recorder_) recorder_->flush();
  }
  /// At each tick. False if the user has asked to quit.
  bool on_tick(const Analyzer& analyzer);
  /// Gives the terminal back until the next tick, so that something can be printed.
  void leave_screen();
  /// After the analyzer has finished. False if a recording failed.
  bool finish();

  Needs needs() const override;
  void on_frame(const Frame& frame) override;
  void on_message(const Flow& flow, const Message& message) override;
  void on_finding(const FindingEvent& event) override;

 private:
  const Options& options_;
  Sink& printer_;
  bool prints_messages_;
  std::unique_ptr<capture::Recorder> recorder_;
  std::unique_ptr<Metrics> metrics_;
  std::unique_ptr<Top> top_;
  std::optional<Time> analysed_;  // the stamp of the frame that the recorder has not yet advanced to

  // A summary of very many flows is slow, and packets wait meanwhile.
  std::chrono::steady_clock::time_point next_summary_;
};

}  // namespace fabscope::cli
