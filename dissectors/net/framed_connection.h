#pragma once

#include <array>

#include "dissectors/net/framer.h"

namespace fabscope::net {

/// Reads a TCP connection as messages, with a Framer for each direction. A protocol derives from it, says how
/// long messages are, and gets each whole. One that overrides on_bytes() or on_gap() must call this class's.
class FramedConnection : public StreamReader {
 public:
  using Measure = Framer::Measure;
  using Search = Framer::Search;

  /// `budget` is shared by all of a protocol's connections.
  FramedConnection(Connection& connection, Publisher& out, Budget& budget)
      : StreamReader(connection),
        framers_{SideFramer(*this, 0, out, budget), SideFramer(*this, 1, out, budget)} {}

  void on_bytes(Side side, const StreamBytes& bytes) override { framers_[side].add(bytes); }
  void on_gap(Side side, const StreamGap& gap) override { framers_[side].skip(gap); }

 protected:
  Framer& framer(Side side) { return framers_[side]; }
  const Framer& framer(Side side) const { return framers_[side]; }

  // As in Framer, for the bytes that `side` sends.
  virtual Measure measure(Side side, Bytes head) = 0;
  virtual Search search(Side side, Bytes bytes) = 0;
  virtual void on_message(Side side, const Framed& message) = 0;
  virtual void on_invalid(Side side, const Framed& head) = 0;

 private:
  class SideFramer final : public Framer {
   public:
    SideFramer(FramedConnection& owner, Side side, Publisher& out, Budget& budget)
        : Framer(out, budget, owner.connection().ends[side].from_start), owner_(owner), side_(side) {}

   private:
    Measure measure(Bytes head) const override { return owner_.measure(side_, head); }
    Search search(Bytes bytes) const override { return owner_.search(side_, bytes); }
    void on_message(const Framed& message) override { owner_.on_message(side_, message); }
    void on_invalid(const Framed& head) override { owner_.on_invalid(side_, head); }

    FramedConnection& owner_;
    Side side_;
  };

  std::array<SideFramer, 2> framers_;
};

}  // namespace fabscope::net
