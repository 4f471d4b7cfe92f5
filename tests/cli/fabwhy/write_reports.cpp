// write_reports FOLDER COUNT HOSTS RANKS PEERS: the first COUNT reports of a job on HOSTS hosts, with RANKS
// ranks on each and PEERS peer hosts for each rank. The first host's ranks are stopped, and every link has
// lost a little.
#include <fstream>
#include <string>

#include "capture/report_file.h"
#include "cluster.h"

using namespace fabscope;

int main(int argc, char** argv) {
  if (argc != 6) return 2;
  const auto number = [&](int index) { return static_cast<unsigned>(std::stoul(argv[index])); };
  for (unsigned host = 0; host < number(2); ++host) {
    std::vector<unsigned> peers;
    for (unsigned step = 1; step <= number(5); ++step) peers.push_back((host + step) % number(3));
    hosts::test::Node node(host, number(4), number(3) * number(4), peers, false);
    if (host == 0) node.put(hosts::Place::unknown, "", hosts::ProcessState::stopped);
    for (hosts::Socket& socket : node.snapshot.sockets) {
      socket.first.segments = socket.last.segments = 10'000'000;
      socket.first.resent = socket.last.resent = 100;
    }
    std::ofstream file(fmt::format("{}/{}.json", argv[1], node.name));
    if (!(file << capture::encode_report(node.report()) << std::endl)) return 1;
  }
  return 0;
}
