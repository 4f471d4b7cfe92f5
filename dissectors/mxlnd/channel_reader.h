#pragma once

#include <array>
#include <optional>

#include "dissectors/mxlnd/peer_table.h"
#include "dissectors/mxoe/channel.h"

namespace fabscope::mxlnd {

/// MXLND on one MX channel: decodes its messages, and passes them to the pair of NIDs that they name.
class LndChannelReader final : public mxoe::MxChannelReader {
 public:
  LndChannelReader(TrackerState& state, PeerTable& peers, const Channel& channel);

  bool needs_bytes(std::uint64_t match) const override;
  void on_message(Side sender, const mxoe::MxMessage& delivery) override;
  void on_missed(Side sender, std::uint64_t count) override;
  void on_missed_data(Side sender, std::uint64_t match) override;
  void on_acknowledged(Side sender) override;
  bool on_connect(Side sender, const mxoe::Packet& connect, PacketRef packet) override;
  bool on_nack(Side refuser, mxoe::Nack reason, PacketRef packet) override;
  void on_reset() override;
  bool waiting() const override { return pair_ != nullptr && pair_->waiting(); }
  void finish() override;
  void retire() override;

 private:
  /// MXLND's CONNECT found the endpoint closed, and none has succeeded since.
  struct Refusal {
    Side requester;
    PacketRef since;
  };

  /// Null unless this channel is the one that the pair is using.
  PeerPair* active() const { return pair_ != nullptr && pair_->uses(channel_) ? pair_ : nullptr; }
  void bind(PeerPair& pair, Side flip);
  void raise_wrong_endpoint(Side requester, PacketRef packet, std::string_view why);
  void report_refusal();
  Subject subject_of(Side requester) const;

  TrackerState& state_;
  PeerTable& peers_;
  const Channel& channel_;
  PeerPair* pair_ = nullptr;
  Side flip_ = 0;
  std::array<Nid, 2> nids_;
  bool nids_known_ = false;                                   // nids_ are those of the current sessions
  std::array<std::optional<std::uint32_t>, 2> connect_keys_;  // the key of each side's unanswered CONNECT
  std::optional<Refusal> refusal_;
  std::optional<Side> reported_refusal_;  // the requester
  Timer timer_;
};

}  // namespace fabscope::mxlnd
