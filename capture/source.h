#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "dissectors/analyzer.h"
#include "dissectors/core/model/frame.h"

namespace fabscope::capture {

constexpr std::uint32_t kWholePacket = 262144;

/// What a file must be able to hold to store a source's frames.
struct Format {
  LinkType link = LinkType::ethernet;
  bool mixed_links = false;
  bool nanoseconds = false;
  std::uint32_t snap_length = kWholePacket;
};

/// Packets that a capture missed.
struct Drops {
  std::uint64_t kernel = 0;   ///< the capture buffer was full
  std::uint64_t adapter = 0;  ///< the adapter's receive ring was full

  std::uint64_t total() const { return kernel + adapter; }
  Drops& operator+=(Drops more) { return *this = {kernel + more.kernel, adapter + more.adapter}; }
};

enum class Step : std::uint8_t {
  frame,
  dump,       ///< a memory dump, for Analyzer::feed_dump(); only from open_memory_dumps()
  tick,       ///< live, about ten times a second: no frame before `frame.time` is still to come
  truncated,  ///< a file ends inside the record `frame.id`
  failed,     ///< see error(); whatever else can be read still follows
  end,
};

/// A place between two records of a plain pcap file.
struct Bookmark {
  std::uint64_t records = 0;  ///< before it
  std::uint64_t offset = 0;
};

/// Frames from a device or from files. Only those that pass the filter are given.
class Source {
 public:
  virtual ~Source() = default;

  /// The frame's bytes are valid until the next call.
  virtual Step next(Frame& frame) = 0;
  /// A live source first hands over what it has already captured; a file ends at once.
  virtual void stop() = 0;
  /// Since the last call. A file gives what its pcapng statistics record, by Step::end at the latest.
  virtual Drops take_drops() { return {}; }
  /// From 0 to 1, where the size is known.
  virtual std::optional<double> progress() const { return std::nullopt; }
  /// The place behind the frame just given, if its file is one that open_pcap_file() reads.
  virtual std::optional<Bookmark> bookmark() const { return std::nullopt; }
  /// Goes on from a bookmark of the same file. For sources from open_pcap_file().
  virtual void seek(Bookmark /*place*/) {}

  const Format& format() const { return format_; }
  const std::string& error() const { return error_; }

 protected:
  Step fail(std::string message) {
    error_ = std::move(message);
    return Step::failed;
  }

  Format format_;

 private:
  std::string error_;
};

/// Tells the analyzer what `source.next(frame)` gave. Calling finish() is left to the caller.
inline void apply(Step step, const Frame& frame, Source& source, Analyzer& analyzer) {
  if (step == Step::frame) [[likely]] {
    return analyzer.feed(frame);
  }
  if (const std::uint64_t drops = source.take_drops().total()) analyzer.note_drops(drops);
  if (step == Step::tick) analyzer.tick(frame.time);
  if (step == Step::truncated) analyzer.note_truncation(frame.id);
}

}  // namespace fabscope::capture
