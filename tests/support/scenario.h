#pragma once

#include <map>
#include <string>
#include <vector>

#include "dissectors/analyzer.h"
#include "dissectors/core/base/byte_writer.h"

namespace fabscope::test {

/// A published message, copied.
struct Seen {
  std::string protocol;
  std::string src;
  std::string dst;
  std::string line;
  PacketId packet;
  Marks marks;
  Buffer bytes;
  std::vector<Extent> extents;
  /// As text, by field name; a field that repeats keeps its first value.
  std::map<std::string, std::string> fields;
};

struct FrameOptions {
  LinkType link = LinkType::ethernet;
  std::uint32_t interface = 0;
  std::size_t file = 0;
  std::size_t snap_length = SIZE_MAX;
};

/// Feeds frames to a real Analyzer on a made-up clock, and keeps all that comes out.
class Scenario : private Sink {
 public:
  static constexpr Time kStart{1'700'000'000s};

  /// `settings` are as for --set.
  explicit Scenario(const std::vector<std::string>& settings = {}, AnalyzerOptions options = {},
                    Needs needs = {.messages = true, .payloads = true, .operations = true});

  /// Each frame comes 10 us after the one before.
  void feed(Bytes frame, FrameOptions options = {});
  void feed_sample(const std::string& name, std::size_t snap_length = SIZE_MAX);
  /// Time passes as on a live capture: timers fire.
  void wait(Duration duration);
  void set_clock(Time time) { now_ = time; }
  /// Ends the input.
  Scenario& finish();

  Time now() const { return now_; }
  Summary summary() const { return analyzer_.summary(); }
  /// The distinct ids of the findings above `note`, sorted.
  std::vector<std::string> alarms() const;
  /// The worst entry with this id, of any severity.
  std::optional<Finding> finding(std::string_view id) const;
  /// Messages of a protocol by type name.
  std::map<std::string, std::uint64_t> types(std::string_view protocol) const;
  /// A figure of the flow from `src`, as text; "-" for null.
  std::string figure(std::string_view src, std::string_view key) const;

  std::vector<Seen> messages;
  std::vector<Operation> operations;
  std::vector<Wait> waits;

 private:
  Needs needs() const override { return needs_; }
  void on_message(const Flow& flow, const Message& message) override;
  void on_operation(const Operation& operation) override { operations.push_back(operation); }
  void on_wait(const Wait& wait) override { waits.push_back(wait); }

  Needs needs_;
  Analyzer analyzer_;
  Time now_ = kStart;
  std::uint64_t records_ = 0;
};

std::string sample_path(const std::string& name);

}  // namespace fabscope::test
