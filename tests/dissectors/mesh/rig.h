#pragma once

#include <map>

#include "dissectors/mesh/encode.h"
#include "tests/support/tcp_talk.h"

namespace fabscope::test {

using Ids = std::vector<std::string>;

Buffer encoded(const mesh::Body& body);
/// A valid state document with these further lines.
std::string document(mesh::DocumentId id, const std::string& lines = "");

/// A scripted fleet. Members beat what `beats` holds; the test changes that, and sends everything else.
class MeshRig {
 public:
  struct Options {
    std::uint32_t size = 3;
    std::string subnet = "10.0.0.";
    std::uint16_t port = 7701;
    bool linked = true;  ///< all links are up, system 0 leads term 1, and everyone has applied document 1.1
  };

  MeshRig(Scenario& scenario, Options options);
  explicit MeshRig(Scenario& scenario) : MeshRig(scenario, Options()) {}

  Endpoint listener(std::uint32_t system) const;
  mesh::Join join(std::uint32_t system) const;
  /// A new connection from a new port, not yet begun.
  TcpTalk dial(std::uint32_t from, std::uint32_t to);
  /// Connects, joins and beats. `a` is below `b`, here and below.
  void link(std::uint32_t a, std::uint32_t b);
  /// The link is no longer used, without a word on the wire.
  void abandon(std::uint32_t a, std::uint32_t b) { links_.erase({a, b}); }
  TcpTalk& talk(std::uint32_t a, std::uint32_t b) { return links_.at({a, b}); }
  /// Closes its links, and the others drop it.
  void kill(std::uint32_t system);

  void send(std::uint32_t from, std::uint32_t to, const mesh::Body& body);
  void broadcast(std::uint32_t from, const mesh::Body& body);
  void lead(std::uint32_t leader, std::uint64_t term);
  /// STATE, acknowledgements and COMMIT.
  void commit(std::uint32_t leader, mesh::DocumentId id, const std::string& lines = "");
  /// Time passes in steps of 250 ms, with a beat from each member that has one due.
  void run(Duration duration);
  void beat();

  std::vector<mesh::Beat> beats;
  std::vector<int> steps_between_beats;  ///< 0 for a member that does not beat
  mesh::Mask reporting = 0;              ///< those that also send a LOADREP at every step

 private:
  Scenario& scenario_;
  Options options_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, TcpTalk> links_;
  std::uint16_t next_port_ = 40000;
  int step_ = 0;
};

}  // namespace fabscope::test
