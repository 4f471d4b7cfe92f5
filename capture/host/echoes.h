#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "dissectors/core/report/hosts/host_report.h"

namespace fabscope::capture {

constexpr std::size_t kMaxEchoPeers = 64;

/// Sends short and full-size UDP datagrams to a closed port of each address, and counts the ICMP errors that
/// come back, which needs no rights. An address gets at most 14, and 2 if it answers. Takes up to three
/// seconds.
std::vector<hosts::Echo> send_echoes(const std::vector<std::string>& addresses,
                                     const std::set<std::uint16_t>& ports_in_use);

bool is_ip_address(const std::string& text);

}  // namespace fabscope::capture
