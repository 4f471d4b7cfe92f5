#include "dissectors/rxd/send_window.h"

#include "dissectors/rxd/findings.h"

namespace fabscope::rxd {

void SendWindow::start_at(std::uint64_t seq) {
  started_ = true;
  skip_to(seq);
  origin_ = acked_ = seq;
}

void SendWindow::reach_back(std::uint64_t seq) {
  acked_ = seq;
  while (taken_ > 0 && packets_[taken_ - 1].seq >= seq) --taken_;
}

[[gnu::noinline]] void SendWindow::note_unseen(std::uint64_t from, std::uint64_t to) {
  if (from == to) return;
  auto& runs = unseen_.edit();
  runs[to] = from;
  if (runs.size() > limit.holes.cap) runs.erase(runs.begin());
}

void SendWindow::skip_to(std::uint64_t seq) { note_unseen(std::exchange(next_, seq), seq); }

[[gnu::noinline]] SendWindow::Arrival SendWindow::see_out_of_turn(std::uint64_t seq) {
  if (seq > next_) {
    skip_to(seq);
    ++next_;
    return Arrival::jump;
  }
  const auto run = unseen_->upper_bound(seq);
  if (run == unseen_->end() || run->second > seq) return Arrival::repeat;
  const auto [to, from] = *run;
  unseen_.edit().erase(run);
  note_unseen(from, seq);
  note_unseen(seq + 1, to);
  return Arrival::late;
}

std::uint64_t SendWindow::unseen_between(std::uint64_t from, std::uint64_t to) const {
  from = std::max(from, origin_);
  std::uint64_t count = 0;
  for (auto run = unseen_->upper_bound(from); run != unseen_->end() && run->second < to && from < to; ++run) {
    count += std::min(run->first, to) - std::max(run->second, from);
  }
  return count;
}

}  // namespace fabscope::rxd
