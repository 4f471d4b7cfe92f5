#pragma once

#include <array>
#include <optional>
#include <tuple>

#include "dissectors/mxlnd/peering.h"

namespace fabscope::mxlnd {

/// The lower NID, the higher NID and 0; or for peers whose NIDs are not known, a serial number in third
/// place.
using PeeringKey = std::tuple<std::uint64_t, std::uint64_t, std::uint64_t>;

class Peerings {
 public:
  explicit Peerings(Shared& shared) : shared_(shared) {}

  /// Side 0 is the lower NID.
  Peering& of(Nid a, Nid b);
  /// Named by the link's endpoints, with its sides.
  Peering& unnamed(const mxoe::Link& link);
  std::vector<Peering*> in_order() const { return table_.in_order(); }

 private:
  Peering& add(const PeeringKey& key, const Party& first, const Party& second);

  Shared& shared_;
  FlowTable<PeeringKey, Peering> table_{shared_.out, limit.peerings};
  std::uint64_t unnamed_ = 0;
};

/// MXLND on one MX link: decodes its messages, and passes them to the pair of NIDs that they name.
class Rider final : public mxoe::Rider {
 public:
  Rider(Shared& shared, Peerings& peerings, const mxoe::Link& link);

  bool needs_bytes(std::uint64_t match) const override;
  void on_message(Side sender, const mxoe::Delivery& delivery) override;
  void on_missed(std::uint64_t count) override;
  void on_missed_data(Side sender, std::uint64_t match) override;
  void on_settled(Side sender) override;
  bool on_connect(Side sender, const mxoe::Packet& connect, PacketRef packet) override;
  void on_nack(Side refuser, mxoe::Nack reason, PacketRef packet) override;
  void on_new_session() override;
  bool waiting() const override { return peering_ != nullptr && peering_->waiting(); }
  void finish() override;
  void retire() override;

 private:
  /// MXLND's CONNECT found the endpoint closed, and none has succeeded since.
  struct Absence {
    Side caller;
    PacketRef since;
  };

  /// Null unless this link is the one that the pair is using.
  Peering* active() const { return peering_ != nullptr && peering_->uses(link_) ? peering_ : nullptr; }
  void bind(Peering& peering, Side flip);
  void raise_wrong_endpoint(Side caller, PacketRef packet, std::string_view why);
  void report_absence();

  Shared& shared_;
  Peerings& peerings_;
  const mxoe::Link& link_;
  Peering* peering_ = nullptr;
  Side flip_ = 0;
  std::array<Nid, 2> nids_;
  bool named_ = false;                                        // nids_ hold for the present sessions
  std::array<std::optional<std::uint32_t>, 2> calling_with_;  // the key of each side's unanswered CONNECT
  std::optional<Absence> absence_;
  Timer timer_;
};

}  // namespace fabscope::mxlnd
