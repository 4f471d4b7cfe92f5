#pragma once

#include "dissectors/core/track/publisher.h"
#include "dissectors/net/budget.h"
#include "dissectors/net/byte_run.h"

namespace fabscope::net {

/// One message of a stream. The spans are valid during the call.
struct Framed {
  Payload data;     ///< cut where Measure::keep, a gap or the budget ended the copy
  Extents extents;  ///< of `data.captured`
  PacketRef first;
  PacketRef packet;  ///< the one that completed it
  bool whole;        ///< every byte was in the capture, kept or not
  bool guessed;      ///< only its length shows it to be a message, so drop it if it is invalid
};

/// Cuts one direction of a stream into messages, and resynchronises after a gap, or in a capture begun in
/// mid-stream. A message that lies within one segment is not copied. A protocol derives from it and says how
/// long messages are.
class Framer {
 public:
  struct Measure {
    enum class Result : std::uint8_t { more, known, invalid };

    /// At least `bytes` of the head are needed, which is more than was given.
    static Measure more(std::size_t bytes) { return {Result::more, bytes, 0}; }
    /// `length` is at least what any more() asked for. Only the first `keep` bytes need be copied.
    static Measure known(std::size_t length, std::size_t keep = SIZE_MAX) {
      return {Result::known, length, keep};
    }
    static Measure invalid() { return {Result::invalid, 0, 0}; }

    Result result;
    std::size_t length;
    std::size_t keep;
  };
  struct Search {
    bool found;
    std::size_t offset;  ///< of the start; if not found, the lowest that may yet prove to be one
  };

  /// `budget` is shared by all of a protocol's framers. Past it, messages are delivered cut.
  Framer(Publisher& out, Budget& budget, bool from_start)
      : out_(out), share_(budget), state_(from_start ? State::header : State::searching) {}
  virtual ~Framer() = default;

  void add(const StreamBytes& source) { add(source, 0); }
  void skip(const StreamGap& gap);
  /// Ignores the rest of the stream. May be called from on_message() and on_invalid().
  void stop() { state_ = State::stopped; }

  bool searching() const { return state_ == State::searching; }
  /// The start of the message that is under way; empty between messages.
  Bytes partial() const { return searching() ? Bytes() : run_.bytes(); }

 protected:
  /// `head` begins a message and is not empty; it may run past the message's end.
  virtual Measure measure(Bytes head) const = 0;
  /// Finds the first sure start of a message. It may leave at most a header's length undecided.
  virtual Search search(Bytes bytes) const = 0;
  virtual void on_message(const Framed& message) = 0;
  /// measure() refused `head`. The search for a start begins at its second byte.
  virtual void on_invalid(const Framed& head) = 0;

 private:
  enum class State : std::uint8_t { header, body, searching, stopped };

  // Each consumes bytes of `source` from `offset`, and returns how many.
  std::size_t read_in_place(const StreamBytes& source, std::size_t offset);
  std::size_t read_header(const StreamBytes& source, std::size_t offset);
  std::size_t read_body(const StreamBytes& source, std::size_t offset);
  std::size_t find_start(const StreamBytes& source, std::size_t offset);

  void add(const StreamBytes& source, std::size_t offset);
  void resume_at(std::size_t anchor);
  bool leads_to(Bytes bytes, std::size_t start, std::size_t anchor) const;
  void forget_searched();
  void deliver(const Framed& message);
  void end_body(PacketRef packet);
  void reset(State state);

  Publisher& out_;
  Share share_;
  State state_;
  ByteRun run_;
  std::vector<Extent> extents_;
  PacketRef first_;
  Measure measure_ = Measure::more(1);
  std::size_t passed_ = 0;   // of the message, or of `run_` by the search
  std::size_t guessed_ = 0;  // bytes still to come before the start that the search found
  bool whole_ = true;
};

}  // namespace fabscope::net
