#include "probe/mesh/member.h"

#include <gmock/gmock.h>

#include "dissectors/mesh/decode.h"
#include "dissectors/mesh/encode.h"

namespace fabscope::probe {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// Members whose frames take a millisecond, under a simulated clock. The last one asks for changes.
class Fleet final : private Member::Application {
 public:
  Fleet(std::uint32_t systems, std::uint32_t seed) : alive_(mesh::bit(systems) - 1) {
    for (std::uint32_t system = 0; system < systems; ++system) {
      members_.emplace_back(system, systems, seed, time_, ports_.emplace_back(*this, system),
                            static_cast<Member::Application&>(*this));
    }
  }

  Member& client() { return members_.back(); }

  void kill(std::uint32_t system) {
    alive_ &= ~mesh::bit(system);
    for (Member& member : members_) member.on_unlinked(system);
  }

  void run(Duration duration) {
    for (const Instant end = time_ + duration; time_ < end; time_ += 1ms) {
      for (std::uint32_t system = 0; system < members_.size(); ++system) {
        if (lives(system)) members_[system].tick(time_);
      }
      for (const QueuedFrame& queued : std::exchange(in_transit_, {})) {
        const mesh::Decoded frame = mesh::decode(Payload::whole(queued.frame));
        ASSERT_EQ(frame.defect, nullptr);
        if (lives(queued.from) && lives(queued.to)) members_[queued.to].on_frame(queued.from, frame.body);
      }
    }
  }

  std::vector<std::uint32_t> committed;

 private:
  struct QueuedFrame {
    std::uint32_t from;
    std::uint32_t to;
    Buffer frame = {};
  };
  struct Port final : FrameSender {
    Port(Fleet& whole, std::uint32_t own) : fleet(whole), system(own) {}
    mesh::Mask linked() const override { return fleet.alive_ & ~mesh::bit(system); }
    void send(mesh::Mask to, const mesh::Body& body) override {
      for (std::uint32_t other = 0; other < mesh::kMostSystems; ++other) {
        if ((to & linked() & mesh::bit(other)) != 0)
          mesh::encode(body, fleet.in_transit_.emplace_back(QueuedFrame{system, other}).frame);
      }
    }

    Fleet& fleet;
    std::uint32_t system;
  };

  bool lives(std::uint32_t system) const { return (alive_ & mesh::bit(system)) != 0; }
  std::string apply(std::string_view /*request*/) override {
    return "sched paused 0 autoreform 0 cordon -\n";
  }
  void on_committed(std::uint32_t id) override { committed.push_back(id); }

  mesh::Mask alive_;
  Instant time_{1h};
  std::deque<Port> ports_;
  std::deque<Member> members_;
  std::vector<QueuedFrame> in_transit_;
};

TEST(Member, ElectsTheLowestIdAndCommitsInOrderInFleetsOfEverySize) {
  for (std::uint32_t systems = 2; systems <= mesh::kMostSystems; ++systems) {
    Fleet fleet(systems, systems);
    for (const std::uint32_t id : {1U, 2U, 3U}) fleet.client().request(id, "task");
    fleet.run(1s);
    EXPECT_EQ(fleet.client().leader(), 0U) << systems << " systems";
    EXPECT_THAT(fleet.committed, ElementsAre(1, 2, 3)) << systems << " systems";
  }
}

TEST(Member, AsksTheNextLeaderWheneverTheFirstDies) {
  for (std::uint32_t delay = 0; delay < 5; ++delay) {
    Fleet fleet(3, delay);
    fleet.run(1s);
    fleet.client().request(1, "task");
    fleet.run(delay * 1ms);
    fleet.kill(0);
    fleet.run(3s);
    EXPECT_EQ(fleet.client().leader(), 1U);
    EXPECT_THAT(fleet.committed, ElementsAre(1)) << "after " << delay << " ms";
  }
}

TEST(Member, CommitsNothingWithoutAMajority) {
  Fleet fleet(5, 1);
  fleet.run(1s);
  for (const std::uint32_t system : {1U, 2U, 3U}) fleet.kill(system);
  fleet.client().request(1, "task");
  fleet.run(10s);
  EXPECT_EQ(fleet.client().leader(), mesh::kNone);
  EXPECT_THAT(fleet.committed, IsEmpty());
}

}  // namespace
}  // namespace fabscope::probe
