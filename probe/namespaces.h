#pragma once

namespace fabscope::probe {

/// Lets a process that is not root make network namespaces and capture in them, by giving it a user
/// namespace. Call it before any thread starts. May fail().
void gain_namespace_rights();

/// Moves this thread, and those that it starts, to a new network with nothing but loopback. May fail().
void enter_private_network();

/// Tries both in a child process.
bool may_make_namespaces();

}  // namespace fabscope::probe
