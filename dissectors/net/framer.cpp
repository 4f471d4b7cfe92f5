#include "dissectors/net/framer.h"

namespace fabscope::net {
namespace {

/// How far back messages are recovered once a start is found, and the most that an idle framer keeps
/// allocated. It is measured as ByteRun::memory().
constexpr std::size_t kLookBack = 8192;
constexpr std::size_t kShownOfInvalid = 128;

}  // namespace

void Framer::add(const StreamBytes& source, std::size_t offset) {
  while (offset < source.bytes.size()) {
    switch (state_) {
      case State::header:
        offset += run_.empty() ? read_in_place(source, offset) : read_header(source, offset);
        break;
      case State::body: offset += read_body(source, offset); break;
      case State::searching: offset += find_start(source, offset); break;
      case State::stopped: return reset(State::stopped);
    }
  }
  share_.set(run_.memory());
}

std::size_t Framer::read_in_place(const StreamBytes& source, std::size_t offset) {
  const Bytes rest = source.bytes.subspan(offset);
  const Measure size = measure(rest);
  const bool invalid = size.result == Measure::Result::invalid;
  if (!invalid && size.length > rest.size()) {
    first_ = source.packet;
    measure_ = Measure::more(rest.size());
    if (size.result == Measure::Result::more) return read_header(source, offset);
    measure_ = size;
    state_ = State::body;
    return 0;
  }
  const Bytes bytes = rest.first(invalid ? std::min(rest.size(), kShownOfInvalid) : size.length);
  extents_.clear();
  if (out_.needs().messages) append_extents(source.extents, offset, bytes.size(), extents_);
  const Framed message{Payload::whole(bytes), extents_, source.packet, source.packet, !invalid, guessed_ > 0};
  if (!invalid) {
    deliver(message);
    return bytes.size();
  }
  reset(State::searching);
  on_invalid(message);
  return 1;
}

std::size_t Framer::read_header(const StreamBytes& source, std::size_t offset) {
  const std::size_t taken = std::min(source.bytes.size() - offset, measure_.length - run_.size());
  run_.append(source, offset, taken);
  if (run_.size() < measure_.length) return taken;
  measure_ = measure(run_.bytes());
  if (measure_.result == Measure::Result::invalid) {
    state_ = State::searching;
    passed_ = 1;
    on_invalid({Payload::whole(run_.bytes()), run_.extents(), first_, source.packet, false, guessed_ > 0});
    guessed_ = 0;
  } else if (measure_.result == Measure::Result::known) {
    state_ = State::body;
    passed_ = run_.size();
    if (passed_ >= measure_.length) end_body(source.packet);
  }
  return taken;
}

std::size_t Framer::read_body(const StreamBytes& source, std::size_t offset) {
  const std::size_t taken = std::min(source.bytes.size() - offset, measure_.length - passed_);
  if (passed_ < measure_.keep) {
    if (passed_ > 0 && share_.budget().exceeded()) {
      out_.limit_reached(share_.budget().limit);
      measure_.keep = 0;
    } else {
      run_.append(source, offset, std::min(taken, measure_.keep - passed_));
    }
  }
  passed_ += taken;
  if (passed_ == measure_.length) end_body(source.packet);
  return taken;
}

void Framer::end_body(PacketRef packet) {
  deliver({Payload{run_.bytes(), run_.size() > measure_.length ? run_.size() : measure_.length},
           run_.extents(), first_, packet, whole_, guessed_ > 0});
  const std::size_t guessed = guessed_;
  reset(state_ == State::stopped ? State::stopped : State::header);
  guessed_ = guessed;
}

void Framer::deliver(const Framed& message) {
  guessed_ -= std::min(guessed_, message.data.length);
  on_message(message);
}

void Framer::skip(const StreamGap& gap) {
  if (state_ == State::stopped) return;
  const bool in_body = state_ == State::body;
  const std::size_t left = measure_.length - passed_;
  if (in_body) {
    whole_ = false;
    measure_.keep = 0;
    passed_ += std::min<std::uint64_t>(gap.length, left);
    if (passed_ == measure_.length) end_body(gap.packet);
  }
  if (state_ != State::stopped && (!in_body || gap.length > left)) reset(State::searching);
}

void Framer::reset(State state) {
  if (run_.memory() > kLookBack) run_ = {};
  run_.clear();
  share_.set(0);
  state_ = state;
  passed_ = guessed_ = 0;
  whole_ = true;
}

std::size_t Framer::find_start(const StreamBytes& source, std::size_t offset) {
  const Bytes rest = source.bytes.subspan(offset);
  if (run_.empty()) {
    if (const Search start = search(rest); start.found) {
      reset(State::header);
      if (offset != 0 || !leads_to(rest, 0, start.offset)) return start.offset;
      guessed_ = start.offset;
      return 0;
    }
  }
  run_.append(source, offset, rest.size());
  const Search start = search(run_.bytes().subspan(passed_));
  passed_ += start.offset;
  if (start.found) {
    resume_at(passed_);
  } else if (run_.memory() > 2 * kLookBack) {
    forget_searched();
  }
  return rest.size();
}

bool Framer::leads_to(Bytes bytes, std::size_t start, std::size_t anchor) const {
  while (start < anchor) {
    const Measure size = measure(bytes.subspan(start));
    if (size.result != Measure::Result::known) return false;
    start += size.length;
  }
  return start == anchor;
}

/// Messages tend to begin segments, so reading resumes at the earliest held segment from which message
/// lengths lead exactly to `anchor`, the start that the search found.
void Framer::resume_at(std::size_t anchor) {
  const ByteRun held = std::exchange(run_, {});
  std::size_t start = anchor;
  held.for_each_piece([&](const StreamBytes&, std::size_t offset) {
    if (offset < start && leads_to(held.bytes(), offset, anchor)) start = offset;
  });
  reset(State::header);
  guessed_ = anchor - start;
  held.for_each_piece(
      [&](const StreamBytes& piece, std::size_t offset) { add(piece, start - std::min(start, offset)); });
}

void Framer::forget_searched() {
  const ByteRun held = std::exchange(run_, {});
  std::size_t after = held.memory();
  std::size_t dropped = 0;
  held.for_each_piece([&](const StreamBytes& piece, std::size_t offset) {
    const std::size_t searched = std::min(piece.bytes.size(), passed_ - std::min(passed_, offset));
    const std::size_t drop = after > kLookBack ? searched : 0;
    run_.append(piece, drop, piece.bytes.size() - drop);
    dropped += drop;
    after -= piece.bytes.size() + ByteRun::kPieceMemory;
  });
  passed_ -= dropped;
}

}  // namespace fabscope::net
