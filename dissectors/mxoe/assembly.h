#pragma once

#include <vector>

#include "dissectors/core/base/byte_writer.h"
#include "dissectors/core/model/transport.h"
#include "dissectors/core/track/publisher.h"

namespace fabscope::mxoe {

/// The bytes of a message that comes in pieces, in any order.
class Assembly {
 public:
  struct Joined {
    Bytes bytes;
    Extents extents;
  };

  /// What all assemblies of a tracker share: a cap on their bytes, and room to join one at a time.
  class Store {
   public:
    explicit Store(Publisher& out) : out_(out) {}

   private:
    friend class Assembly;

    Publisher& out_;
    std::size_t used_ = 0;
    Buffer bytes_;
    std::vector<Extent> extents_;
  };

  explicit Assembly(Store& store) : store_(store) {}
  Assembly(const Assembly&) = delete;
  Assembly& operator=(const Assembly&) = delete;
  ~Assembly() { clear(); }

  /// `part` lies within `frame`. The first piece is at `position` 0, and each is followed by the one at
  /// `position + span`.
  void add(std::uint64_t position, std::uint64_t span, Payload part, const Datagram& frame);
  /// The bytes up to the first missing piece. Valid until the store's next join.
  Joined join();
  /// Keeps its memory for reuse, which no longer counts towards the cap.
  void clear();

 private:
  struct Piece {
    std::uint64_t position;
    std::uint64_t span;
    std::size_t start;
    std::size_t size;
    std::size_t first_extent;
    std::size_t extents;
    bool cut;
  };

  Store& store_;
  std::vector<Piece> pieces_;
  Buffer bytes_;
  std::vector<Extent> extents_;
  std::size_t charged_ = 0;
};

/// Appends where in the capture `part` of the frame's payload lies.
void append_extents_of(Payload part, const Datagram& frame, std::vector<Extent>& out);

}  // namespace fabscope::mxoe
