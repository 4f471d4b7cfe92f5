#pragma once

#include <array>
#include <variant>
#include <vector>

#include "dissectors/net/budget.h"
#include "dissectors/net/byte_run.h"

namespace fabscope::net {

/// What a connection has delivered while no protocol is yet sure of it, kept to be replayed to its reader.
class DetectionBuffer {
 public:
  explicit DetectionBuffer(Budget& budget) : share_(budget) {}

  void add(Side side, const StreamBytes& source) {
    ByteRun& run = runs_[side];
    const std::size_t pieces = run.extents().size();
    run.append(source);
    note(side, Pieces{run.extents().size() - pieces});
  }
  void add(Side side, const StreamGap& gap) {
    unbroken_from_[side] = runs_[side].size();
    note(side, gap);
  }
  void add(const StreamEvent& event) { note(event.side, event); }

  /// The direction's bytes since its last gap.
  Bytes unbroken(Side side) const { return runs_[side].bytes().subspan(unbroken_from_[side]); }
  std::size_t memory() const { return share_.bytes(); }

  void play(StreamReader& reader) const {
    std::array<std::size_t, 2> index{};
    std::array<std::size_t, 2> offset{};
    for (const auto& [side, what] : log_) {
      if (const auto* gap = std::get_if<StreamGap>(&what)) reader.on_gap(side, *gap);
      if (const auto* event = std::get_if<StreamEvent>(&what)) reader.on_event(*event);
      const auto* pieces = std::get_if<Pieces>(&what);
      for (std::size_t left = pieces != nullptr ? pieces->count : 0; left > 0; --left) {
        const StreamBytes piece = runs_[side].piece(index[side]++, offset[side]);
        offset[side] += piece.bytes.size();
        reader.on_bytes(side, piece);
      }
    }
  }

 private:
  struct Pieces {
    std::size_t count;
  };
  struct Entry {
    Side side;
    std::variant<Pieces, StreamGap, StreamEvent> what;
  };

  template <typename What>
  void note(Side side, const What& what) {
    Entry& entry = log_.emplace_back();
    entry.side = side;
    entry.what = what;
    share_.set(sizeof *this + runs_[0].memory() + runs_[1].memory() + log_.size() * sizeof(Entry));
  }

  Share share_;
  std::array<ByteRun, 2> runs_;
  std::array<std::size_t, 2> unbroken_from_{};
  std::vector<Entry> log_;
};

}  // namespace fabscope::net
