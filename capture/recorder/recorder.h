#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "capture/dump_file.h"
#include "capture/recorder/history.h"

namespace fabscope::capture {

struct RecorderOptions {
  std::string folder;  ///< "{host}" is the host's name
  Severity severity = Severity::error;
  std::size_t bytes = 64 << 20;  ///< kept before a finding, and at most written after it
  Duration after = 2s;
  std::uint32_t files = 10;  ///< this host's older recordings in the folder are deleted
};

/// A flight recorder: keeps the latest packets in memory, and writes them out when a finding is bad enough.
/// A file ends in a marker frame at the time that recording ended, so that silence up to there replays too.
///
/// Give it each frame before the analyzer gets it, and call advance() after each frame and tick.
class Recorder final : public Sink {
 public:
  /// Told of each recording, and of each failure, after which recording goes on.
  using Report = std::function<void(const std::string&)>;

  Recorder(RecorderOptions options, const Format& format, Report report, InputFiles inputs = {});

  /// Makes the folder, and checks that it can be written to and that no recording in it is an input.
  Result<> prepare() const;
  /// `cause` is asked when a recording begins. If it gives null, the file is named for its trigger.
  void name_by(std::function<const FindingKind*()> cause) { cause_ = std::move(cause); }
  void add(const Frame& frame);
  void advance(Time stamp) {
    now_ = std::max(last_.time, stamp);
    if (trigger_ != nullptr || file_) [[unlikely]] {
      open_or_close();
    }
  }
  void flush();
  /// The input has ended.
  void finish();

  std::uint64_t recordings() const { return recordings_; }
  std::uint64_t failures() const { return failures_; }

  Needs needs() const override { return {.messages = true}; }
  void on_message(const Flow& /*flow*/, const Message& message) override { history_.note(message); }
  void on_finding(const FindingEvent& event) override;

 private:
  void open_or_close();
  void begin(const FindingKind& cause);
  void end(Time stamp);
  void fail(const std::string& reason, bool holds_the_finding);
  /// What the recorder has named in the folder, newest first.
  std::vector<std::string> list_recordings() const;
  void delete_old_files() const;

  RecorderOptions options_;
  Format format_;
  Report report_;
  std::function<const FindingKind*()> cause_;
  InputFiles inputs_;
  std::string prefix_;
  History history_;
  Time now_;

  const FindingKind* trigger_ = nullptr;
  std::map<std::pair<const FindingKind*, Severity>, Time> last_recorded_;
  std::map<std::uint32_t, Time> last_raised_;  // by Finding::index

  std::unique_ptr<DumpFile> file_;
  std::string path_;
  Time deadline_;
  std::uint64_t largest_size_ = 0;
  Frame last_;  // without its bytes
  std::uint64_t recordings_ = 0;
  std::uint64_t failures_ = 0;
};

}  // namespace fabscope::capture
