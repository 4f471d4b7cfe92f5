#include "capture/host/rdma.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "capture/host/proc.h"
#include "dissectors/core/base/parse_number.h"
#include "dissectors/core/base/text.h"

namespace fabscope::capture {
namespace {

// `counters` are the InfiniBand specification's. `hw_counters` are mlx5's, and count RoCE's losses too.
constexpr std::array kErrorCounters{"counters/link_downed",
                                    "counters/link_error_recovery",
                                    "counters/symbol_error",
                                    "counters/port_rcv_errors",
                                    "counters/port_rcv_remote_physical_errors",
                                    "counters/port_xmit_discards",
                                    "counters/local_link_integrity_errors",
                                    "counters/excessive_buffer_overrun_errors",
                                    "hw_counters/packet_seq_err",
                                    "hw_counters/out_of_sequence",
                                    "hw_counters/local_ack_timeout_err"};

/// A state reads "4: ACTIVE".
std::string last_word(const std::string& path) {
  const std::string text = read_text(path);
  const std::vector<std::string_view> words = split_text(text, " \n");
  return words.empty() ? "" : escaped(words.back());
}

}  // namespace

std::vector<hosts::RdmaPort> read_rdma_ports(const std::string& folder) {
  std::vector<hosts::RdmaPort> ports;
  for (const std::string& device : list_folder(folder)) {
    for (const std::string& number : list_folder(fmt::format("{}/{}/ports", folder, device))) {
      const std::string path = fmt::format("{}/{}/ports/{}/", folder, device, number);
      hosts::RdmaPort port{escaped(fmt::format("{}/{}", device, number)), last_word(path + "state"), {}};
      for (const std::string counter : kErrorCounters) {
        const auto count = parse_number<std::uint64_t>(last_word(path + counter));
        if (count) port.errors.push_back({counter.substr(counter.find('/') + 1), *count});
      }
      ports.push_back(std::move(port));
    }
  }
  return ports;
}

std::vector<hosts::RdmaPort> rdma_changes(const std::vector<hosts::RdmaPort>& earlier,
                                          std::vector<hosts::RdmaPort> later) {
  for (hosts::RdmaPort& port : later) {
    const auto before = std::ranges::find(earlier, port.name, &hosts::RdmaPort::name);
    if (before == earlier.end()) port.errors.clear();
    for (hosts::CounterChange& counter : port.errors) {
      const auto count = std::ranges::find(before->errors, counter.name, &hosts::CounterChange::name);
      counter.rise -= count == before->errors.end() ? counter.rise : std::min(count->rise, counter.rise);
    }
    std::erase_if(port.errors, [](const hosts::CounterChange& counter) { return counter.rise == 0; });
  }
  return later;
}

}  // namespace fabscope::capture
