#pragma once

#include <string>

#include <sys/socket.h>

#include "dissectors/core/report/hosts/host_report.h"

namespace fabscope::capture {

/// An empty report with this host's name, and the addresses of this network namespace, IPv4 first.
hosts::HostReport this_host();

/// An IPv4 address that is mapped into IPv6 is written as plain IPv4. `family` is AF_INET or AF_INET6.
std::string address_text(int family, const void* address);
/// Empty for null, and for any other family.
std::string address_text(const sockaddr* address);

}  // namespace fabscope::capture
